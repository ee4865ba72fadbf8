#include "replay/secrets/stand_ins.h"

#include <algorithm>
#include <optional>

#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"

namespace retake::replay {

namespace {

constexpr std::string_view kStandInMarkStart = "<secret:_";
constexpr size_t kShortestStandIn = 16;
constexpr size_t kLongestStandIn = 128;

bool has_only_of(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

std::string to_base64_url(std::string_view bytes) {
  return replace_all(replace_all(replace_all(to_base64(bytes), "+", "-"), "/", "_"), "=", "");
}

/// Letters and digits, which need no escape anywhere, and which decode as base64 of that size.
std::string word_stand_in(std::string_view secret, size_t number) {
  const size_t padding = std::min<size_t>(secret.size() - (secret.find_last_not_of('=') + 1), 2);
  size_t size = std::max(secret.size(), kShortestStandIn);
  if (size > kLongestStandIn) size = kLongestStandIn;
  const bool has_lower_case =
      secret.find_first_of("abcdefghijklmnopqrstuvwxyz") != std::string_view::npos;
  std::string word = format("{}{:06}", has_lower_case ? "StandIn" : "STANDIN", number);
  word.resize(std::max(word.size() + 1, size - padding), 'A');
  return word.append(padding, '=');
}

std::optional<std::string> jwt_stand_in(std::string_view secret, size_t number) {
  const std::vector<std::string_view> parts = split(secret, '.');
  if (parts.size() != 3 || !secret.starts_with("eyJ")) return std::nullopt;
  Result<Json> claims = parse_json(from_base64(parts[1]).value_or(""));
  if (!claims || !claims->is_object()) return std::nullopt;
  if (!parts[2].empty()) {
    return format("{}.{}.{}", parts[0], parts[1], word_stand_in(parts[2], number));
  }
  // Unsigned, the claims alone would be the whole token.
  claims->set("stand_in", number);
  return format("{}.{}.", parts[0], to_base64_url(to_json(*claims)));
}

/// Escapes `text` as the secret was escaped where it stood.
std::string escaped_like(std::string_view written, const std::string& text) {
  if (contains(written, "\\\"")) {
    const std::string quoted = to_json(text);
    return quoted.substr(1, quoted.size() - 2);
  }
  if (contains(written, "&quot;")) return replace_all(text, "\"", "&quot;");
  const std::string lower = to_lower(written);
  return contains(lower, "%22") || lower.ends_with("%3d") ? url_encode(text) : text;
}

}  // namespace

std::string stand_in_for(std::string_view secret, size_t number) {
  constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";
  if (auto token = jwt_stand_in(secret, number)) return std::move(*token);
  const std::string counted = format("{:04}", number);
  const auto filled = [&](char filler, size_t size) {
    return std::string(std::max(size, counted.size() + 4) - counted.size(), filler) + counted;
  };
  if (has_only_of(secret, kHexDigits.substr(0, 10))) {
    // A 1 first keeps it within the integer types that held the secret.
    const std::string digits = "1" + filled('7', secret.size()).substr(1);
    return digits != secret ? digits : "1" + filled('6', secret.size()).substr(1);
  }
  if (secret.size() >= kShortestStandIn && has_only_of(secret, kHexDigits)) {
    return filled('a', std::min(secret.size(), kLongestStandIn));
  }
  if (secret.size() == 36 && secret[8] == '-' &&
      has_only_of(replace_all(secret, "-", ""), kHexDigits)) {
    return "aaaaaaaa-aaaa-4aaa-8aaa-" + filled('a', 12);
  }
  return word_stand_in(secret, number);
}

std::string StandIns::stand_in_of(size_t id) {
  if (const auto known = by_id_.find(id); known != by_id_.end()) return known->second;
  std::string secret = secrets_.values()[id];
  // A secret that is a JSON document, as secret stores hold, keeps its keys.
  Result<Json> document = secret.starts_with('{') ? parse_json(secret) : fail(Error());
  if (document) {
    const std::function<void(Json&)> replace = [&](Json& value) {
      if (value.is_string() && !value.text().empty())
        value = stand_in_of(secrets_.add(value.text()));
      for (Json& item : value.items()) replace(item);
      for (JsonMember& member : value.members()) replace(member.value);
    };
    replace(*document);
    return by_id_[id] = to_json(*document);
  }
  // A JWT's claims stay, but for the other secrets among them.
  const std::vector<std::string_view> parts = split(secret, '.');
  if (parts.size() == 3) {
    const std::string claims = from_base64(parts[1]).value_or("");
    const std::string hidden =
        fill(secrets_.replace(claims, [&](size_t other, std::string_view written) {
          return other != id && written.size() < secret.size() ? mark_for(other, written) : "";
        }));
    if (hidden != claims) secret = format("{}.{}.{}", parts[0], to_base64_url(hidden), parts[2]);
  }
  return by_id_[id] = given_.emplace_back(stand_in_for(secret, taken_ + given_.size() + 1));
}

std::string StandIns::mark_for(size_t id, std::string_view written) {
  std::string stand_in = escaped_like(written, stand_in_of(id));
  // Letters, since numbers are what normalizing changes.
  std::string made(kStandInMarkStart);
  for (const char digit : std::to_string(by_mark_.size()))
    made += static_cast<char>(digit - '0' + 'g');
  made += '>';
  by_mark_.emplace(made, std::move(stand_in));
  return made;
}

std::string StandIns::mark(std::string_view text) {
  return secrets_.replace(
      text, [this](size_t id, std::string_view written) { return mark_for(id, written); });
}

std::string StandIns::mark_whole(std::string_view value) {
  const bool is_quoted = value.size() > 2 && value.front() == '"' && value.back() == '"';
  if (is_quoted) return format("\"{}\"", mark_whole(value.substr(1, value.size() - 2)));
  return mark_for(secrets_.add(value), value);
}

std::string StandIns::fill(std::string_view text) const {
  std::string out;
  for (size_t open = 0; (open = text.find(kStandInMarkStart)) != std::string_view::npos;) {
    const size_t size = text.substr(open, 32).find('>') + 1;
    const auto found = by_mark_.find(text.substr(open, size));
    const bool is_mark = found != by_mark_.end();
    out.append(text.substr(0, open)).append(is_mark ? found->second : "<");
    text.remove_prefix(open + (is_mark ? size : 1));
  }
  return out.append(text);
}

}  // namespace retake::replay
