#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace retake {

class Json;

/// Writes JSON straight to text, each list or object on one line or with one entry to a line.
/// Strings and keys are raw bytes, and get their lossless form.
class JsonLayout {
 public:
  enum Spread : std::uint8_t { kNoBlanks, kOneLine, kLineEach };

  JsonLayout& open_object(Spread spread) { return open('{', '}', spread); }
  JsonLayout& open_list(Spread spread) { return open('[', ']', spread); }
  JsonLayout& close();
  /// The value must follow.
  JsonLayout& key(std::string_view name);

  JsonLayout& text(std::string_view bytes);
  JsonLayout& number(std::optional<std::int64_t> value);
  JsonLayout& flag(bool value) { return literal(value ? "true" : "false"); }
  JsonLayout& null() { return literal("null"); }
  JsonLayout& texts(const std::vector<std::string>& all, Spread spread);
  /// Every list and object in it gets this spread. Its strings are written as they are, so a byte
  /// that is not UTF-8 cannot be told from text that spells one.
  JsonLayout& value(const Json& tree, Spread spread);
  /// Writes the member unless its text is empty.
  JsonLayout& text_if_any(std::string_view name, std::string_view bytes);

  /// A list with one item to a line, each written by `write(*this, item)`.
  template <typename Items, typename Write>
  JsonLayout& list(const Items& items, Write write) {
    open_list(kLineEach);
    for (const auto& item : items) write(*this, item);
    return close();
  }

  void reserve(size_t bytes);
  std::string take() { return std::move(out_); }
  /// With a final newline.
  std::string finish() { return std::move(out_ += '\n'); }

 private:
  struct Level {
    char closer;
    Spread spread;
    bool empty = true;
  };

  JsonLayout& open(char opener, char closer, Spread spread);
  JsonLayout& literal(std::string_view token);
  void begin_value();
  JsonLayout& end_key();

  std::string out_;
  std::vector<Level> levels_;
  size_t indent_ = 0;
  bool after_key_ = false;
};

}  // namespace retake
