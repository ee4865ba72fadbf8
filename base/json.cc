#include "base/json.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/json_layout.h"
#include "base/text.h"
#include "base/utf8.h"

namespace retake {

Json::Json() = default;
Json::Json(std::nullptr_t) {}
Json::Json(bool value) : Json(Kind::kBool, value ? "true" : "false") {}
Json::Json(double value)
    : Json(std::isfinite(value) ? Json(Kind::kNumber, format("{}", value)) : Json()) {}
Json::Json(const char* text) : Json(Kind::kString, text) {}
Json::Json(std::string_view text) : Json(Kind::kString, std::string(text)) {}
Json::Json(std::string text) : Json(Kind::kString, std::move(text)) {}
Json::Json(const std::vector<std::string>& texts)
    : kind_(Kind::kArray), items_(texts.begin(), texts.end()) {}
Json::Json(Kind kind, std::string text) : kind_(kind), text_(std::move(text)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::array(std::initializer_list<Json> items) {
  Json value(Kind::kArray, "");
  value.items_ = items;
  return value;
}

Json Json::object(std::initializer_list<JsonMember> members) {
  Json value = object();
  value.members_ = members;
  return value;
}

Json Json::object() { return {Kind::kObject, ""}; }

bool Json::is_true() const { return is_bool() && equals_ignoring_case(text_, "true"); }

std::optional<std::int64_t> Json::integer() const {
  return is_number() ? parse_integer(text_) : std::nullopt;
}

std::optional<double> Json::number() const {
  if (!is_number()) return std::nullopt;
  // from_chars would have every start load libm. retake never leaves the C locale.
  const double value = std::strtod(text_.c_str(), nullptr);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

const Json* Json::find(std::string_view key) const {
  for (const JsonMember& member : members_) {
    if (member.key == key) return &member.value;
  }
  return nullptr;
}

Json* Json::find(std::string_view key) { return const_cast<Json*>(std::as_const(*this).find(key)); }

const Json& Json::operator[](std::string_view key) const {
  static const Json missing;
  const Json* found = find(key);
  return found != nullptr ? *found : missing;
}

Json& Json::set(std::string_view key, Json value) {
  kind_ = Kind::kObject;
  if (Json* found = find(key)) return *found = std::move(value);
  members_.push_back({std::string(key), std::move(value)});
  return members_.back().value;
}

void Json::erase(std::string_view key) {
  std::erase_if(members_, [&](const JsonMember& member) { return member.key == key; });
}

Json& Json::push(Json value) {
  kind_ = Kind::kArray;
  return items_.emplace_back(std::move(value));
}

bool Json::operator==(const Json& other) const {
  if (kind_ != other.kind_) return false;
  switch (kind_) {
    case Kind::kNull: return true;
    case Kind::kBool: return is_true() == other.is_true();
    case Kind::kNumber:
      if (integer() && other.integer()) return integer() == other.integer();
      return text_ == other.text_ || (number() && number() == other.number());
    case Kind::kString: return text_ == other.text_;
    case Kind::kArray: return items_ == other.items_;
    case Kind::kObject: break;
  }
  return members_.size() == other.members_.size() &&
         std::all_of(members_.begin(), members_.end(), [&](const JsonMember& member) {
           const Json* found = other.find(member.key);
           return found != nullptr && *found == member.value;
         });
}

std::string to_json(const Json& value) {
  return JsonLayout().value(value, JsonLayout::kNoBlanks).take();
}

std::string to_pretty_json(const Json& value) {
  return JsonLayout().value(value, JsonLayout::kLineEach).finish();
}

void append_json_string(std::string& out, std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  out += '"';
  for (;;) {
    const auto plain =
        static_cast<size_t>(std::find_if_not(text.begin(), text.end(), is_plain) - text.begin());
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const Utf8Char next = decode_utf8(text);
    if (const size_t at = std::string_view("\"\\\n\r\t").find(text[0]); at != std::string::npos) {
      out += '\\';
      out += "\"\\nrt"[at];
    } else if (!next.valid) {
      out += format("<0x{:02X}>", static_cast<unsigned>(next.code));
    } else if (next.code < 0xA0 || next.code == 0x2028 || next.code == 0x2029) {
      out += format("\\u{:04x}", static_cast<unsigned>(next.code));
    } else {
      out += text.substr(0, next.size);
    }
    text.remove_prefix(next.size);
  }
  out += '"';
}

}  // namespace retake
