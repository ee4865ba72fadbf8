#include "normalize/finders/credential_values.h"

#include <algorithm>
#include <span>

#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"
#include "normalize/characters.h"
#include "normalize/finders/decoding.h"
#include "normalize/finders/randomness.h"
#include "normalize/placeholders.h"
#include "schemas/secret_marks.h"

namespace retake::normalize {
namespace {

/// A value with one of these tells about the credential: `"password": "required"`.
constexpr std::string_view kStatusWords[] = {
    "absent",     "accepted",  "authentication", "blank",     "cannot",       "changed",
    "configured", "created",   "deleted",        "denied",    "disabled",     "empty",
    "enabled",    "encrypted", "error",          "expired",   "failed",       "filtered",
    "forbidden",  "found",     "hidden",         "incorrect", "invalid",      "masked",
    "mismatch",   "missing",   "needed",         "omitted",   "optional",     "present",
    "provided",   "redacted",  "rejected",       "removed",   "required",     "revoked",
    "rotated",    "saved",     "sensitive",      "stored",    "unauthorized", "unchanged",
    "undefined",  "unknown",   "unset",          "updated",   "valid",        "your"};
/// These tell as much where they are the whole value, and so do the names of types.
constexpr std::string_view kWholeValues[] = {
    "always", "auto",  "bool",   "boolean",  "bytes",      "default", "done",   "false",
    "files",  "given", "never",  "none",     "null",       "number",  "object", "plain",
    "prompt", "short", "string", "strong",   "text",       "true",    "value",  "weak",
    "wrong",  "pass",  "passwd", "password", "passphrase", "token"};
/// Words with spaces between them are a passphrase unless they have one of these.
constexpr std::string_view kSentenceWords[] = {
    "a",   "an",   "and", "are", "at",   "be",   "can",      "enter", "for", "from",
    "has", "if",   "in",  "is",  "must", "no",   "not",      "of",    "or",  "should",
    "the", "this", "to",  "too", "was",  "with", "password", "token"};

bool is_among(std::string_view word, std::span<const std::string_view> list) {
  return std::any_of(list.begin(), list.end(),
                     [word](std::string_view one) { return equals_ignoring_case(word, one); });
}

bool has_word_among(std::string_view text, std::span<const std::string_view> list) {
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t end = skip_while(text, at, is_alphanumeric);
    if (is_among(text.substr(at, end - at), list)) return true;
    at = end;
  }
  return false;
}

size_t count_digits(std::string_view text) {
  return std::count_if(text.begin(), text.end(), is_digit);
}

/// `self.password`, `read_secret(name)`, `env["TOKEN"]`, `%(password)s`.
bool is_expression(std::string_view value) {
  const size_t name_end = skip_while(value, value.find_first_not_of("*&@!%$-"), [](char c) {
    return is_letter(c) || std::string_view("_.:->").find(c) != kNowhere;
  });
  const std::string_view name = value.substr(0, name_end);
  if (looks_random(name)) return false;
  if (name_end < value.size()) return value[name_end] == '(' || value[name_end] == '[';
  return contains(name, ".") || contains(name, "->") || contains(name, "::") || !is_letter(name[0]);
}

/// What is left of a value in which paths or the user's patterns were replaced.
std::string without_placeholders(std::string_view value) {
  std::string rest;
  for (size_t at = 0; at < value.size();) {
    const size_t size = placeholder_size(value.substr(at));
    rest += size > 0 ? '-' : value[at];
    at += std::max<size_t>(size, 1);
  }
  return rest;
}

bool starts_with_date(std::string_view value) {
  return count_digits(value.substr(0, 10)) == 8 && byte_at(value, 4) == '-' && value[7] == '-';
}

/// `cache_key` and its like mostly hold digests, ids and file names.
bool is_unmistakable_key(std::string_view value) {
  const auto has = [value](auto test) { return std::any_of(value.begin(), value.end(), test); };
  return has_random_run(value, 12) && has(is_lower_case) && has(is_upper_case) &&
         !has([](char c) { return c == ' ' || c == ':' || c == '.'; });
}

}  // namespace

bool is_stand_in_for_value(std::string_view value) {
  if (value.empty() || contains(value, kRedacted) || contains(value, kSecretMarkStart)) return true;
  const auto shows_nothing = [](char c) { return !is_alphanumeric(c) || (c | 0x20) == 'x'; };
  const bool is_ascii = std::all_of(value.begin(), value.end(), [](char c) { return c > 0; });
  if (std::all_of(value.begin(), value.end(), shows_nothing) &&
      (is_ascii || contains(value, "•") || contains(value, "●") || contains(value, "…"))) {
    return true;
  }
  if (contains(value, "***") || contains(value, "...")) return !has_random_run(value, 10);
  if (value.starts_with("${") || value.starts_with("$(") || value.starts_with("{{")) {
    if (!has_random_run(value, 10)) return true;
  }
  if (looks_random(value)) return false;
  if (is_among(value, kWholeValues)) return true;
  const bool is_capitals = std::none_of(value.begin(), value.end(), is_lower_case);
  if (is_capitals && count_digits(value) < 2 && value.find_first_of("_-") != kNowhere) return true;
  return std::string_view("$%<{[(").find(value[0]) != kNowhere && count_digits(value) < 2;
}

