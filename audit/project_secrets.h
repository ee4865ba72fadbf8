#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace retake::audit {

/// The secrets in a project's own files, such as `.env`.
struct ProjectSecrets {
  std::map<std::string, std::string> values;  ///< By name.
  std::multimap<std::string, std::string>
      files;  ///< From a name to each file that holds its value.

  bool belongs_in(const std::string& name, const std::string& path) const;
};

/// By a name without its folder.
bool may_be_secret_file(std::string_view name);

struct NamedSecret {
  std::string name;
  std::string value;
  bool operator==(const NamedSecret&) const = default;
};
/// Reads `NAME=value`, `name: value` and JSON members, line by line, or else a key that is the
/// whole file. A password that is an everyday word counts only together with its name.
std::vector<NamedSecret> secrets_in_text(std::string_view file_name, std::string_view text);

/// Whether a machine has made the value, so that no part of it turns up by chance.
bool looks_random(std::string_view value);

/// Leaves out the values that a sample beside a file has too, such as `.env.example`. No name is
/// one of `taken`.
ProjectSecrets read_project_secrets(const std::vector<std::string>& paths,
                                    const std::vector<std::string>& taken);

}  // namespace retake::audit
