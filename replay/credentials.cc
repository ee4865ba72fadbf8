#include "replay/credentials.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "schemas/secret_marks.h"

namespace retake::replay {

namespace {

constexpr size_t kMaxLearnedCredentials = 2000;

/// Without regard to letter case, "-" and "_".
std::string squeeze_name(std::string_view name) {
  std::string squeezed = to_lower(name);
  std::erase_if(squeezed, [](char c) { return c == '-' || c == '_'; });
  return squeezed;
}

bool is_credential_header(std::string_view name) {
  static constexpr std::string_view kEndings[] = {"authorization", "apikey",    "authkey",
                                                  "accesskey",     "secretkey", "subscriptionkey",
                                                  "token",         "secret",    "password"};
  const std::string squeezed = squeeze_name(name);
  return std::any_of(std::begin(kEndings), std::end(kEndings),
                     [&](std::string_view ending) { return squeezed.ends_with(ending); });
}

bool is_credential_field(std::string_view name) {
  static constexpr std::string_view kNames[] = {
      "accesstoken", "apikey",       "apitoken", "authtoken",       "clientsecret", "idtoken",
      "password",    "refreshtoken", "secret",   "secretaccesskey", "sessiontoken", "token"};
  return std::find(std::begin(kNames), std::end(kNames), squeeze_name(name)) != std::end(kNames);
}

/// Maps each credential in a header's value, and leaves the rest.
template <typename Map>
std::string map_credentials(std::string_view name, std::string_view value, const Map& map) {
  const bool sets_cookie = equals_ignoring_case(name, "set-cookie");
  if (sets_cookie || equals_ignoring_case(name, "cookie")) {
    std::vector<std::string> pieces;
    for (const std::string_view piece : split(value, ';')) {
      const size_t start = piece.find('=') + 1;
      const bool is_attribute = sets_cookie && !pieces.empty();
      pieces.push_back(is_attribute
                           ? std::string(piece)
                           : std::string(piece.substr(0, start)) + map(piece.substr(start)));
    }
    return join(pieces, ";");
  }
  if (!is_credential_header(name)) return std::string(value);
  if (!to_lower(name).ends_with("authorization")) return map(value);
  if (equals_ignoring_case(value, "bearer")) return std::string(value);
  const size_t start = value.find(' ') + 1;
  return std::string(value.substr(0, start)) + map(value.substr(start));
}

std::string hide_one_credential(std::string_view value) {
  if (value.empty()) return "";
  const size_t start = value.find(kSecretMarkStart);
  const size_t end = value.find('>', start);
  if (end == std::string_view::npos) return std::string(kRedacted);
  return format("{}{}{}", start > 0 ? kRedacted : "", value.substr(start, end + 1 - start),
                end + 1 < value.size() ? kRedacted : "");
}

}  // namespace

std::string hide_credentials(std::string_view name, std::string_view value) {
  return map_credentials(name, value, hide_one_credential);
}

void Credentials::learn_value(std::string_view value) {
  if (value.size() >= 2 && value.front() == '"' && value.back() == '"') {
    value = value.substr(1, value.size() - 2);
  }
  // A plain word, as in the cookie lang=english, would be removed from all the text that has it.
  const bool is_word = value.find_first_of("0123456789-_") == std::string_view::npos;
  if (value.size() < (is_word ? 12 : 8) || contains(value, "<") || contains(value, "%3C") ||
      values_.size() >= kMaxLearnedCredentials) {
    return;
  }
  values_.emplace(value);
  values_.insert(url_encode(value));
  values_.insert(replace_all(value, "/", "\\/"));
}

void Credentials::learn_form(std::string_view form) {
  for (const auto& [name, value] : parse_query(form)) {
    if (is_credential_field(name)) learn_value(value);
  }
}

void Credentials::learn_json(const Json& value) {
  for (const Json& item : value.items()) learn_json(item);
  for (const JsonMember& member : value.members()) {
    if (member.value.is_string() && is_credential_field(member.key))
      learn_value(member.value.text());
    learn_json(member.value);
  }
}

void Credentials::learn(const Request& request) {
  learn(request.headers, request.body);
  learn_form(request.url.query);
}

void Credentials::learn(const NameValues& headers, std::string_view body) {
  for (const auto& [name, value] : headers) {
    map_credentials(name, value, [this](std::string_view credential) {
      learn_value(credential);
      return std::string();
    });
  }
  if (const auto json = parse_json(body, {.keep_duplicate_keys = true})) {
    learn_json(*json);
  } else if (media_type(headers) == "application/x-www-form-urlencoded") {
    learn_form(body);
  }
}

std::string Credentials::remove(std::string text) const {
  for (const std::string& value : values_) {
    if (contains(text, value)) text = replace_all(text, value, kRedacted);
  }
  return text;
}

}  // namespace retake::replay