bool is_path_value(std::string_view value) {
  if (value.starts_with("./") || value.starts_with("../") || value.starts_with("~/")) return true;
  for (const std::string_view suffix : {".pem", ".key", ".json", ".txt", ".p12"}) {
    if (value.ends_with(suffix)) return true;
  }
  if (!value.starts_with('/')) return false;
  // Base64 may start with a slash too.
  const size_t end = skip_while(value, 1, [](char c) { return is_lower_case(c) || c == '.'; });
  return value.starts_with("/Users/") || (end > 3 && (end == value.size() || value[end] == '/'));
}

bool is_secret_value(std::string_view name, CredentialKind kind, std::string_view value,
                     Binding binding) {
  constexpr size_t kShortestPassword = 4;
  constexpr size_t kShortestToken = 6;
  const bool is_password = kind == CredentialKind::kPassword;
  if (value.size() < (is_password ? kShortestPassword : kShortestToken)) return false;
  if (is_stand_in_for_value(value) || is_path_value(value) || contains(value, "://")) return false;
  if (const std::string rest = without_placeholders(value); rest.size() != value.size()) {
    return !contains(value, ">/") && has_random_run(rest, 8);
  }
  if (kind == CredentialKind::kPossible) {
    const bool is_variable = std::none_of(name.begin(), name.end(), is_lower_case);
    return is_variable ? has_random_run(value, 12) : is_unmistakable_key(value);
  }
  const size_t digits = count_digits(value);
  // A lexer's token is as likely as a credential.
  const bool is_any_token = equals_ignoring_case(name, "token");
  if ((is_any_token && value.size() < 8) || starts_with_date(value)) return false;
  if (digits == value.size()) return digits >= 12 || (is_password && binding != Binding::kLoose);
  if (contains(value, " ")) {
    return is_password && !has_word_among(value, kSentenceWords) &&
           !has_word_among(value, kStatusWords) && !value.ends_with('.') && !value.ends_with(':');
  }
  if (binding != Binding::kQuoted && is_expression(value)) return false;
  if (has_random_run(value, 10) || (value.size() >= 20 && looks_random(value))) return true;
  // `projects/a/secrets/b`, `min_length=8`
  if (value.find_first_of("/=") < value.size() - 1 && !looks_random(value)) return false;
  if (binding == Binding::kLoose) {
    if (contains(value, ":")) return false;  // `host:5000`
    const bool is_phrase = std::count(value.begin(), value.end(), '-') >= 3 &&
                           !has_word_among(value, kStatusWords) &&
                           !has_word_among(value, kSentenceWords);
    return is_password && (is_phrase || (digits > 0 && value.size() >= 7));
  }
  if (looks_random(value) || digits > (is_any_token ? 2 : 0)) return true;

  // Only words are left, which are as often a message or a name.
  if (has_word_among(value, kStatusWords) || equals_ignoring_case(value, name)) return false;
  if (name == "--secret" && value.ends_with("-secret")) return false;  // The name of one.
  if (is_any_token) return value.size() >= 16 && contains(value, "-");
  if (!is_password) return value.size() >= 12;
  // After a flag, capitals name the value that is wanted.
  return binding == Binding::kQuoted || (!name.starts_with('-') && value.size() > 8) ||
         std::any_of(value.begin(), value.end(), is_lower_case);
}

bool SpelledValues::has_as_written(std::string_view value) const {
  const std::string quoted = to_json(value);
  const std::string_view sought = std::string_view(quoted).substr(1, quoted.size() - 2);
  for (size_t at = find_bytes(json_, sought); at != kNowhere;
       at = find_bytes(json_, sought, at + 1)) {
    const bool starts = !is_alphanumeric(byte_at(json_, at - 1)) || follows_escape(json_, at);
    if (starts && !is_alphanumeric(byte_at(json_, at + sought.size()))) return true;
  }
  return false;
}

bool SpelledValues::has(std::string_view value) const {
  if (json_.empty() || value.empty()) return false;
  if (has_as_written(value)) return true;
  const Rewritten unescaped = decode_backslashes(value);
  if (!unescaped.shifts.empty() && has_as_written(unescaped.text)) return true;
  const std::string decoded = url_decode(value, true);
  return decoded != value && has_as_written(decoded);
}

}  // namespace retake::normalize
