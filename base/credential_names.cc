#include "base/credential_names.h"

#include <algorithm>
#include <bitset>
#include <cctype>
#include <span>

#include "base/text.h"

namespace retake {
namespace {

using NameList = std::span<const std::string_view>;

// These are matched against the end of a name whose words are run together.
constexpr std::string_view kPasswordEndings[] = {
    "password", "passwd",      "passphrase", "passcode", "secret",    "secretstring", "bindpw",
    "rootpw",   "requirepass", "masterauth", "sshpass",  "storepass", "keypass"};
constexpr std::string_view kTokenEndings[] = {
    "token",          "authorization", "jwt",          "apikey",          "accesskey",
    "secretkey",      "privatekey",    "authkey",      "subscriptionkey", "signingkey",
    "encryptionkey",  "masterkey",     "licensekey",   "accountkey",      "sharedkey",
    "sessionkey",     "appkey",        "clientkey",    "applicationkey",  "adminkey",
    "hmackey",        "functionskey",  "amzsignature", "googsignature",   "sharedaccesssignature",
    "clientassertion"};
/// Cursors, the tokens of language models and parsers, and the keys of maps.
constexpr std::string_view kHarmlessEndings[] = {"pagetoken",
                                                 "nexttoken",
                                                 "continuationtoken",
                                                 "paginationtoken",
                                                 "synctoken",
                                                 "prevtoken",
                                                 "startingtoken",
                                                 "idempotencytoken",
                                                 "unexpectedtoken",
                                                 "pertoken",
                                                 "publickey",
                                                 "pubkey",
                                                 "publishablekey",
                                                 "idempotencykey",
                                                 "websocketkey",
                                                 "cachekey",
                                                 "primarykey",
                                                 "foreignkey",
                                                 "sortkey",
                                                 "partitionkey",
                                                 "objectkey",
                                                 "hostkey",
                                                 "gpgkey"};

// These are matched against a whole word.
constexpr std::string_view kPossibleWords[] = {"auth", "credential", "credentials", "creds",
                                               "pass", "pat",        "psk",         "pw",
                                               "pwd",  "bearer",     "cookie",      "sig"};
/// `db_pass` is a password, though `render_pass` is none.
constexpr std::string_view kPasswordOwners[] = {
    "admin", "auth",     "database", "db",    "ftp",  "mail", "mysql", "pg",
    "redis", "postgres", "root",     "login", "smtp", "ssh",  "user",  "default"};
/// They tell the form of a value, and not what it is: `secret_key_base`, `client-key-data`.
constexpr std::string_view kFormWords[] = {"b64", "base",  "base64", "confirmation", "data",
                                           "hex", "plain", "text",   "plaintext",    "value"};
/// A variable that ends in one of these is about a secret, and holds none.
constexpr std::string_view kAboutWords[] = {
    "arn",    "backend", "cmd",    "command", "count",   "dir",      "enabled", "endpoint",
    "env",    "expiry",  "file",   "header",  "helper",  "host",     "id",      "issuer",
    "length", "limit",   "method", "mode",    "name",    "path",     "policy",  "prefix",
    "prompt", "region",  "scope",  "store",   "ttl",     "provider", "type",    "timeout",
    "uri",    "url",     "user",   "var",     "version", "username", "audience"};

constexpr std::string_view kCredentialFiles[] = {
    ".env",         ".envrc",           ".netrc",           "_netrc",
    ".npmrc",       ".pypirc",          ".pgpass",          ".my.cnf",
    ".s3cfg",       ".dev.vars",        ".git-credentials", ".vault-token",
    "credentials",  "credentials.json", "credentials.toml", "secrets.json",
    "secrets.toml", "secrets.yaml",     "secrets.yml",      ".secrets"};
constexpr std::string_view kSampleFileEndings[] = {".example", ".sample", ".template", ".dist",
                                                   ".defaults"};

bool is_listed(std::string_view word, NameList list) {
  return std::find(list.begin(), list.end(), word) != list.end();
}

bool has_listed_ending(std::string_view text, NameList endings) {
  return std::any_of(endings.begin(), endings.end(),
                     [text](std::string_view ending) { return text.ends_with(ending); });
}

/// In lower case, and without the words at the end that tell a value's form or number.
std::vector<std::string> words_of_name(std::string_view name) {
  std::vector<std::string> words;
  unsigned char last = '_';
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0) {
      const bool is_hump = std::isupper(c) != 0 && std::islower(last) != 0;
      if (std::isalnum(last) == 0 || is_hump) words.emplace_back();
      words.back() += static_cast<char>(std::tolower(c));
    }
    last = c;
  }
  while (!words.empty()) {
    std::string& word = words.back();
    if (!is_listed(word, kFormWords)) {
      word.erase(word.find_last_not_of("0123456789") + 1);
      if (!word.empty()) break;
    }
    words.pop_back();
  }
  return words;
}

