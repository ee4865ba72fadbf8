#include "replay/secrets/credentials.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "base/credential_names.h"
#include "base/encoding.h"
#include "base/text.h"
#include "schemas/secret_marks.h"

namespace retake::replay {

namespace {

constexpr std::string_view kVersion1HeaderEndings[] = {
    "authorization",   "apikey", "authkey", "accesskey", "secretkey",
    "subscriptionkey", "token",  "secret",  "password"};
constexpr std::string_view kVersion1Fields[] = {
    "accesstoken", "apikey",       "apitoken", "authtoken",       "clientsecret", "idtoken",
    "password",    "refreshtoken", "secret",   "secretaccesskey", "sessiontoken", "token"};
/// In a URL or a form these are signatures and OAuth's one-time secrets, if they are long.
constexpr std::string_view kSecretParameters[] = {
    "assertion",      "code",         "codeverifier", "devicecode", "key",
    "oauthsignature", "samlresponse", "sig",          "signature",  "ticket"};
constexpr std::string_view kSessionCookieWords[] = {"auth", "csrf", "login", "sess", "sid", "xsrf"};

/// Without regard to letter case, "-" and "_".
std::string squeeze_name(std::string_view name) {
  std::string squeezed = to_lower(name);
  std::erase_if(squeezed, [](char c) { return c == '-' || c == '_'; });
  return squeezed;
}

bool is_name_among(std::string_view name, std::span<const std::string_view> names) {
  return std::find(names.begin(), names.end(), squeeze_name(name)) != names.end();
}

/// Short words and small numbers, as in `eu-west-1`, `en-US` and `dark`.
bool is_readable(std::string_view value) {
  constexpr size_t kLongestWord = 11;
  constexpr size_t kLongestNumber = 4;
  if (value.size() >= 24 || contains(value, "+") || value.ends_with('=')) return false;
  for (size_t begin = 0, end = 0; begin < value.size(); begin = end + 1) {
    size_t digits = 0;
    size_t inner_capitals = 0;
    for (end = begin;
         end < value.size() && std::isalnum(static_cast<unsigned char>(value[end])) != 0; ++end) {
      digits += value[end] <= '9' ? 1 : 0;
      inner_capitals += end > begin && value[end] >= 'A' && value[end] <= 'Z' ? 1 : 0;
    }
    if (end - begin > (digits + inner_capitals > 0 ? kLongestNumber : kLongestWord)) return false;
  }
  return true;
}

bool looks_like_a_key(std::string_view value) {
  return value.size() >= 16 && !contains(value, " ") && !contains(value, "://") &&
         value.find_first_of("0123456789") != std::string_view::npos && !is_readable(value);
}

bool is_secret_cookie(std::string_view name, std::string_view value) {
  const std::string lower = to_lower(name);
  const auto names_it = [&](std::string_view word) { return contains(lower, word); };
  const bool is_session =
      credential_kind(name) != CredentialKind::kNone ||
      std::any_of(std::begin(kSessionCookieWords), std::end(kSessionCookieWords), names_it);
  return !is_readable(value) || (is_session && value.size() > 5 && value != "deleted");
}

bool is_credential_header(std::string_view name, std::string_view value, HeaderRule rule) {
  if (rule != HeaderRule::kVersion1) {
    const CredentialKind kind = credential_kind(name);
    return kind == CredentialKind::kPossible ? looks_like_a_key(value)
                                             : kind != CredentialKind::kNone;
  }
  const std::string squeezed = squeeze_name(name);
  return std::any_of(std::begin(kVersion1HeaderEndings), std::end(kVersion1HeaderEndings),
                     [&](std::string_view ending) { return squeezed.ends_with(ending); });
}

std::string hide_one_credential(std::string_view value) {
  if (value.empty()) return "";
  const size_t start = value.find(kSecretMarkStart);
  const size_t end = value.find('>', start);
  if (end == std::string_view::npos) return std::string(kRedacted);
  return format("{}{}{}", start > 0 ? kRedacted : "", value.substr(start, end + 1 - start),
                end + 1 < value.size() ? kRedacted : "");
}

std::string_view without_quotes(std::string_view value) {
  const bool is_quoted = value.size() >= 2 && value.front() == '"' && value.back() == '"';
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

}  // namespace

std::string map_credentials(std::string_view name, std::string_view value, HeaderRule rule,
                            const TextMap& map) {
  const bool sets_cookie = equals_ignoring_case(name, "set-cookie");
  if (sets_cookie || equals_ignoring_case(name, "cookie")) {
    std::vector<std::string> pieces;
    for (const std::string_view piece : split(value, ';')) {
      const size_t start = piece.find('=') + 1;
      const std::string_view content = piece.substr(start);
      const bool stays =
          (sets_cookie && !pieces.empty()) || (rule == HeaderRule::kSecretCookies &&
                                               !is_secret_cookie(piece.substr(0, start), content));
      pieces.push_back(std::string(piece.substr(0, start)) +
                       (stays ? std::string(content) : map(content)));
    }
    return join(pieces, ";");
  }
  if (!is_credential_header(name, value, rule)) return std::string(value);
  if (!to_lower(name).ends_with("authorization")) return map(value);
  if (equals_ignoring_case(value, "bearer")) return std::string(value);
  const size_t start = value.find(' ') + 1;
  return std::string(value.substr(0, start)) + map(value.substr(start));
}

std::string hide_credentials(std::string_view name, std::string_view value, HeaderRule rule) {
  return map_credentials(name, value, rule, hide_one_credential);
}

bool Credentials::is_undeclared(std::string_view value) const {
  const std::string hidden = hide_declared ? hide_declared(value) : std::string(value);
  if (hidden.starts_with(kSecretMarkStart) && hidden.find('>') == hidden.size() - 1) return false;
  const std::string plain = url_decode(value);
  return !value.empty() && !contains(plain, kRedacted) && !contains(plain, kSecretMarkStart);
}

void Credentials::learn_value(std::string_view value) {
  value = without_quotes(value);
  if (!could_be_ordinary(value) && is_undeclared(value)) index_.add(value);
}

bool Credentials::is_credential_field(std::string_view name) const {
  return rule == HeaderRule::kVersion1
             ? is_name_among(name, kVersion1Fields)
             : is_credential_name(name) || squeeze_name(name) == "devicecode";
}

/// Takes a query or a form.
void Credentials::learn_parameters(std::string_view text) {
  for (const auto& [name, value] : parse_query(text)) {
    const bool may_be_one = rule != HeaderRule::kVersion1 && is_name_among(name, kSecretParameters);
    if (is_credential_field(name) || (may_be_one && value.size() >= 16 && !is_readable(value))) {
      learn_value(value);
    }
  }
}

/// Takes the queries of the links in any text, and whatever `find_undeclared` finds.
void Credentials::learn_text(std::string_view text) {
  if (rule == HeaderRule::kVersion1) return;
  for (size_t at = 0; (at = text.find('?', at)) != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_of("\"'<> \t\r\n", at), text.size());
    const std::string_view query = text.substr(at + 1, end - at - 1);
    if (contains(query, "="))
      learn_parameters(replace_all(replace_all(query, "&amp;", "&"), "#", "&"));
    at = end;
  }
  if (!find_undeclared) return;
  for (const std::string& value : find_undeclared(text)) {
    if (is_undeclared(value)) index_.add(value);
  }
}

void Credentials::learn_json(const Json& value) {
  if (value.is_string()) learn_text(value.text());
  for (const Json& item : value.items()) learn_json(item);
  for (const JsonMember& member : value.members()) {
    const std::string& text = member.value.text();
    // A language model's `token` is a piece of prose, and a `secret` may be the path of one.
    const bool is_other =
        rule != HeaderRule::kVersion1 && (text.starts_with(' ') || contains(text, "://"));
    if (member.value.is_string() && !is_other && is_credential_field(member.key)) learn_value(text);
    learn_json(member.value);
  }
}

void Credentials::learn(const Request& request) {
  learn(request.headers, request.body);
  learn_parameters(request.url.query);
  if (find_undeclared) learn_text(request.url.target());
}

void Credentials::learn(const NameValues& headers, std::string_view body) {
  for (const auto& [name, value] : headers) {
    const std::string rest =
        map_credentials(name, value, rule, [this](std::string_view credential) {
          learn_value(credential);
          return std::string();
        });
    learn_text(rest);
    if (rule != HeaderRule::kVersion1 && to_lower(value.substr(0, 6)) == "basic " &&
        rest.size() == 6) {
      const std::string login = from_base64(value.substr(6)).value_or("");
      learn_value(std::string_view(login).substr(login.find(':') + 1));
    }
  }
  if (const auto json = parse_json(body, {.keep_duplicate_keys = true})) {
    learn_json(*json);
    if (!find_undeclared) return;
    for (const std::string& value : find_undeclared(body)) {
      if (is_undeclared(value)) index_.add(value);
    }
    return;
  }
  if (media_type(headers) == "application/x-www-form-urlencoded") learn_parameters(body);
  learn_text(body);
}

std::string Credentials::remove(std::string text) const {
  if (index_.values().empty()) return text;
  return index_.replace(text, [](size_t, std::string_view) { return std::string(kRedacted); });
}

}  // namespace retake::replay
