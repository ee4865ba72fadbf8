#include "normalize/finders/logins.h"

#include <algorithm>

#include "base/text.h"
#include "normalize/characters.h"
#include "normalize/finders/credential_values.h"
#include "normalize/finders/randomness.h"
#include "normalize/placeholders.h"
#include "schemas/secret_marks.h"

namespace retake::normalize {
namespace {

constexpr size_t kLongestLogin = 512;

std::string_view login_word_at(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at, kLongestLogin);
  return rest.substr(0, skip_while(rest, 0, [](char c) {
                       return (c > ' ' || c < 0) && c != '"' && c != '\'' && c != '`';
                     }));
}

/// Manuals write `user:password@host`.
bool is_login_password(std::string_view user, std::string_view password) {
  const std::string lower = to_lower(password);
  const bool is_example = to_lower(user).starts_with("user") &&
                          (lower == "password" || lower == "pwd" || lower == "secret");
  const bool is_bracketed = user.ends_with('[') || password.ends_with(']');
  if (is_example || (is_bracketed && !looks_random(password))) return false;
  return password == "PASSWORD" || !is_stand_in_for_value(password);
}

/// What follows the colon in `host:8080/a@b` is no password.
bool starts_with_port(std::string_view text) {
  const std::string_view first = text.substr(0, text.find_first_of("/?#,"));
  if (first.size() == text.size()) return false;
  return skip_while(first, 0, is_digit) == first.size() || placeholder_size(first) > 0 ||
         first == "port" || first == "PORT" || is_stand_in_for_value(first);
}

/// `rest` follows the "://" at `start`.
void find_in_url(std::string_view rest, size_t start, Edits& edits) {
  rest = rest.substr(0, rest.find("://"));
  const size_t user_end = rest.find_first_of(":@/?#");
  const size_t first_at = rest.find('@');
  if (first_at == kNowhere || rest.starts_with('[')) return;
  const std::string_view user = rest.substr(0, user_end);
  if (rest[user_end] != ':' && rest[user_end] != '@') return;
  // People leave `@` and `/` in a password unescaped.
  const size_t host = rest.rfind('@', rest.find_first_of("/?,", first_at));
  if (rest[user_end] == ':') {
    const std::string_view password = rest.substr(user_end + 1, host - user_end - 1);
    if (starts_with_port(password)) return;
    if (is_login_password(user, password)) {
      edits.push_back({start + user_end + 1, start + host, std::string(kRedacted)});
    }
  }
  if (has_random_run(user, 20)) edits.push_back({start, start + user_end, std::string(kRedacted)});
}

void find_after_user_flag(std::string_view text, std::string_view flag, Edits& edits) {
  for (size_t at = find_bytes(text, flag); at != kNowhere; at = find_bytes(text, flag, at + 1)) {
    if (byte_at(text, at - 1) != ' ') continue;
    size_t start = at + flag.size();
    if (byte_at(text, start) == '"' || byte_at(text, start) == '\'') ++start;
    const std::string_view word = login_word_at(text, start);
    const size_t colon = word.find(':');
    if (colon == kNowhere) continue;
    // The same flag takes `user:group`, `1000:1000` and `host:/path`.
    const std::string_view password = word.substr(colon + 1);
    if (std::any_of(password.begin(), password.end(), is_letter) && !password.starts_with('/') &&
        is_secret_value("password", CredentialKind::kPassword, password, Binding::kLoose)) {
      edits.push_back({start + colon + 1, start + word.size(), std::string(kRedacted)});
    }
  }
}

/// `user:PASSWORD@tcp(host)`, as Go's driver has it, and `mysql -pPASSWORD`.
void find_for_mysql(std::string_view text, Edits& edits) {
  const auto add = [&](size_t start, std::string_view password) {
    if (!is_secret_value("password", CredentialKind::kPassword, password, Binding::kBare)) return;
    edits.push_back({start, start + password.size(), std::string(kRedacted)});
  };
  for (size_t at = 0; (at = find_bytes(text, "@tcp(", at)) != kNowhere; ++at) {
    const size_t from = at - std::min(at, kLongestLogin);
    const size_t colon = text.substr(from, at - from).find_last_of(": \n");
    if (colon == kNowhere || text[from + colon] != ':') continue;
    add(from + colon + 1, text.substr(from + colon + 1, at - from - colon - 1));
  }
  for (size_t at = 0; (at = find_bytes(text, "mysql", at)) != kNowhere; ++at) {
    const std::string_view rest = text.substr(at, kLongestLogin);
    const size_t flag = rest.substr(0, rest.find('\n')).find(" -p");
    if (flag == kNowhere) continue;
    const std::string_view password = login_word_at(text, at + flag + 3);
    if (password.size() >= 7) {
      add(at + flag + 3, password);
    }
  }
}

void find_in_sql(std::string_view text, Edits& edits) {
  constexpr std::string_view kWords = "IDENTIFIED BY '";
  for (size_t at = find_bytes(text, kWords); at != kNowhere;
       at = find_bytes(text, kWords, at + 1)) {
    const size_t start = at + kWords.size();
    const std::string_view password = login_word_at(text, start);
    if (is_secret_value("password", CredentialKind::kPassword, password, Binding::kQuoted)) {
      edits.push_back({start, start + password.size(), std::string(kRedacted)});
    }
  }
}

}  // namespace

Edits find_login_passwords(std::string_view text) {
  Edits edits;
  if (text.find('@') != kNowhere) {
    // JSON may escape each slash.
    for (const std::string_view mark : {"://", ":\\/\\/"}) {
      for (size_t at = 0; (at = find_bytes(text, mark, at)) != kNowhere;) {
        at += mark.size();
        find_in_url(login_word_at(text, at), at, edits);
      }
    }
  }
  for (const std::string_view flag : {"-u ", "--user "}) find_after_user_flag(text, flag, edits);
  find_for_mysql(text, edits);
  find_in_sql(text, edits);
  return edits;
}

size_t unfinished_url_password(std::string_view text) {
  const size_t from = text.size() - std::min(text.size(), kLongestLogin);
  const size_t mark = text.substr(from).rfind("://");
  if (mark == kNowhere) return text.size();
  const size_t start = from + mark + 3;
  const std::string_view rest = login_word_at(text, start);
  const size_t colon = rest.find_first_of(":/@[");
  if (start + rest.size() < text.size() || colon == kNowhere || rest[colon] != ':') {
    return text.size();
  }
  const std::string_view after = rest.substr(colon + 1);
  const bool is_port = skip_while(after, 0, is_digit) == after.size() || starts_with_port(after);
  return is_port || contains(after, "@") ? text.size() : start + colon + 1;
}

}  // namespace retake::normalize
