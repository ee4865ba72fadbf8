// Holds a value to a Shape, and the rules that several formats share.
#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/os/signals.h"
#include "base/regex.h"
#include "base/text.h"
#include "schemas/document/checker.h"

namespace retake {
namespace {

using ShapeKind = Shape::Kind;

constexpr std::pair<std::string_view, std::string_view> kKeysOfOtherTools[] = {
    {"cmd", "command"},    {"run", "command"},
    {"commands", "shell"}, {"cwd", "working_directory"},
    {"input", "stdin"},    {"send", "type"},
    {"key", "press"},      {"keys", "press"},
    {"sleep", "wait"},     {"expect", "wait"},
    {"content", "text"},   {"stdout", "contains"},
    {"width", "columns"},  {"height", "rows"},
    {"url", "path"},       {"headers", "response_headers"}};

/// The way to a value, which is spelled out only for a message.
struct KeyTrail {
  const KeyTrail* parent = nullptr;
  std::string_view key;
  std::optional<size_t> index;
  bool in_list = false;

  KeyTrail member(std::string_view name) const { return {this, name, std::nullopt, in_list}; }
  KeyTrail item(size_t number) const { return {this, "", number, true}; }
  std::string text() const {
    const std::string before = parent != nullptr ? parent->text() : "";
    if (index) return format("{}[{}]", before, *index);
    return before.empty() ? std::string(key) : format("{}.{}", before, key);
  }
};

void replace_in_place(Json& value, Json replacement) {
  replacement.line = value.line;
  replacement.column = value.column;
  value = std::move(replacement);
}

std::optional<std::int64_t> whole_number_of(const Json& value) {
  if (const auto number = parse_integer(replace_all(value.text(), "_", ""))) return number;
  constexpr double kExactInDouble = 9e15;
  const std::optional<double> real = value.number();
  if (!real || std::abs(*real) > kExactInDouble || *real != std::floor(*real)) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

std::optional<bool> flag_of(const Json& value) {
  const std::string word = to_lower(value.text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::string listed(const std::vector<std::string_view>& words) {
  return join({words.begin(), words.end()}, ", ");
}

std::string wanted_by(const Shape& shape) {
  switch (shape.kind) {
    case ShapeKind::kAny: return "a value";
    case ShapeKind::kNull: return "null";
    case ShapeKind::kText: return "text";
    case ShapeKind::kFlag: return "true or false";
    case ShapeKind::kInteger:
      if (shape.max != Shape::kMost) {
        return format("a whole number from {} to {}", shape.min, shape.max);
      }
      return shape.min < 0 ? "a whole number" : format("a whole number, {} or more", shape.min);
    case ShapeKind::kChoice:
      return (contains(shape.words, " ") ? "one of " : "") + listed(split(shape.words, ' '));
    case ShapeKind::kList:
      return shape.takes_one ? wanted_by(*shape.first) + " or a list" : "a list";
    case ShapeKind::kMap:
    case ShapeKind::kObject: return "a map";
    case ShapeKind::kEither: break;
  }
  return wanted_by(*shape.first) + " or " + wanted_by(*shape.second);
}

std::string_view found_instead(const Json& value) {
  if (value.is_array()) return ", but this is a list";
  if (value.is_object()) return ", but this is a map";
  return value.is_null() ? ", but there is no value" : "";
}

class ShapeCheck {
 public:
  ShapeCheck(Checker& checker, Author author)
      : checker_(checker), lenient_(author == Author::kPerson) {}

  /// False where the value is of no use.
  bool check(Json& value, const Shape& shape, const KeyTrail& trail) {
    if (!suits(value, shape, trail)) return refuse_type(value, shape, trail);
    switch (shape.kind) {
      case ShapeKind::kAny:
      case ShapeKind::kNull: return true;
      case ShapeKind::kText: return check_text(value, shape, trail);
      case ShapeKind::kFlag: replace_in_place(value, *flag_of(value)); return true;
      case ShapeKind::kInteger: return check_integer(value, shape, trail);
      case ShapeKind::kChoice: return check_choice(value, shape, trail);
      case ShapeKind::kList: return check_list(value, shape, trail);
      case ShapeKind::kMap: return check_map(value, shape, trail);
      case ShapeKind::kObject: return check_object(value, shape, trail);
      case ShapeKind::kEither: break;
    }
    return check(value, suits(value, *shape.first, trail) ? *shape.first : *shape.second, trail);
  }

 private:
  bool suits(const Json& value, const Shape& shape, const KeyTrail& trail) const {
    // Outside lists a null removes a key, so only inside them can `null` and `~` be text.
    const bool scalar = !value.is_array() && !value.is_object() &&
                        (!value.is_null() || (trail.in_list && !value.text().empty()));
    switch (shape.kind) {
      case ShapeKind::kAny: return true;
      case ShapeKind::kNull: return value.is_null();
      case ShapeKind::kText: return lenient_ ? scalar : value.is_string();
      case ShapeKind::kFlag: return (lenient_ || value.is_bool()) && flag_of(value);
      case ShapeKind::kInteger: return (lenient_ || value.is_number()) && whole_number_of(value);
      case ShapeKind::kChoice: return scalar && !value.is_null();
      case ShapeKind::kList:
        return value.is_array() || (shape.takes_one && suits(value, *shape.first, trail));
      case ShapeKind::kMap:
      case ShapeKind::kObject: return value.is_object();
      case ShapeKind::kEither: break;
    }
    return suits(value, *shape.first, trail) || suits(value, *shape.second, trail);
  }

  bool refuse(const Json& value, const KeyTrail& trail, std::string_view message) {
    checker_.report(value, trail.text(), message);
    return false;
  }

  bool refuse_type(const Json& value, const Shape& shape, const KeyTrail& trail) {
    const bool misread = shape.kind == ShapeKind::kText && lenient_ && !value.is_null();
    return refuse(value, trail,
                  format("expected {}{}{}", wanted_by(shape), found_instead(value),
                         misread ? "; quote text that starts with [ or {, or holds \": \"" : ""));
  }

  bool check_text(Json& value, const Shape& shape, const KeyTrail& trail) {
    if (!value.is_string()) replace_in_place(value, value.text());
    const std::string& text = value.text();
    if (text.empty() && shape.min > 0) return refuse(value, trail, "must not be empty");
    const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
    if (static_cast<std::int64_t>(text.size()) > shape.max &&
        std::count_if(text.begin(), text.end(), starts_character) > shape.max) {
      return refuse(value, trail, format("longer than the limit of {} characters", shape.max));
    }
    const std::string broken = shape.rule != nullptr ? shape.rule(text) : "";
    return broken.empty() || refuse(value, trail, broken);
  }

  bool check_integer(Json& value, const Shape& shape, const KeyTrail& trail) {
    const std::int64_t number = *whole_number_of(value);
    if (number < shape.min || number > shape.max) return refuse_type(value, shape, trail);
    replace_in_place(value, number);
    return true;
  }

  bool check_choice(Json& value, const Shape& shape, const KeyTrail& trail) {
    const std::vector<std::string_view> words = split(shape.words, ' ');
    // A YAML 1.1 tool that converts a file turns `off` into false.
    const std::string given = value.is_bool() && !value.is_true() ? "off" : value.text();
    for (const std::string_view word : words) {
      if (!equals_ignoring_case(word, given)) continue;
      replace_in_place(value, word);
      return true;
    }
    return refuse(value, trail, "expected " + wanted_by(shape) + suggestion(given, words));
  }

  bool check_count(const Json& value, size_t size, const Shape& shape, const KeyTrail& trail) {
    const auto count = static_cast<std::int64_t>(size);
    if (count < shape.min) return refuse(value, trail, "must not be empty");
    return count <= shape.max ||
           refuse(value, trail,
                  format("{} entries are more than the limit of {}", count, shape.max));
  }

  bool check_list(Json& value, const Shape& shape, const KeyTrail& trail) {
    if (!value.is_array()) {
      if (!check(value, *shape.first, trail)) return false;
      replace_in_place(value, Json::array({value}));
      return true;
    }
    if (!check_count(value, value.items().size(), shape, trail)) return false;
    size_t index = 0;
    for (Json& item : value.items()) {
      if (!check(item, *shape.first, trail.item(index++))) replace_in_place(item, nullptr);
    }
    return true;
  }

  bool keeps_member(JsonMember& member, const Shape& shape, const KeyTrail& trail) {
    if (member.value.is_null() && !suits(member.value, shape, trail)) return false;
    return check(member.value, shape, trail);
  }

  /// Drops the members that `keep` refuses. It may change them, which std::erase_if forbids.
  template <typename Keep>
  static void keep_members(Json& object, Keep keep) {
    std::vector<JsonMember>& members = object.members();
    size_t kept = 0;
    for (JsonMember& member : members) {
      if (!keep(member)) continue;
      if (&member != &members[kept]) members[kept] = std::move(member);
      ++kept;
    }
    members.resize(kept);
  }

  bool check_map(Json& value, const Shape& shape, const KeyTrail& trail) {
    if (!check_count(value, value.members().size(), shape, trail)) return false;
    keep_members(value, [&](JsonMember& member) {
      const KeyTrail here = trail.member(member.key);
      const std::string broken = shape.rule != nullptr ? shape.rule(member.key) : "";
      if (!broken.empty()) checker_.report(member, here.text(), broken);
      return keeps_member(member, *shape.first, here) && broken.empty();
    });
    return true;
  }

  bool check_object(Json& value, const Shape& shape, const KeyTrail& trail) {
    const std::span<const Field> fields = fields_of(shape);
    for (const Field& field : fields) {
      const KeyTrail here = trail.member(field.key);
      if (field.required && value[field.key].is_null() &&
          (value.find(field.key) == nullptr || !suits(value[field.key], field.shape, here))) {
        refuse(value, here, "this key is required");
      }
    }
    if (*shape.words != '\0') check_alternatives(value, shape, trail);
    keep_members(value, [&](JsonMember& member) {
      const Field* field = field_named(shape, member.key);
      if (field != nullptr) return keeps_member(member, field->shape, trail.member(member.key));
      report_unknown(member, fields, trail);
      return false;
    });
    return true;
  }

  void check_alternatives(const Json& value, const Shape& shape, const KeyTrail& trail) {
    const std::vector<std::string_view> keys = split(shape.words, ' ');
    const JsonMember* chosen = nullptr;
    const JsonMember* blank = nullptr;
    bool has_unknown_key = false;
    for (const JsonMember& member : value.members()) {
      const Field* field = field_named(shape, member.key);
      has_unknown_key |= field == nullptr;
      if (std::find(keys.begin(), keys.end(), member.key) == keys.end()) continue;
      const KeyTrail here = trail.member(member.key);
      if (member.value.is_null() && !suits(member.value, field->shape, here)) {
        blank = &member;
      } else if (chosen == nullptr) {
        chosen = &member;
      } else {
        checker_.report(member, here.text(),
                        format("cannot stand beside \"{}\"; keep one of them", chosen->key));
      }
    }
    if (chosen != nullptr || shape.min == 0) return;
    for (const std::string_view key : split(shape.substitutes, ' ')) {
      if (blank == nullptr && !key.empty() && !value[key].is_null()) return;
    }
    if (blank != nullptr) {
      checker_.report(*blank, trail.member(blank->key).text(),
                      "there is no value; quote text that starts with #");
    } else if (!has_unknown_key) {
      refuse(value, trail, "needs one of the keys " + listed(keys));
    }
  }

  void report_unknown(const JsonMember& member, std::span<const Field> fields,
                      const KeyTrail& trail) {
    constexpr size_t kMostKeysListed = 24;
    std::string advice;
    // Past the reports that are kept, a huge wrong file need not pay for advice.
    if (++unknown_keys_ <= 200) {
      std::vector<std::string_view> keys;
      for (const Field& field : fields) keys.emplace_back(field.key);
      advice = suggestion(member.key, keys);
      if (advice.empty()) advice = other_home_of(member.key, fields);
      if (advice.empty() && keys.size() <= kMostKeysListed) {
        advice = "; the keys here are " + listed(keys);
      }
    }
    checker_.report(member, trail.member(member.key).text(), "unknown key" + advice);
  }

  /// For a key that other tools use, that belongs one level down, or that is part of a real one.
  static std::string other_home_of(std::string_view key, std::span<const Field> fields) {
    for (const auto& [other, ours] : kKeysOfOtherTools) {
      const auto is_ours = [name = ours](const Field& field) { return name == field.key; };
      if (key == other && std::any_of(fields.begin(), fields.end(), is_ours)) {
        return format("; did you mean \"{}\"?", ours);
      }
    }
    for (const Field& field : fields) {
      for (const Field& inner : fields_of(field.shape)) {
        if (key == inner.key) return format("; did you mean it under \"{}\"?", field.key);
      }
    }
    for (const Field& field : fields) {
      const std::string_view known = field.key;
      const bool shortened = key.size() >= 4 && key.ends_with('s') && known.ends_with('s') &&
                             known.starts_with(key.substr(0, key.size() - 1));
      if (shortened || (key.size() >= 4 && contains(known, key))) {
        return format("; did you mean \"{}\"?", known);
      }
    }
    return "";
  }

  Checker& checker_;
  bool lenient_;
  size_t unknown_keys_ = 0;
};

}  // namespace

void Checker::check(Json& value, const Shape& shape, const std::string& key, Author author) {
  if (!ShapeCheck(*this, author).check(value, shape, {.key = key}))
    replace_in_place(value, nullptr);
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& candidates) {
  const std::string_view closest = closest_word(word, candidates);
  return closest.empty() ? "" : format("; did you mean \"{}\"?", closest);
}

namespace shape {

std::string regex_rule(std::string_view text) {
  const Result<Regex> regex = Regex::compile(text);
  return regex ? "" : regex.error().message;
}

std::string variable_name_rule(std::string_view text) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (!text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
      std::all_of(text.begin(), text.end(), fits)) {
    return "";
  }
  return "a variable's name has letters, digits and _, and does not start with a digit";
}

std::string signal_rule(std::string_view text) {
  return signal_number(text) ? "" : "expected a signal, such as SIGINT, TERM or 9";
}

std::string word_rule(std::string_view text) {
  return text.find('\0') == std::string_view::npos ? "" : "must not hold a NUL character";
}

}  // namespace shape
}  // namespace retake
