#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "schemas/document/shape.h"
#include "schemas/problem.h"

namespace retake {

inline constexpr size_t kMaxDocumentBytes = size_t{16} << 20;

/// Reads YAML and JSON documents, holds them to a Shape, and collects every problem with its place
/// and its source line.
///
///   Checker checker;
///   std::optional<Json> document = checker.load(path);
///   if (document) checker.check(*document, kShape);
///   ... take values from *document, and report what only the caller can know ...
///   if (checker.failed()) return checker.take_problems();
class Checker {
 public:
  /// Nothing where the file cannot be read or parsed. The values of several files may be merged:
  /// each file has its own range of line numbers, so ask `place_of` for a value's real place.
  std::optional<Json> load(const std::string& path);
  /// As `load`, for text in UTF-8. `path` is for messages and relative paths.
  std::optional<Json> parse(const std::string& path, std::string text);
  /// Makes known a text that the caller has parsed itself. It must be the first and only one.
  void add_source(const std::string& path, std::string text);
  /// The text of the file that was loaded first.
  std::string_view first_text() const;

  /// Reports all that does not fit, and leaves `value` in one spelling: wrong and null members are
  /// gone, texts are strings, integers are numbers, flags are booleans, choices are as in the
  /// table, and `one_or_list` is a list. A wrong list item becomes null. `key` is the way to
  /// `value`.
  void check(Json& value, const Shape& shape, const std::string& key = "",
             Author author = Author::kPerson);

  /// The summary reads "KEY: MESSAGE".
  void report(const Json& value, std::string_view key, std::string_view message);
  void report(const JsonMember& member, std::string_view key, std::string_view message);
  /// Reports what parse_json or parse_yaml said of the source that was added last.
  void report_syntax(const Error& error);
  /// Keeps the source line of `value` out of messages.
  void hide_line_of(const Json& value);
  /// Keeps `secret` out of messages, wherever it stands.
  void hide_text(std::string_view secret);

  SourceLocation place_of(const Json& value) const { return place_at(value.line, value.column); }
  SourceLocation place_of(const JsonMember& member) const {
    return place_at(member.line, member.column);
  }
  /// The text as a clean absolute path, counted from the folder of the file that gave it. One that
  /// starts with `{{` or `~` stays as written.
  std::string path_from(const Json& value) const;
  /// Whether there is a file at the absolute path.
  bool finds_program(const std::string& path) const;
  DocumentSources sources() const;
  /// For a document that another checker has read. The host is not asked again.
  void take_sources(const DocumentSources& sources);
  /// For values that came from no file. The default is the current folder.
  void set_default_folder(std::string folder) { default_folder_ = std::move(folder); }

  bool failed() const { return !reports_.empty(); }
  /// No more reports are kept.
  bool full() const { return left_some_out_; }
  /// In the order of the files, without repeats. All are bad input.
  std::vector<Problem> take_problems();

 private:
  struct Source : DocumentSources::File {
    std::string text;
  };
  struct Report {
    int line = 0;
    int column = 0;
    std::string summary;
    std::string file;  ///< Where there is no line to find it by.
    bool knows_secrets = true;
    bool operator<(const Report& other) const;
  };

  void report_at(int line, int column, std::string_view key, std::string_view message);
  void add(Report report);
  void drop_duplicate_keys(Json& value);
  const Source* source_at(int line) const;
  SourceLocation place_at(int line, int column) const;
  std::string without_secrets(std::string text) const;
  std::string excerpt(const Report& report) const;

  std::vector<Source> sources_;
  std::set<Report> reports_;
  bool left_some_out_ = false;
  std::set<int> hidden_lines_;
  std::set<std::string> hidden_texts_;
  std::string default_folder_;
  mutable std::set<std::string> found_programs_;
  bool asks_host_ = true;
};

/// Assigns a checked value, and leaves the default in `target` where there is none.
inline void take(const Json& value, bool& target) {
  if (value.is_bool()) target = value.is_true();
}
inline void take(const Json& value, std::string& target) {
  if (value.is_string()) target = value.text();
}
template <std::integral T>
void take(const Json& value, T& target) {
  if (const auto number = value.integer()) target = static_cast<T>(*number);
}
template <typename T>
void take(const Json& value, std::optional<T>& target) {
  if (!value.is_null()) take(value, target.emplace());
}

/// The place of a checked choice among its `words`, as an enum in the same order.
template <typename Enum>
void take_choice(const Json& value, std::string_view words, Enum& target) {
  int index = 0;
  for (const std::string_view word : split(words, ' ')) {
    if (word == value.text()) target = static_cast<Enum>(index);
    ++index;
  }
}

/// The texts of a checked list. None for a null.
std::vector<std::string> texts_of(const Json& list);
/// `; did you mean "WORD"?`, or "" where no candidate is close.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& candidates);

}  // namespace retake
