#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace retake {

struct JsonMember;

/// A JSON or YAML value that keeps its keys in order, its scalars as written, and its place.
class Json {
 public:
  enum class Kind : std::uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  // NOLINTBEGIN(google-explicit-constructor): documents are built from plain values.
  Json();
  Json(std::nullptr_t);
  Json(bool value);
  Json(double value);
  Json(const char* text);
  Json(std::string_view text);
  Json(std::string text);
  Json(const std::vector<std::string>& texts);
  template <std::integral T>
  Json(T number) : Json(Kind::kNumber, std::to_string(number)) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  // NOLINTEND(google-explicit-constructor)
  /// A scalar as it was written: "007", "1e3", "true".
  Json(Kind kind, std::string text);
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  static Json array(std::initializer_list<Json> items = {});
  static Json object(std::initializer_list<JsonMember> members);
  static Json object();

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_bool() const { return kind_ == Kind::kBool; }
  bool is_number() const { return kind_ == Kind::kNumber; }
  bool is_string() const { return kind_ == Kind::kString; }
  bool is_array() const { return kind_ == Kind::kArray; }
  bool is_object() const { return kind_ == Kind::kObject; }

  /// A string's bytes, or another scalar as written. Empty for arrays and objects.
  const std::string& text() const { return text_; }
  bool is_true() const;
  /// Nothing unless this is a whole number that fits.
  std::optional<std::int64_t> integer() const;
  std::optional<double> number() const;

  const std::vector<Json>& items() const { return items_; }
  std::vector<Json>& items() { return items_; }
  const std::vector<JsonMember>& members() const { return members_; }
  std::vector<JsonMember>& members() { return members_; }

  const Json* find(std::string_view key) const;
  Json* find(std::string_view key);
  /// The member, or a null where there is none, so that look-ups chain.
  const Json& operator[](std::string_view key) const;
  /// Replaces or appends a member, and returns it. A null becomes an object.
  Json& set(std::string_view key, Json value);
  void erase(std::string_view key);
  /// Appends an item, and returns it. A null becomes an array.
  Json& push(Json value);

  /// By meaning: key order, place and the spelling of numbers do not count.
  bool operator==(const Json& other) const;

  int line = 0;  ///< From 1; 0 where the value was not read from text.
  int column = 0;

 private:
  Kind kind_ = Kind::kNull;
  std::string text_;
  std::vector<Json> items_;
  std::vector<JsonMember> members_;
};

struct JsonMember {
  std::string key;
  Json value;
  int line = 0;  ///< Of the key.
  int column = 0;
};

struct JsonReadOptions {
  size_t max_depth = 64;
  bool allow_comments = false;
  /// Otherwise the first repeated key is an error. Kept ones are all in `members()`.
  bool keep_duplicate_keys = false;
};

/// Errors are bad input and read "LINE:COLUMN: cause", for the caller to put a file name before.
Result<Json> parse_json(std::string_view text, const JsonReadOptions& options = {});

/// On one line. In all three writers a byte that is not UTF-8 is written as `<0xFF>`; pass text
/// through to_lossless first where it must be read back exactly.
std::string to_json(const Json& value);
/// Indented by two spaces, with a final newline.
std::string to_pretty_json(const Json& value);
/// Appends a quoted string, with every control character escaped.
void append_json_string(std::string& out, std::string_view text);

}  // namespace retake
