#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "schemas/common.h"
#include "schemas/machine_settings.h"
#include "schemas/replay_script.h"
#include "schemas/steps.h"

// A scenario as it was read: defaults and its case are merged, and relative paths are absolute,
// except for those that start with `{{` or `~` and for `filesystem_roots`. `{{...}}` values are
// still as written, because only a run knows them.

namespace retake {

struct FileEntry {
  enum class Kind { kText, kBytes, kFrom, kSymlink };
  std::string path;  ///< Relative to the workspace, or "~/..." for HOME.
  Kind kind = Kind::kText;
  std::string value;  ///< The text, the decoded bytes, the source path or the link's target.
  std::optional<unsigned> mode;
  SourceLocation place;
};

struct Limits {
  std::int64_t output_bytes = 64'000'000;
  std::int64_t protocol_body_bytes = 1'000'000;
  std::int64_t frames = 10'000;
  std::int64_t files = 200'000;
  std::int64_t protocol_events = 10'000;
  std::int64_t file_bytes = 2'000'000'000;
  std::int64_t processes = 1'000;
  std::int64_t connections = 100;
  std::int64_t filesystem_depth = 64;
};

struct Service {
  struct Ready {
    enum class Kind { kQuiet, kPort, kHttp, kOutput, kCommand };
    Kind kind = Kind::kQuiet;
    int port = 0;
    std::string text;  ///< The URL, or the text to be printed.
    std::vector<std::string> command;
  };
  struct Health {
    std::vector<std::string> command;
    std::int64_t interval_ms = 1000;
    std::int64_t timeout_ms = 1000;
  };
  std::string name;
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;
  Ready ready;
  std::optional<Health> health;
  std::int64_t max_retries = 0;
  std::int64_t backoff_ms = 100;
  SourceLocation place;
};

struct SandboxSettings {
  enum class Seccomp { kStrict, kModerate, kPermissive };
  SandboxMode mode = SandboxMode::kPreferred;
  std::optional<std::vector<std::string>> read;  ///< Absent: the whole host is visible.
  std::vector<std::string> write;
  std::vector<std::string> hide;
  Seccomp seccomp = Seccomp::kModerate;
  std::string image;
};

/// The top-level `expect`.
struct Expectations : Checks {
  std::optional<ExitReason> reason;
  bool unscripted = false;
  bool baseline = true;
};

struct Scenario {
  /// Where it came from. All paths are absolute, but for `path`.
  struct Origin {
    std::string path;  ///< As the user named it, for messages.
    std::string folder;
    std::string project_folder;  ///< That of the nearest retake.yaml, else `folder`.
    std::string baseline_path;
    std::string case_name;
    std::string sha256;
  };
  Origin origin;

  std::string name;
  std::string description;
  std::vector<std::string> tags;
  std::optional<std::string> skip;
  std::vector<std::string> required_programs;  ///< `requires`
  bool approved = false;
  bool unknown_registry_approved = false;

  /// The target is one of `command` (also from `executable` and `arguments`), `script` and `shell`.
  /// There is none where the steps start all that runs.
  std::vector<std::string> command;
  std::optional<std::string> script;
  std::vector<std::string> script_arguments;
  std::vector<ShellLine> shell;
  std::vector<std::string> interpreter = {"/bin/sh"};
  SourceLocation target_place;
  std::map<std::string, std::string> programs;

  std::string working_directory;  ///< Empty: a fresh workspace.
  std::vector<FileEntry> files;
  std::vector<ShellLine> setup;
  std::map<std::string, std::string> environment;
  std::vector<std::string> inherit_environment;
  std::vector<std::string> secret_aliases;

  Stdio stdio = Stdio::kTerminal;
  std::optional<InputSource> input;  ///< The key `stdin`.
  TerminalSettings terminal;
  std::vector<Step> events;                ///< Each has `at_ms`.
  std::optional<std::vector<Step>> steps;  ///< Present, even if empty: stop when they run out.

  std::int64_t timeout_ms = 30'000;
  /// How much waiting for a CPU does not count. None where `timeout_ms` is given.
  std::int64_t grace_for_load_ms = 270'000;
  std::int64_t idle_timeout_ms = 30'000;
  std::int64_t settle_ms = 100;
  Limits limits;

  std::vector<std::string> filesystem_roots;
  std::vector<std::string> filesystem_ignore;
  std::vector<std::string> filesystem_names_only;
  Normalization normalization;

  ReplayScript replay;
  std::vector<CommandShim> command_shims;
  std::vector<Service> services;

  Observe observe = Observe::kEffects;
  std::optional<std::int64_t> clock;  ///< Nanoseconds since 1970.
  std::optional<std::int64_t> random_seed;
  /// Set it with `set_schedule`.
  std::optional<std::int64_t> schedule;
  bool host_network = false;  ///< `network_access: host`
  MachineSettings machine;
  SandboxSettings sandbox;
  Resources resources;

  Expectations expect;
  Ignored ignore;  ///< `compare.ignore`

  /// The merged document that all of the above was read from.
  Json document;
  DocumentSources sources;

  bool has_target() const { return !command.empty() || script || !shell.empty(); }
  /// A schedule brings a clock and a seed, where the scenario has none.
  void set_schedule(std::int64_t number) {
    constexpr std::int64_t kStartOf2020 = 1'577'836'800'000'000'000;
    schedule = number;
    clock = clock.value_or(kStartOf2020);
    random_seed = random_seed.value_or(1);
  }
};

}  // namespace retake
