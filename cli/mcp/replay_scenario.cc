#include "cli/mcp/replay_scenario.h"

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "schemas/document/checker.h"

namespace retake::cli::mcp {
namespace {

struct NamedSecret {
  std::string name;
  std::string value;
};

/// In one pass, so that no secret is found in the reference that stands for another.
std::string with_references(std::string_view text, const std::vector<NamedSecret>& secrets) {
  std::string out;
  while (!text.empty()) {
    const auto found = std::find_if(secrets.begin(), secrets.end(), [&](const NamedSecret& secret) {
      return !secret.value.empty() && text.starts_with(secret.value);
    });
    out += found != secrets.end() ? "{{env." + found->name + "}}" : std::string(1, text[0]);
    text.remove_prefix(found != secrets.end() ? found->value.size() : 1);
  }
  return out;
}

void put_references(Json& value, const std::vector<NamedSecret>& secrets) {
  if (value.is_string()) value = with_references(value.text(), secrets);
  for (Json& item : value.items()) put_references(item, secrets);
  for (JsonMember& member : value.members()) put_references(member.value, secrets);
}

void add_name(Json& scenario, std::string_view key, const std::string& name) {
  std::vector<std::string> names = texts_of(scenario[key]);
  if (std::count(names.begin(), names.end(), name) == 0) names.push_back(name);
  scenario.set(key, names);
}

std::vector<NamedSecret> take_declared_secrets(Json& scenario) {
  std::vector<NamedSecret> secrets;
  for (const std::string& name : texts_of(scenario["secret_aliases"])) {
    const Json* given = scenario["environment"].find(name);
    const char* inherited = std::getenv(name.c_str());
    secrets.push_back({name, given != nullptr       ? given->text()
                             : inherited != nullptr ? inherited
                                                    : ""});
    if (given != nullptr) scenario.find("environment")->erase(name);
  }
  if (scenario["environment"].members().empty()) scenario.erase("environment");
  return secrets;
}

void add_sensitive_texts(const Json& scenario, std::vector<NamedSecret>& secrets) {
  for (const Json& step : scenario["steps"].items()) {
    if (!step["sensitive"].is_true()) continue;
    for (const char* verb : {"type", "paste"}) {
      for (const std::string& line : split_lines(replace_all(step[verb].text(), "\r", "\n"))) {
        const auto is_same = [&](const NamedSecret& known) { return known.value == line; };
        if (line.empty() || (line.starts_with("{{env.") && line.ends_with("}}")) ||
            std::any_of(secrets.begin(), secrets.end(), is_same)) {
          continue;
        }
        secrets.push_back({format("SENSITIVE_{}", secrets.size() + 1), line});
      }
    }
  }
}

}  // namespace

Json without_secrets(Json scenario, std::map<std::string, std::string>* values) {
  std::vector<NamedSecret> secrets = take_declared_secrets(scenario);
  add_sensitive_texts(scenario, secrets);
  std::vector<NamedSecret> longest_first = secrets;
  std::stable_sort(longest_first.begin(), longest_first.end(),
                   [](const auto& a, const auto& b) { return a.value.size() > b.value.size(); });
  std::vector<NamedSecret> distinctive = longest_first;
  // A shorter one would be found in ordinary words, and the replay would no longer run.
  std::erase_if(distinctive, [](const NamedSecret& secret) { return secret.value.size() < 4; });
  for (JsonMember& member : scenario.members()) {
    if (member.key == "steps") {
      for (Json& step : member.value.items()) {
        put_references(step, step["sensitive"].is_true() ? longest_first : distinctive);
      }
    } else if (member.key != "secret_aliases" && member.key != "inherit_environment") {
      put_references(member.value, distinctive);
    }
  }
  for (const NamedSecret& secret : secrets) {
    if (values != nullptr) (*values)[secret.name] = secret.value;
    add_name(scenario, "inherit_environment", secret.name);
    add_name(scenario, "secret_aliases", secret.name);
  }
  return scenario;
}

}  // namespace retake::cli::mcp
