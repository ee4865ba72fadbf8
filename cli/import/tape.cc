#include "cli/import/tape.h"

#include <algorithm>
#include <cctype>

#include "base/os/files.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/text.h"
#include "schemas/document/checker.h"
#include "schemas/names.h"
#include "schemas/scenario/step_text.h"

namespace retake::cli {
namespace {

using TapeKind = TapeCommand::Kind;

constexpr std::pair<std::string_view, TapeKind> kTapeVerbs[] = {
    {"Type", TapeKind::kType},        {"Copy", TapeKind::kCopy},
    {"Paste", TapeKind::kPaste},      {"Sleep", TapeKind::kSleep},
    {"Wait", TapeKind::kWait},        {"Hide", TapeKind::kHide},
    {"Show", TapeKind::kShow},        {"Screenshot", TapeKind::kScreenshot},
    {"Set", TapeKind::kSet},          {"Env", TapeKind::kEnv},
    {"Require", TapeKind::kRequire},  {"Source", TapeKind::kSource},
    {"Output", TapeKind::kOutput},    {"ScrollUp", TapeKind::kScroll},
    {"ScrollDown", TapeKind::kScroll}};
constexpr std::string_view kTapeKeys =
    "Ctrl Alt Shift Enter Escape Tab Backspace Space Up Down Left Right Home End PageUp PageDown "
    "Insert Delete F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12";

std::optional<TapeKind> tape_kind_named(std::string_view word) {
  for (const auto& [name, kind] : kTapeVerbs) {
    if (name == word) return kind;
  }
  const auto keys = split(kTapeKeys, ' ');
  if (std::find(keys.begin(), keys.end(), word) != keys.end()) return TapeKind::kKey;
  return std::nullopt;
}

/// Line ends mean nothing in a tape, but to end a comment or a quoted text.
class TapeParser {
 public:
  TapeParser(std::string_view text, const std::string& path) : rest_(text), place_{path, 1, 1} {}

  Result<std::vector<TapeCommand>> parse() {
    std::vector<TapeCommand> commands;
    for (skip_blanks(); !rest_.empty(); skip_blanks()) {
      TapeCommand& command = commands.emplace_back(TapeCommand{.place = place_});
      if (const auto read = read_command(command); !read) {
        return fail(Status::kBadInput, "{}: {}", to_string(command.place), read.error().message);
      }
    }
    return commands;
  }

 private:
  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    for (const char c : taken) {
      place_.line += c == '\n' ? 1 : 0;
      place_.column = c == '\n' ? 1 : place_.column + 1;
    }
    return taken;
  }

  void skip_blanks() {
    take(rest_.find_first_not_of(" \t\r\n"));
    while (rest_.starts_with('#')) {
      take(rest_.find('\n'));
      take(rest_.find_first_not_of(" \t\r\n"));
    }
  }

  bool take_mark(char mark) {
    skip_blanks();
    return rest_.starts_with(mark) && !take(1).empty();
  }

  std::string_view next_word() {
    skip_blanks();
    const auto end = std::find_if(rest_.begin(), rest_.end(), [](unsigned char c) {
      return std::isalnum(c) == 0 && c != '.' && c != '-' && c != '_' && c != '/' && c != '%';
    });
    return rest_.substr(0, end - rest_.begin());
  }

  /// VHS takes the end of the line for a missing `closer`.
  std::string take_until(char closer) {
    size_t end = 0;
    while (end < rest_.size() && rest_[end] != closer && rest_[end] != '\n' && rest_[end] != '\r') {
      end += closer == '/' && rest_.substr(end, 2) == "\\/" ? 2 : 1;
    }
    std::string text(take(end));
    if (rest_.starts_with(closer)) take(1);
    return text;
  }

  /// Quoted text, which has no escapes, or a word that is no command.
  std::optional<std::string> take_text() {
    for (const char quote : {'"', '\'', '`'}) {
      if (take_mark(quote)) return take_until(quote);
    }
    const std::string_view word = next_word();
    if (word.empty() || tape_kind_named(word)) return std::nullopt;
    return std::string(take(word.size()));
  }

  Result<std::string> need_text(std::string_view what) {
    if (auto text = take_text()) return std::move(*text);
    return fail(Status::kBadInput, "expected {}; put it in quotes", what);
  }

  void skip_unit() {
    if (const auto unit = next_word(); unit == "ms" || unit == "s" || unit == "m")
      take(unit.size());
  }

  Result<> skip_time() {
    skip_blanks();
    if (take(rest_.find_first_not_of("0123456789.")).empty()) {
      return fail(Status::kBadInput, "expected a time, such as 500ms");
    }
    skip_unit();
    return {};
  }

  Result<> read_key(TapeCommand& command) {
    for (std::string_view part = command.name;
         part == "Ctrl" || part == "Alt" || part == "Shift";) {
      if (!take_mark('+')) return fail(Status::kBadInput, "expected + and a key after {}", part);
      skip_blanks();
      const bool quoted =
          rest_.size() > 2 && contains("\"'`", rest_.substr(0, 1)) && rest_[2] == rest_[0];
      part = quoted ? take(3).substr(1, 1) : take(std::max<size_t>(next_word().size(), 1));
      command.name += format("+{}", part);
    }
    RETAKE_ASSIGN(const Key key, parse_key(command.name));
    command.name = to_string(key);
    return read_count(command);
  }

