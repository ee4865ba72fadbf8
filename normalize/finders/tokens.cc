#include "normalize/finders/tokens.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/text.h"
#include "normalize/characters.h"
#include "normalize/finders/decoding.h"
#include "normalize/finders/randomness.h"
#include "schemas/secret_marks.h"

namespace retake::normalize {
namespace {

bool is_capital_or_digit(char c) { return is_digit(c) || (c >= 'A' && c <= 'Z'); }
bool is_key_character(char c) { return is_alphanumeric(c) || c == '-' || c == '_'; }
bool is_dotted_key_character(char c) { return is_key_character(c) || c == '.'; }
bool is_credential_character(char c) { return is_base64(c) || c == '.' || c == '~' || c == '='; }

struct TokenShape {
  std::string_view prefix;
  bool (*is_body)(char);
  size_t shortest_body;
  /// The prefix also starts ordinary names.
  bool ambiguous = false;
};

constexpr size_t kShortestToken = 20;
constexpr TokenShape kTokenShapes[] = {
    {"AKIA", is_capital_or_digit, 16},    {"ASIA", is_capital_or_digit, 16},
    {"AIza", is_key_character, 30},       {"ya29.", is_dotted_key_character, 20},
    {"ghp_", is_alphanumeric, 20},        {"gho_", is_alphanumeric, 20},
    {"ghu_", is_alphanumeric, 20},        {"ghs_", is_alphanumeric, 20},
    {"ghr_", is_alphanumeric, 20},        {"github_pat_", is_key_character, 20},
    {"glpat-", is_key_character, 20},     {"xoxb-", is_key_character, 15},
    {"xoxp-", is_key_character, 15},      {"xoxa-", is_key_character, 15},
    {"xoxs-", is_key_character, 15},      {"xapp-", is_key_character, 15, true},
    {"sk-", is_key_character, 20, true},  {"sk_live_", is_alphanumeric, 16},
    {"sk_test_", is_alphanumeric, 16},    {"rk_live_", is_alphanumeric, 16},
    {"npm_", is_alphanumeric, 36},        {"pypi-AgE", is_key_character, 30},
    {"hf_", is_alphanumeric, 30},         {"eyJ", is_dotted_key_character, 24},
    {"glrt-", is_key_character, 20},      {"GOCSPX-", is_key_character, 20},
    {"rk_test_", is_alphanumeric, 16},    {"whsec_", is_alphanumeric, 24},
    {"shpat_", is_alphanumeric, 32},      {"dop_v1_", is_alphanumeric, 40},
    {"dckr_pat_", is_key_character, 20},  {"gsk_", is_alphanumeric, 40},
    {"xai-", is_alphanumeric, 40},        {"hvs.", is_key_character, 24},
    {"SG.", is_dotted_key_character, 60}, {"AGE-SECRET-KEY-1", is_capital_or_digit, 50},
};

/// Words after which a credential follows on the same line.
constexpr std::string_view kCredentialWords[] = {"bearer", "authorization", "secret_access_key"};
constexpr std::string_view kKeyOpening = "-----BEGIN ";
constexpr std::string_view kKeyLabel = "PRIVATE KEY";

bool starts_word(std::string_view text, size_t at) {
  return !is_alphanumeric(byte_at(text, at - 1)) || follows_escape(text, at);
}

size_t without_final_dots(std::string_view text, size_t end) {
  return skip_back_while(text, end, [](char c) { return c == '.'; });
}

bool is_token_body(const TokenShape& shape, std::string_view body, bool as_version_1) {
  if (body.size() < shape.shortest_body) return false;
  // Any JSON in base64 starts as a web token does, but has no three parts.
  if (shape.prefix == "eyJ") return std::count(body.begin(), body.end(), '.') >= 2;
  const auto has = [body](auto test) { return std::any_of(body.begin(), body.end(), test); };
  if (as_version_1 && (!shape.ambiguous || has(is_capital_or_digit))) return true;
  if (!shape.ambiguous) return has(is_digit) || looks_random(body) || !contains(body, "-");
  return has_random_run(body, 10) ||
         (has(is_digit) && has(is_lower_case) && has(is_upper_case) && looks_random(body));
}

/// For each shape, where it is next worth trying.
using ShapeStarts = std::array<size_t, std::size(kTokenShapes)>;

/// The size of the token at `at`, else 0.
size_t shaped_token_size(std::string_view text, size_t at, ShapeStarts& starts, bool as_version_1) {
  const std::string_view word = text.substr(at, kLongestToken);
  for (size_t i = 0; i < starts.size(); ++i) {
    const TokenShape& shape = kTokenShapes[i];
    if (word[0] != shape.prefix[0] || !word.starts_with(shape.prefix)) continue;
    if (at < starts[i] || !starts_word(text, at)) continue;
    const size_t start = shape.prefix.size();
    const size_t end = without_final_dots(word, skip_while(word, start, shape.is_body));
    if (end > start && is_token_body(shape, word.substr(start, end - start), as_version_1))
      return end;
    // The tail of a body that fails would fail too, and "sk-sk-sk-..." must not be read anew from
    // each prefix. Only half is passed over, since the word may go on past kLongestToken.
    starts[i] = at + end / 2;
  }
  return 0;
}

void find_shaped_tokens(std::string_view text, bool as_version_1, Edits& edits) {
  ShapeStarts starts{};
  // Looking back from where the shortest token would end passes over most bytes unread.
  for (size_t start = 0; start + kShortestToken <= text.size();) {
    size_t at = start + kShortestToken;
    while (at > start && is_dotted_key_character(text[at - 1])) --at;
    if (at > start) {
      start = at;
      continue;
    }
    const size_t end = skip_while(text, start + kShortestToken, is_dotted_key_character);
    for (; at + kShortestToken <= end; ++at) {
      const size_t size = shaped_token_size(text, at, starts, as_version_1);
      if (size == 0) continue;
      edits.push_back({at, at + size, std::string(kRedacted)});
      at += size;
    }
    start = end + 1;
  }
}

/// Whether `name`, then quotes, spaces, ":" or "=", comes right before `at`.
bool is_value_of(std::string_view name, std::string_view text, size_t at) {
  const size_t end = skip_back_while(
      text, at, [](char c) { return std::string_view(" \t\"':=\\").find(c) != kNowhere; });
  return end >= name.size() &&
         equals_ignoring_case(text.substr(end - name.size(), name.size()), name);
}

/// Whether what follows `Bearer`, or another scheme in an Authorization header, is a credential.
bool is_scheme_credential(std::string_view value, bool in_header, bool as_version_1) {
  const auto digits = std::count_if(value.begin(), value.end(), is_digit);
  if (as_version_1) {
    return in_header || value.size() >= 20 || (value.size() >= 8 && digits > 0);
  }
  if (!in_header) return has_random_run(value, 8) || (value.size() >= 8 && digits >= 5);
  // Too few letters of base64 can pass for a word.
  const std::string login = from_base64(value).value_or("");
  const bool is_login = contains(login, ":") && printable(login) == login;
  return is_login || is_secret_value("", CredentialKind::kPassword, value, Binding::kBare);
}

void find_credentials_after(std::string_view scheme, std::string_view text,
                            const SpelledValues& spelled, bool as_version_1, Edits& edits) {
  const std::string_view ending = scheme.substr(1);
  for (size_t at = find_bytes(text, ending, 1); at != kNowhere;
       at = find_bytes(text, ending, at + 1)) {
    if ((text[at - 1] | 0x20) != scheme[0] || !starts_word(text, at - 1)) continue;
    const size_t begin = at + ending.size();
    const size_t end = without_final_dots(text, skip_while(text, begin, is_credential_character));
    const std::string_view value = text.substr(begin, end - begin);
    const bool in_header = is_value_of("authorization", text, at - 1);
    if (value.empty() || (!in_header && scheme != "bearer ")) continue;
    if (is_scheme_credential(value, in_header, as_version_1) &&
        (as_version_1 || !spelled.has(value))) {
      edits.push_back({begin, end, std::string(kRedacted)});
    }
  }
}

void find_cloud_secrets(std::string_view text, Edits& edits) {
  constexpr size_t kSize = 40;
  for (const std::string_view name : {"secret_access_key", "SECRET_ACCESS_KEY"}) {
    for (size_t at = find_bytes(text, name); at != kNowhere; at = find_bytes(text, name, at + 1)) {
      const size_t begin = skip_while(text, at + name.size(), [](char c) {
        return std::string_view(" \"':=").find(c) != kNowhere;
      });
      if (skip_while(text.substr(begin, kSize + 1), 0, is_base64) == kSize) {
        edits.push_back({begin, begin + kSize, std::string(kRedacted)});
      }
    }
  }
}

/// The end of the last long run of base64 in `body` that no long gap parts from its start.
size_t key_material_end(std::string_view body) {
  constexpr size_t kShortestRun = 16;
  constexpr size_t kLongestGap = 100;
  const auto is_material = [](char c) {
    return is_alphanumeric(c) || c == '+' || c == '/' || c == '=';
  };
  size_t end = 0;
  for (size_t at = 0; at < body.size() && at <= end + kLongestGap;) {
    const size_t run_end = skip_while(body, at, is_material);
    if (run_end - at >= kShortestRun) end = run_end;
    at = run_end + 1;
  }
  return end;
}

/// Where the body starts, if the "-----BEGIN " at the start of `text` opens a private key; else 0.
size_t key_body_start(std::string_view text) {
  const size_t dashes = text.substr(0, 64).find("-----", kKeyOpening.size());
  return dashes != kNowhere && contains(text.substr(0, dashes), kKeyLabel) ? dashes + 5 : 0;
}

void find_private_keys(std::string_view text, Edits& edits) {
  for (size_t at = find_bytes(text, kKeyOpening); at != kNowhere;
       at = find_bytes(text, kKeyOpening, at + 1)) {
    const std::string_view key = text.substr(at, kLongestToken);
    const size_t body = key_body_start(key);
    const size_t material = body == 0 ? 0 : key_material_end(key.substr(body));
    if (material == 0) continue;
    const size_t closing = key.find("-----END ", body);
    const size_t dashes = closing == kNowhere ? kNowhere : key.find("-----", closing + 5);
    const size_t end = dashes == kNowhere ? body + material : dashes + 5;
    edits.push_back({at, at + end, std::string(kRedacted)});
  }
}

bool may_start_token(std::string_view word) {
  const auto fits = [&](std::string_view prefix) {
    return word.starts_with(prefix) || prefix.starts_with(word);
  };
  const std::string lower = to_lower(word.substr(0, 32));
  return fits(kKeyOpening) ||
         std::any_of(std::begin(kTokenShapes), std::end(kTokenShapes),
                     [&](const TokenShape& shape) { return fits(shape.prefix); }) ||
         std::any_of(std::begin(kCredentialWords), std::end(kCredentialWords),
                     [&](std::string_view name) { return name.starts_with(lower); });
}

size_t unfinished_plain_token(std::string_view text) {
  size_t earliest = text.size();
  const size_t opening = text.rfind(kKeyOpening);
  if (opening != kNowhere) {
    const std::string_view key = text.substr(opening);
    const bool is_key = key_body_start(key) != 0 || !contains(key, "\n");
    const size_t closing = key.find("-----END ");
    if (is_key && (closing == kNowhere || key.find("-----", closing + 5) == kNowhere)) {
      earliest = opening;
    }
  }
  const size_t line = skip_back_while(text, text.size(), [](char c) { return c != '\n'; });
  const std::string lower = to_lower(text.substr(line));
  for (const std::string_view name : kCredentialWords) {
    if (const size_t at = lower.find(name); at != kNowhere)
      earliest = std::min(earliest, line + at);
  }
  for (size_t at = skip_back_while(text, text.size(), is_dotted_key_character); at < earliest;
       ++at) {
    if (starts_word(text, at) && may_start_token(text.substr(at))) return at;
  }
  return earliest;
}

}  // namespace

Edits find_tokens(std::string_view text, const SpelledValues& spelled, bool as_version_1) {
  Edits edits;
  find_private_keys(text, edits);
  find_credentials_after("bearer ", text, spelled, as_version_1, edits);
  if (find_bytes(text, "uthorization") != kNowhere ||
      find_bytes(text, "UTHORIZATION") != kNowhere) {
    find_credentials_after("basic ", text, spelled, as_version_1, edits);
    find_credentials_after("token ", text, spelled, as_version_1, edits);
  }
  find_cloud_secrets(text, edits);
  find_shaped_tokens(text, as_version_1, edits);
  return edits;
}

size_t unfinished_token(std::string_view text) {
  const size_t from = text.size() - std::min(text.size(), kLongestToken);
  std::string_view tail = text.substr(from);
  const size_t escape = unfinished_escape(tail);
  if (byte_at(tail, escape) == '\x1b') tail = tail.substr(0, escape);
  const Rewritten plain = strip_escapes(tail, Strip::kStyles);
  if (plain.shifts.empty()) return from + unfinished_plain_token(tail);
  return from + plain.shifts.old_begin(unfinished_plain_token(plain.text));
}

}  // namespace retake::normalize
