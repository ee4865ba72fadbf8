// The only user of nlohmann's parser. Its events build a Json with places and a bounded depth.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"

namespace retake {
namespace {

/// Walks the text and publishes how far the parser has read, which its events do not say.
class TrackedIterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  TrackedIterator(const char* at, const char** progress) : at_(at), progress_(progress) {}
  reference operator*() const { return *at_; }
  TrackedIterator& operator++() {
    *progress_ = ++at_;
    return *this;
  }
  bool operator==(const TrackedIterator& other) const { return at_ == other.at_; }

 private:
  const char* at_;
  const char** progress_;
};

class JsonBuilder {
 public:
  JsonBuilder(std::string_view text, const JsonReadOptions& options)
      : options_(options), text_(text), progress_(text.data()), counted_(text.data()) {}

  Result<Json> build() {
    const TrackedIterator begin(text_.data(), &progress_);
    const TrackedIterator end(text_.data() + text_.size(), &progress_);
    if (!nlohmann::json::sax_parse(begin, end, this, nlohmann::json::input_format_t::json, true,
                                   options_.allow_comments)) {
      return fail(Error{error_, Status::kBadInput});
    }
    // nlohmann takes a NUL byte for the end of the text.
    if (progress_ != text_.data() && progress_[-1] == '\0') {
      count_to(progress_ - 1);
      return fail(Status::kBadInput, "{}:{}: a NUL byte follows the document", line_, column_);
    }
    return std::move(root_);
  }

  bool null() { return add(Json(Json::Kind::kNull, "null")); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double, const std::string& text) { return add({Json::Kind::kNumber, text}); }
  bool string(std::string& text) { return add(text); }
  static bool binary(nlohmann::json::binary_t&) { return false; }
  bool start_object(size_t) { return open(Json::object()); }
  bool start_array(size_t) { return open(Json::array()); }

  bool key(std::string& name) {
    JsonMember& member = open_.back()->members().emplace_back();
    member.key = name;
    take_token(member.line, member.column);
    return true;
  }

  bool end_object() {
    const Json& object = *open_.back();
    return end_array() && (options_.keep_duplicate_keys || has_unique_keys(object));
  }

  bool end_array() {
    open_.pop_back();
    count_to(progress_);
    return true;
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) {
    count_to(progress_ == text_.data() ? progress_ : progress_ - 1);
    std::string cause = error.what();
    for (const std::string_view lead : {"] ", " - "}) {
      if (const size_t at = cause.find(lead); at != std::string::npos)
        cause.erase(0, at + lead.size());
    }
    // The text that nlohmann quotes could be a secret, and has no bound.
    cause = cause.substr(0, cause.find("; last read"));
    error_ = format("{}:{}: not valid JSON: {}", line_, column_, printable(cause.substr(0, 200)));
    return false;
  }

 private:
  void count_to(const char* end) {
    for (; counted_ < end; ++counted_) {
      if (*counted_ == '\n') {
        ++line_;
        column_ = 1;
      } else if ((static_cast<unsigned char>(*counted_) & 0xC0) != 0x80) {
        ++column_;
      }
    }
  }

  /// Gives the place of the token that the parser has just read.
  void take_token(int& line, int& column) {
    for (;;) {
      const std::string_view rest(counted_, progress_);
      count_to(counted_ + std::min(rest.size(), rest.find_first_not_of(" \t\r\n,:")));
      const std::string_view token(counted_, progress_);
      if (!token.starts_with('/')) break;
      const std::string_view closer = token.starts_with("/*") ? "*/" : "\n";
      count_to(counted_ + std::min(token.size() - closer.size(), token.find(closer, 2)) +
               closer.size());
    }
    line = line_;
    column = column_;
    count_to(progress_);
  }

  bool add(Json value) {
    take_token(value.line, value.column);
    if (open_.empty()) {
      last_ = &(root_ = std::move(value));
    } else if (open_.back()->is_array()) {
      last_ = &open_.back()->push(std::move(value));
    } else {
      last_ = &(open_.back()->members().back().value = std::move(value));
    }
    return true;
  }

  bool open(Json container) {
    add(std::move(container));
    open_.push_back(last_);
    if (open_.size() <= options_.max_depth) return true;
    error_ = format("{}:{}: nesting is deeper than the limit of {}", last_->line, last_->column,
                    options_.max_depth);
    return false;
  }

  bool has_unique_keys(const Json& object) {
    sorted_.clear();
    for (const JsonMember& member : object.members()) sorted_.push_back(&member);
    std::sort(sorted_.begin(), sorted_.end(), [](const JsonMember* a, const JsonMember* b) {
      return a->key != b->key ? a->key < b->key : a < b;
    });
    const auto twin = std::adjacent_find(sorted_.begin(), sorted_.end(),
                                         [](auto* a, auto* b) { return a->key == b->key; });
    if (twin == sorted_.end()) return true;
    error_ = format("{}:{}: duplicate key \"{}\" (first on line {}); remove one", twin[1]->line,
                    twin[1]->column, printable(twin[1]->key), twin[0]->line);
    return false;
  }

  JsonReadOptions options_;
  std::string_view text_;
  const char* progress_;
  const char* counted_;
  int line_ = 1;
  int column_ = 1;
  Json root_;
  Json* last_ = nullptr;
  std::vector<Json*> open_;
  std::vector<const JsonMember*> sorted_;
  std::string error_;
};

}  // namespace

Result<Json> parse_json(std::string_view text, const JsonReadOptions& options) {
  return JsonBuilder(text, options).build();
}

}  // namespace retake