  Result<> read_count(TapeCommand& command) {
    constexpr int kMostRepeats = 10'000;
    if (take_mark('@')) RETAKE_TRY(skip_time());
    const std::string_view word = next_word();
    if (word.empty() || std::isdigit(static_cast<unsigned char>(word[0])) == 0) return {};
    const std::int64_t count = parse_integer(take(word.size())).value_or(-1);
    if (count < 0 || count > kMostRepeats) {
      return fail(Status::kBadInput, "a count is a whole number up to {}", kMostRepeats);
    }
    command.count = static_cast<int>(count);
    return {};
  }

  Result<> read_wait(TapeCommand& command) {
    if (take_mark('+')) {
      const std::string_view scope = take(next_word().size());
      if (scope != "Line" && scope != "Screen")
        return fail(Status::kBadInput, "expected Wait+Line or Wait+Screen");
    }
    if (take_mark('@')) RETAKE_TRY(skip_time());
    return take_mark('/') ? read_expression(command) : Result<>();
  }

  Result<> read_expression(TapeCommand& command) {
    command.text = take_until('/');
    RETAKE_TRY(Regex::compile(command.text));
    return {};
  }

  Result<> read_setting(TapeCommand& command) {
    RETAKE_ASSIGN(command.name, need_text("the name of a setting"));
    if (command.name == "WaitPattern" && take_mark('/')) return read_expression(command);
    if (take_mark('{')) {
      command.text = take(rest_.find('}'));
      return take_mark('}') ? Result<>() : fail(Status::kBadInput, "the }} is missing");
    }
    RETAKE_ASSIGN(command.text, need_text("a value"));
    skip_unit();
    return {};
  }

  Result<> read_command(TapeCommand& command) {
    command.name = take(std::max<size_t>(next_word().size(), 1));
    const auto kind = tape_kind_named(command.name);
    if (!kind) {
      auto known = split(kTapeKeys, ' ');
      for (const auto& verb : kTapeVerbs) known.push_back(verb.first);
      return fail(Status::kBadInput, "unknown command \"{}\"{}",
                  printable(command.name.substr(0, 40)), suggestion(command.name, known));
    }
    switch (command.kind = *kind) {
      case TapeKind::kKey: return read_key(command);
      case TapeKind::kScroll: return read_count(command);
      case TapeKind::kSleep: return skip_time();
      case TapeKind::kWait: return read_wait(command);
      case TapeKind::kSet: return read_setting(command);
      case TapeKind::kPaste:
      case TapeKind::kHide:
      case TapeKind::kShow: return {};
      default: return read_texts(command);
    }
  }

  Result<> read_texts(TapeCommand& command) {
    if (command.kind == TapeKind::kType && take_mark('@')) RETAKE_TRY(skip_time());
    if (command.kind == TapeKind::kEnv) {
      RETAKE_ASSIGN(command.name, need_text("the name of a variable"));
    }
    RETAKE_ASSIGN(command.text, need_text("a text"));
    if (command.kind != TapeKind::kType && command.kind != TapeKind::kCopy) return {};
    // VHS would also type a misspelt command on the next line.
    const auto goes_on = [&] {
      const int line = place_.line;
      return next_word().empty() || place_.line == line;
    };
    while (const auto more = goes_on() ? take_text() : std::nullopt) command.text += " " + *more;
    return {};
  }

  std::string_view rest_;
  SourceLocation place_;
};

Result<> append_tape(const std::string& path, size_t& tapes_left, std::vector<TapeCommand>& all) {
  RETAKE_ASSIGN(const std::string text, read_text_file(path, kMaxTapeBytes));
  RETAKE_ASSIGN(auto commands, parse_tape(text, path));
  for (TapeCommand& command : commands) {
    if (command.kind != TapeKind::kSource) {
      all.push_back(std::move(command));
      continue;
    }
    // VHS counts from the folder in which it is started, which is often the tape's.
    const std::string source =
        path_exists(command.text) ? command.text : join_path(parent_path(path), command.text);
    if (!path_exists(source) || tapes_left == 0) {
      return fail(
          Status::kBadInput, "{}: Source: {} {}", to_string(command.place), printable(command.text),
          tapes_left == 0 ? "is one too many; does a tape source itself?" : "does not exist");
    }
    RETAKE_TRY(append_tape(source, --tapes_left, all));
  }
  return {};
}

}  // namespace

Result<std::vector<TapeCommand>> parse_tape(std::string_view text, const std::string& path) {
  return TapeParser(text, path).parse();
}

Result<std::vector<TapeCommand>> read_tape(const std::string& path) {
  size_t tapes_left = 50;
  std::vector<TapeCommand> commands;
  RETAKE_TRY(append_tape(path, tapes_left, commands));
  return commands;
}

}  // namespace retake::cli
