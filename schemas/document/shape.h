#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "base/json.h"

// A file format as a constant table. Checker holds a document to it, and the published JSON Schema
// and the reference tables are made from it.
//
//   constexpr Shape kPort = shape::integer(1, 65535);
//   constexpr Field kFields[] = {{"ports", shape::list(kPort), "Where to listen."}};
//   constexpr Shape kFile = shape::object(kFields);

namespace retake {

struct Field;

struct Shape {
  enum class Kind : std::uint8_t {
    kAny,
    kNull,
    kText,
    kFlag,
    kInteger,
    kChoice,
    kList,
    kMap,
    kObject,
    kEither
  };
  /// Says what is wrong with a text, without repeating it, or returns "".
  using Rule = std::string (*)(std::string_view text);
  static constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();

  Kind kind = Kind::kAny;
  std::int64_t min = 0;  ///< Of an integer, of a text's characters, or of the number of entries.
  std::int64_t max = kMost;
  const char* words = "";        ///< The choices, with spaces between them.
  const char* substitutes = "";  ///< Keys with which an object needs none of `words`.
  Rule rule = nullptr;           ///< For a text, or for the keys of a map.
  const Shape* first = nullptr;  ///< The entries of a list or map; the first alternative.
  const Shape* second = nullptr;
  const Field* fields = nullptr;
  size_t field_count = 0;
  bool takes_one = false;  ///< A list that may be written as its only item.
  const char* name = "";   ///< A named shape is published once and referred to, so it may recur.

  constexpr Shape named(const char* text) const {
    Shape copy = *this;
    copy.name = text;
    return copy;
  }
  /// An object that has exactly one of these keys, or with `at_least` 0 at most one.
  constexpr Shape with_one_of(const char* keys, int at_least = 1) const {
    Shape copy = *this;
    copy.words = keys;
    copy.min = at_least;
    return copy;
  }
  /// Any of these keys will do in place of those, and may also stand beside one.
  constexpr Shape or_any_of(const char* keys) const {
    Shape copy = *this;
    copy.substitutes = keys;
    return copy;
  }
};

struct Field {
  const char* key;
  Shape shape;
  const char* meaning = "";
  const char* fallback = "";  ///< The default, as JSON. It is published, and not applied.
  bool required = false;
};

inline std::span<const Field> fields_of(const Shape& shape) {
  return {shape.fields, shape.field_count};
}

/// Null where an object has no such key.
inline const Field* field_named(const Shape& shape, std::string_view key) {
  for (const Field& field : fields_of(shape)) {
    if (key == field.key) return &field;
  }
  return nullptr;
}

namespace shape {

constexpr Shape any() { return {}; }
constexpr Shape null() { return {.kind = Shape::Kind::kNull}; }
/// Any scalar, as it was written.
constexpr Shape text(Shape::Rule rule = nullptr, std::int64_t min = 0,
                     std::int64_t max = Shape::kMost) {
  return {.kind = Shape::Kind::kText, .min = min, .max = max, .rule = rule};
}
/// Also yes, no, on and off.
constexpr Shape flag() { return {.kind = Shape::Kind::kFlag}; }
constexpr Shape integer(std::int64_t min = 0, std::int64_t max = Shape::kMost) {
  return {.kind = Shape::Kind::kInteger, .min = min, .max = max};
}
/// One of the words, in any letter case.
constexpr Shape choice(const char* words) { return {.kind = Shape::Kind::kChoice, .words = words}; }
constexpr Shape list(const Shape& item, std::int64_t max = Shape::kMost, std::int64_t min = 0) {
  return {.kind = Shape::Kind::kList, .min = min, .max = max, .first = &item};
}
/// A list, or one item in its place.
constexpr Shape one_or_list(const Shape& item, std::int64_t max = Shape::kMost,
                            std::int64_t min = 0) {
  return {.kind = Shape::Kind::kList, .min = min, .max = max, .first = &item, .takes_one = true};
}
/// Keys of the user's choosing.
constexpr Shape map(const Shape& value, Shape::Rule key_rule = nullptr,
                    std::int64_t max = Shape::kMost) {
  return {.kind = Shape::Kind::kMap, .max = max, .rule = key_rule, .first = &value};
}
template <size_t N>
constexpr Shape object(const Field (&fields)[N]) {
  return {.kind = Shape::Kind::kObject, .fields = fields, .field_count = N};
}
template <size_t N>
constexpr Shape object(const std::array<Field, N>& fields) {
  return {.kind = Shape::Kind::kObject, .fields = fields.data(), .field_count = N};
}
/// Several lists of fields as one.
template <typename... Lists>
constexpr auto joined(const Lists&... lists) {
  std::array<Field, ((sizeof(Lists) / sizeof(Field)) + ...)> all{};
  size_t next = 0;
  const auto append = [&](const auto& list) {
    for (const Field& field : list) all[next++] = field;
  };
  (append(lists), ...);
  return all;
}
/// The first that suits the value's own type.
constexpr Shape either(const Shape& first, const Shape& second) {
  return {.kind = Shape::Kind::kEither, .first = &first, .second = &second};
}

inline constexpr Shape kAny = any();
inline constexpr Shape kNull = null();
inline constexpr Shape kText = text();
inline constexpr Shape kFilledText = text(nullptr, 1);
inline constexpr Shape kFlag = flag();

// Rules for texts.
std::string regex_rule(std::string_view text);
std::string variable_name_rule(std::string_view text);
std::string signal_rule(std::string_view text);
/// Holds no NUL, as an argument, a path or a variable cannot.
std::string word_rule(std::string_view text);

}  // namespace shape

/// Who writes a format. People may leave values null, and write numbers for text and the reverse.
enum class Author { kPerson, kProgram };

/// A JSON Schema (draft 2020-12). It knows no rule, and only the usual spelling of each value.
Json to_json_schema(const Shape& shape, std::string_view title, Author author = Author::kPerson);
/// A Markdown table of an object's keys, those of the objects under it included. A named shape
/// under it is only mentioned.
std::string to_reference_table(const Shape& shape);

}  // namespace retake
