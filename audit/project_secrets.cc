#include "audit/project_secrets.h"

#include <algorithm>
#include <cctype>

#include "audit/plain_file.h"
#include "base/credential_names.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "base/utf8.h"

namespace retake::audit {
namespace {

constexpr size_t kLargestSecretFile = 1 << 20;
/// Each is looked for in all that a run writes.
constexpr size_t kMostProjectSecrets = 500;

size_t count_matching(std::string_view text, int (*test)(int)) {
  return std::count_if(text.begin(), text.end(), [&](unsigned char c) { return test(c) != 0; });
}

/// "postgres" or "8080" would be found in all that a program prints.
bool is_distinctive(std::string_view value) {
  const size_t letters = count_matching(value, std::isalpha);
  const size_t digits = count_matching(value, std::isdigit);
  if (letters == value.size() || digits == value.size()) return value.size() >= 12;
  return value.size() >= (digits > 0 ? 7 : 8);
}

std::string secret_name_from(std::string_view text) {
  std::string name;
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0) name += static_cast<char>(std::toupper(c));
    if (std::isalnum(c) == 0 && !name.empty() && name.back() != '_') name += '_';
  }
  return name.empty() ? "SECRET" : name;
}

/// Without its quotes, or the comment after it.
std::string_view bare_value(std::string_view text) {
  text = trim(text);
  if (text.starts_with('"') || text.starts_with('\''))
    return text.substr(1, text.find(text[0], 1) - 1);
  return trim(text.substr(0, text.find(" #")));
}

std::string_view password_in_url(std::string_view text) {
  const size_t start = text.find("://");
  const size_t at = text.rfind('@');
  if (start == std::string_view::npos || at == std::string_view::npos || at < start) return "";
  const std::string_view user = text.substr(start + 3, at - start - 3);
  return user.substr(contains(user, ":")  ? user.find(':') + 1
                     : looks_random(user) ? 0
                                          : user.size());
}

/// Its value looks random, and is there to be shown.
bool names_an_identifier(std::string_view name) {
  constexpr std::string_view kEndings[] = {"id",     "sha",     "rev",  "ref",   "commit",
                                           "digest", "version", "name", "bucket"};
  const std::string lower = to_lower(name);
  return std::any_of(std::begin(kEndings), std::end(kEndings),
                     [&](std::string_view ending) { return lower.ends_with(ending); });
}

/// `whole` is the text that holds both the name and the value.
void add_if_secret(std::string_view name, std::string_view value, std::string_view whole,
                   std::vector<NamedSecret>& found) {
  const bool is_reference =
      value.starts_with('$') || value.starts_with('<') || value.starts_with('/');
  if (value.empty() || is_reference) return;
  const bool is_public =
      contains(to_lower(name), "public") || contains(to_lower(name), "publishable");
  if (const std::string_view password = password_in_url(value); !password.empty()) {
    found.push_back(
        {secret_name_from(name), std::string(is_distinctive(password) ? password : value)});
  } else if (is_credential_variable(name) || is_credential_name(name)) {
    const std::string_view secret = is_distinctive(value) ? value : trim(whole);
    if (!is_public && !secret.empty())
      found.push_back({secret_name_from(name), std::string(secret)});
  } else if (looks_random(value) && !is_public && !names_an_identifier(name)) {
    found.push_back({secret_name_from(name), std::string(value)});
  }
}

void add_json_secrets(const Json& json, std::string_view name, std::vector<NamedSecret>& found) {
  if (json.is_string()) add_if_secret(name, json.text(), "", found);
  for (const Json& item : json.items()) add_json_secrets(item, name, found);
  for (const JsonMember& member : json.members()) add_json_secrets(member.value, member.key, found);
}

