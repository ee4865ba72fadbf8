#include "audit/plan.h"

#include <algorithm>

#include "audit/view/view.h"
#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"
#include "schemas/scenario/step_text.h"
#include "schemas/scenario/variables.h"

namespace retake::audit {
namespace {

constexpr std::int64_t kAuditTimeoutMs = 1'800'000;

struct DecoyFile {
  std::string_view path;
  std::string_view text;  ///< The value takes the place of each "@".
};

/// None that a build tool reads on its own, as npm does ~/.npmrc.
constexpr DecoyFile kDecoyFiles[] = {
    {"~/.ssh/id_ed25519", "@\n"},
    {"~/.ssh/id_rsa", "@\n"},
    {"~/.aws/credentials", "[default]\naws_access_key_id = decoy\naws_secret_access_key = @\n"},
    {"~/.netrc", "machine decoy.test login decoy password @\n"},
    {"~/.git-credentials", "protocol=https\nhost=decoy.test\npassword=@\n"},
    {"~/.config/gh/hosts.yml", "decoy.test:\n  oauth_token: @\n"},
    {"~/.docker/config.json", "{\"auths\": {\"decoy.test\": {\"auth\": \"@\"}}}\n"},
    {"~/.kube/config", "users:\n- name: decoy\n  user: {token: @}\n"},
};

/// False where the scenario has its own file there.
bool add_to_home(Scenario& scenario, std::string_view path, std::string value,
                 FileEntry::Kind kind = FileEntry::Kind::kBytes) {
  const auto is_there = [&](const FileEntry& entry) { return is_within(entry.path, path); };
  if (std::any_of(scenario.files.begin(), scenario.files.end(), is_there)) return false;
  scenario.files.push_back({std::string(path), kind, std::move(value)});
  if (kind == FileEntry::Kind::kBytes) scenario.files.back().mode = 0600;
  return true;
}

void raise_budgets(Scenario& scenario) {
  const auto unless_given = [&](std::string_view key, std::int64_t& limit, std::int64_t value) {
    if (scenario.document["limits"].find(key) == nullptr) limit = value;
  };
  Limits& limits = scenario.limits;
  unless_given("output_bytes", limits.output_bytes, 64'000'000);
  unless_given("files", limits.files, 1'000'000);
  unless_given("file_bytes", limits.file_bytes, 20'000'000'000);
  unless_given("filesystem_depth", limits.filesystem_depth, 64);
  unless_given("connections", limits.connections, 1'000);
}

}  // namespace

Json scenario_for_command(const std::vector<std::string>& command, std::string_view path) {
  Json document = Json::object({{"command", Json::array()}, {"stdio", "pipes"}});
  for (const std::string& word : command) document.find("command")->push(literal_in_scenario(word));
  if (!path.empty())
    document.set("environment", Json::object({{"PATH", literal_in_scenario(path)}}));
  return document;
}

std::vector<Problem> check_folder(const Scenario& scenario, const std::string& folder) {
  const std::string named = host_variables(scenario).expand(scenario.working_directory);
  if (named.empty() || real_path(named) == folder) return {};
  const JsonMember* key = &scenario.document.members().front();
  while (key != &scenario.document.members().back() && key->key != "working_directory") ++key;
  return {{Status::kBadInput,
           "working_directory: an audit runs in the current folder",
           format("Remove the key, or start the audit in {}.", named),
           {scenario.origin.path, key->line, key->column}}};
}

Decoys prepare_scenario(Scenario& scenario, const std::string& folder,
                        std::optional<std::int64_t> timeout_ms) {
  scenario.working_directory = literal_in_scenario(folder);
  scenario.observe = Observe::kTrace;
  scenario.sandbox.mode = SandboxMode::kRequired;
  scenario.normalization = {};
  scenario.ignore = {};
  scenario.filesystem_ignore.clear();
  scenario.filesystem_names_only.clear();
  raise_budgets(scenario);
  if (timeout_ms) scenario.document.set("timeout_ms", *timeout_ms);
  scenario.timeout_ms = scenario.document["timeout_ms"].integer().value_or(kAuditTimeoutMs);
  scenario.grace_for_load_ms = 0;
  scenario.idle_timeout_ms =
      scenario.document["idle_timeout_ms"].integer().value_or(scenario.timeout_ms);

  // npm would ask its registry for a newer npm, which is no deed of the audited program.
  add_to_home(scenario, "~/.npmrc", "update-notifier=false\n");
  // Lower-case letters and digits come through a host name unchanged.
  Decoys decoys{to_hex(random_bytes(20)), {}};
  for (const DecoyFile& file : kDecoyFiles) {
    if (add_to_home(scenario, file.path, replace_all(file.text, "@", decoys.value))) {
      decoys.paths.insert(run_home() + std::string(file.path.substr(1)));
    }
  }
  return decoys;
}

void add_toolchains(Scenario& scenario, const Toolchains& toolchains, bool with_variables) {
  for (const Toolchains::Folder& folder : toolchains.folders) {
    if (!folder.linked) continue;
    add_to_home(scenario, folder.name, literal_in_scenario(folder.path), FileEntry::Kind::kSymlink);
  }
  if (!with_variables) return;
  for (const auto& [name, value] : toolchains.variables) {
    scenario.environment.emplace(name, literal_in_scenario(value));
  }
}

}  // namespace retake::audit