CredentialKind kind_of_words(const std::vector<std::string>& words) {
  const std::string whole = join(words, "");
  if (words.empty() || has_listed_ending(whole, kHarmlessEndings)) return CredentialKind::kNone;
  if (has_listed_ending(whole, kPasswordEndings)) return CredentialKind::kPassword;
  if (has_listed_ending(whole, kTokenEndings)) return CredentialKind::kToken;
  for (const std::string_view ending : {"pass", "pwd", "pw"}) {
    if (!whole.ends_with(ending)) continue;
    const std::string_view owner = std::string_view(whole).substr(0, whole.size() - ending.size());
    if (has_listed_ending(owner, kPasswordOwners)) return CredentialKind::kPassword;
  }
  const bool is_possible =
      is_listed(words.back(), kPossibleWords) || (words.size() > 1 && words.back() == "key");
  return is_possible ? CredentialKind::kPossible : CredentialKind::kNone;
}

constexpr bool is_name_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

/// The last three letters of a word, at five bits each.
size_t ending_number(std::string_view word) {
  size_t number = 0;
  for (const char c : word.substr(word.size() - std::min<size_t>(word.size(), 3))) {
    number = number << 5 | (c & 31);
  }
  return number;
}

std::bitset<1 << 15> credential_endings() {
  constexpr std::string_view kOthers[] = {"rpw", "bpw", "npw", "tpw"};
  std::bitset<1 << 15> endings;
  for (const NameList list : {NameList(kPasswordEndings), NameList(kTokenEndings),
                              NameList(kPossibleWords), NameList(kFormWords), NameList(kOthers)}) {
    for (const std::string_view word : list) endings.set(ending_number(word));
  }
  return endings;
}

}  // namespace

size_t next_credential_ending(std::string_view text, size_t from) {
  static const std::bitset<1 << 15> endings = credential_endings();
  // No name has fewer than two letters, so every other byte between words can go unread.
  for (size_t at = from; at < text.size(); at += 2) {
    if (!is_name_letter(text[at])) continue;
    size_t end = at + 1;
    while (end < text.size() && is_name_letter(text[end])) ++end;
    size_t begin = end - 1;
    while (begin > 0 && end - begin < 3 && is_name_letter(text[begin - 1])) --begin;
    if (endings[ending_number(text.substr(begin, end - begin))]) return end;
    at = end;
  }
  return std::string_view::npos;
}

CredentialKind credential_kind(std::string_view name) { return kind_of_words(words_of_name(name)); }

bool is_credential_variable(std::string_view name) {
  std::vector<std::string> words = words_of_name(name);
  if (words.empty() || name == "PWD" || is_listed(words.back(), kAboutWords)) return false;
  if (kind_of_words(words) != CredentialKind::kNone || words == std::vector<std::string>{"key"}) {
    return true;
  }
  for (words.pop_back(); !words.empty(); words.pop_back()) {
    if (kind_of_words(words) >= CredentialKind::kToken) return true;
  }
  return false;
}

bool is_credential_file(std::string_view name) {
  if (has_listed_ending(name, kSampleFileEndings)) return false;
  return is_listed(name, kCredentialFiles) || name.starts_with(".env.") || name.ends_with(".env");
}

}  // namespace retake