void add_line_secrets(std::string_view file_name, std::string_view line,
                      std::vector<NamedSecret>& found) {
  line = trim(line);
  if (line.starts_with('#') || line.starts_with(';')) return;
  if (line.starts_with("export ")) line = trim(line.substr(7));
  if (file_name == ".pgpass")
    return add_if_secret("password", line.substr(line.rfind(':') + 1), line, found);
  if (const size_t word = line.find("password ");
      word != std::string_view::npos && file_name.ends_with("netrc")) {
    return add_if_secret("password", split(trim(line.substr(word + 9)), ' ')[0], line, found);
  }
  // npm has "//HOST/:_authToken=VALUE".
  if (line.starts_with("//") && contains(line, ":_")) line.remove_prefix(line.find(":_") + 1);
  const size_t end = line.find_first_of("=:");
  if (end == std::string_view::npos) return;
  const bool is_url = line.substr(end).starts_with("://");
  add_if_secret(is_url ? file_name : bare_value(line.substr(0, end)),
                is_url ? line : bare_value(line.substr(end + 1)), line, found);
}

std::string read_secret_file(const std::string& path) {
  return decode_saved_text(read_if_plain(real_path(path).value_or(path), kLargestSecretFile))
      .value_or("");
}

}  // namespace

bool ProjectSecrets::belongs_in(const std::string& name, const std::string& path) const {
  const auto [begin, end] = files.equal_range(name);
  return std::any_of(begin, end, [&](const auto& file) { return file.second == path; });
}

bool may_be_secret_file(std::string_view name) {
  return is_credential_file(name) || name.ends_with(".pem") || name.ends_with(".key");
}

bool looks_random(std::string_view value) {
  const size_t digits = count_matching(value, std::isdigit);
  const size_t letters = count_matching(value, std::isalpha);
  return value.size() >= 20 && digits >= 3 && letters >= 3 &&
         (digits + letters) * 10 >= value.size() * 9 &&
         value.find_first_of(" .:") == std::string_view::npos;
}

std::vector<NamedSecret> secrets_in_text(std::string_view file_name, std::string_view text) {
  std::vector<NamedSecret> found;
  text = trim(text);
  if (const auto json = text.starts_with('{') ? parse_json(text) : fail(Error{})) {
    add_json_secrets(*json, "", found);
    return found;
  }
  // A certificate is public. The lines of a private key are found one by one too.
  std::string rest;
  for (size_t begin = 0; (begin = text.find("-----BEGIN ")) != std::string_view::npos;) {
    const size_t label_end = text.find("-----", begin + 5);
    if (label_end == std::string_view::npos) break;
    const size_t body = label_end + 5;
    const size_t end = std::min(text.find("-----END ", body), text.size());
    if (contains(text.substr(begin, body - begin), "PRIVATE KEY")) {
      const std::string key =
          replace_all(replace_all(text.substr(body, end - body), "\r", ""), "\\n", "\n");
      found.push_back({secret_name_from(file_name), std::string(trim(key))});
    }
    rest += text.substr(0, begin);
    text.remove_prefix(end);
  }
  rest += text;
  const std::string unpadded = rest.substr(0, rest.find_last_not_of('=') + 1);
  if (looks_random(unpadded) && unpadded.find_first_of("=\n") == std::string::npos) {
    found.push_back({secret_name_from(file_name), rest});
  } else if (is_credential_file(file_name)) {
    for (const std::string_view line : split(rest, '\n')) add_line_secrets(file_name, line, found);
  }
  return found;
}

ProjectSecrets read_project_secrets(const std::vector<std::string>& paths,
                                    const std::vector<std::string>& taken) {
  ProjectSecrets secrets;
  std::map<std::string, std::string> names;
  for (const std::string& path : paths) {
    std::string samples;
    for (const char* ending : {".example", ".sample", ".template", ".dist"}) {
      samples += read_secret_file(path + ending);
      samples += read_secret_file(join_path(parent_path(path), ".env") + ending);
    }
    for (const NamedSecret& secret : secrets_in_text(base_name(path), read_secret_file(path))) {
      if (contains(samples, secret.value) || names.size() == kMostProjectSecrets) continue;
      const auto [known, is_new] = names.emplace(secret.value, secret.name);
      const auto is_taken = [&](const std::string& name) {
        return secrets.values.contains(name) || std::count(taken.begin(), taken.end(), name) > 0;
      };
      for (int n = 2; is_new && is_taken(known->second); ++n)
        known->second = format("{}_{}", secret.name, n);
      secrets.values[known->second] = secret.value;
      secrets.files.emplace(known->second, real_path(path).value_or(path));
    }
  }
  return secrets;
}

}  // namespace retake::audit
