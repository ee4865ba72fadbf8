#include "schemas/slips.h"

#include <algorithm>
#include <cstdlib>

#include "base/os/files.h"
#include "base/path.h"
#include "schemas/document/checker.h"
#include "schemas/text_test.h"

namespace retake {
namespace {

void add_command_names(std::string_view lines, std::set<std::string>& names) {
  while (!lines.empty()) {
    const size_t end = std::min(lines.find_first_of("\n;|&({`"), lines.size());
    const std::string_view command = trim(lines.substr(0, end));
    const std::string_view name = command.substr(0, command.find_first_of(" \t<>)"));
    if (!name.empty() && !contains(name, "/")) names.emplace(name);
    lines.remove_prefix(std::min(end + 1, lines.size()));
  }
}

void collect_command_names(const Json& value, std::string_view key, std::set<std::string>& names) {
  if (key == "script" || key == "shell" || key == "setup" || key == "run" || key == "command" ||
      key == "interpreter") {
    add_command_names(value.text(), names);
  }
  for (const Json& item : value.items()) {
    collect_command_names(item, key, names);
    if (key == "command" || key == "interpreter") break;
  }
  if (key == "files" || key == "replay" || key == "environment" || key == "programs") return;
  for (const JsonMember& member : value.members()) {
    collect_command_names(member.value, member.key, names);
  }
}

void report_blank_values(Checker& checker, const Json& map, const std::string& key) {
  for (const JsonMember& member : map.members()) {
    const Json& value = member.value;
    const std::string inner = format("{}.{}", key, member.key);
    // JSON's null, like a written one, has no text but is meant.
    if (value.is_null() && value.text().empty() && member.line > 0 &&
        !trim(checker.first_text()).starts_with('{')) {
      checker.report(
          member, inner,
          "there is no value, so nothing would be checked; quote one that starts with #");
    } else if (member.key == "files" || member.key == "stdout" || member.key == "stderr") {
      report_blank_values(checker, value, inner);
    }
  }
}

class MisspellingSearch {
 public:
  MisspellingSearch(Checker& checker, const Scenario& scenario)
      : checker_(checker), scenario_(scenario), keys_(scenario.document) {}

  void search() {
    check_skip();
    check_stand_ins();
    for (const Json& path : keys_["sandbox"]["hide"].items()) check_hidden_path(path);
    for (const Json& text : keys_["expect"]["absent"].items()) check_absent_text(text);
  }

 private:
  void check_skip() {
    const Json& skip = keys_["skip"];
    if (!skip.is_string() || edit_distance(to_lower(skip.text()), "false") > 1) return;
    checker_.report(skip, "skip", "any text is a reason to skip; did you mean false?");
  }

  /// Under a misspelt name, the host's own program would run in place of the one that was meant,
  /// or the scenario would be skipped everywhere.
  void check_stand_ins() {
    std::vector<std::pair<Json, const char*>> given;
    for (const JsonMember& program : keys_["programs"].members()) {
      Json& name = given.emplace_back(program.key, "programs").first;
      name.line = program.line;
      name.column = program.column;
    }
    for (const Json& shim : keys_["command_shims"].items()) {
      given.emplace_back(shim["name"], "command_shims");
    }
    for (const Json& name : keys_["requires"].items()) given.emplace_back(name, "requires");
    if (given.empty()) return;
    std::set<std::string> others = command_names_of(scenario_);
    std::erase_if(given, [&](const auto& name) { return others.erase(name.first.text()) > 0; });
    for (const auto& [name, key] : given) {
      for (const std::string& command : others) {
        if (!is_misspelling(name.text(), command)) continue;
        checker_.report(name, key,
                        format("the scenario runs \"{}\", and not \"{}\"; correct one of the two",
                               command, name.text()));
      }
    }
  }

  std::string hidden_path(const Json& written) const {
    const char* home = std::getenv("HOME");
    const std::string path = checker_.path_from(written);
    return clean_path(path.starts_with("~/") && home != nullptr ? home + path.substr(1) : path);
  }

  /// A path that is missing hides nothing, which is fine unless its neighbour was meant.
  void check_hidden_path(const Json& written) {
    constexpr size_t kShortestName = 5;  // .env and .venv are both common.
    std::string missing = hidden_path(written);
    if (!missing.starts_with('/') || path_exists(missing)) return;
    while (!path_exists(parent_path(missing))) missing = parent_path(missing);
    if (base_name(missing).size() < kShortestName) return;
    const auto& all = keys_["sandbox"]["hide"].items();
    for (const auto& name :
         list_folder(parent_path(missing)).value_or(std::vector<std::string>())) {
      const std::string meant = join_path(parent_path(missing), name);
      const auto is_meant = [&](const Json& other) { return is_within(hidden_path(other), meant); };
      if (!is_misspelling(base_name(missing), name) ||
          std::any_of(all.begin(), all.end(), is_meant))
        continue;
      checker_.report(
          written, "sandbox.hide",
          format("{} does not exist, and {} would be readable; correct the path, or list both",
                 missing, meant));
    }
  }

  /// An unknown `{{...}}` stays as it is written, and no output holds that.
  void check_absent_text(const Json& text) {
    std::vector<std::string> known = {"workspace",   "home",     "scenario_dir",
                                      "project_dir", "http_url", "websocket_url"};
    for (const auto& [name, value] : scenario_.environment) known.push_back("env." + name);
    for (const std::string& name : scenario_.inherit_environment) known.push_back("env." + name);
    const std::string written = replace_all(text.text(), "{{{{", "");
    for (size_t at = 0; (at = written.find("{{", at)) != std::string::npos; at += 2) {
      const std::string name = written.substr(at + 2, written.find("}}", at) - at - 2);
      if (std::find(known.begin(), known.end(), name) != known.end()) continue;
      for (const std::string& meant : known) {
        if (edit_distance(to_lower(name), to_lower(meant)) > 1) continue;
        checker_.report(
            text, "expect.absent",
            format("{{{{{}}}}} is not filled in; did you mean {{{{{}}}}}?", name, meant));
      }
    }
  }

  Checker& checker_;
  const Scenario& scenario_;
  const Json& keys_;
};

}  // namespace

bool is_misspelling(std::string_view a, std::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  if (a == b || a.size() < 3 || b.size() > a.size() + 1) return false;
  if (equals_ignoring_case(a, b)) return true;
  if (edit_distance(a, b) != 1) return false;
  if (a.size() == b.size()) return std::is_permutation(a.begin(), a.end(), b.begin());
  return a.front() == b.front() && a.back() == b.back();
}

std::set<std::string> command_names_of(const Scenario& scenario) {
  std::set<std::string> names;
  if (!scenario.command.empty()) names.insert(scenario.command[0]);
  if (text_format_of(scenario.origin.path))
    add_command_names(scenario.document["stdin"].text(), names);
  for (const JsonMember& member : scenario.document.members()) {
    if (member.key != "command") collect_command_names(member.value, member.key, names);
  }
  return names;
}

void report_empty_expectations(Checker& checker, const Json& document) {
  report_blank_values(checker, document["expect"], "expect");
  const std::vector<Json>& steps = document["steps"].items();
  for (size_t i = 0; i < steps.size(); ++i) {
    report_blank_values(checker, steps[i]["expect"], format("steps[{}].expect", i));
  }
}

void report_misspellings(Checker& checker, const Scenario& scenario) {
  MisspellingSearch(checker, scenario).search();
}

}  // namespace retake
