// Every key of a scenario, with its bounds, its default and its line in the manual.
#include "schemas/scenario/program_shapes.h"
#include "schemas/scenario/replay_table.h"
#include "schemas/scenario/shared_keys.h"
#include "schemas/scenario/verbs.h"
#include "schemas/tables.h"

namespace retake {
namespace shape::scenario {

constexpr Field kLineFields[] = {
    {"run", kPath, "The shell line.", "", true},
    {"stdin", kInput, "Its input."},
};
constexpr Shape kLineKeys = object(kLineFields);
constexpr Shape kLine = either(kPath, kLineKeys);

constexpr Field kFileFields[] = {
    {"text", kText, "The content. A file has one of this and the next three."},
    {"base64", kBase64, "Binary content."},
    {"from", kPath, "A file or folder to copy."},
    {"symlink", kPath, "The target of a link."},
    {"mode", text(mode_rule), "Permission bits, always read as octal: `755`, `\"0644\"`."},
};
constexpr Shape kFileKeys = object(kFileFields).with_one_of("text base64 from symlink", 0);
constexpr Shape kFile = either(kText, kFileKeys);

constexpr Field kEventFields[] = {
    {"at_ms", kRunTime, "From the target's start. Events are listed in order.", "", true},
    {"type", choice("input resize signal"), "What happens.", "", true},
    {"data", kText, "For `input`: the bytes to send."},
    kSensitive,
    {"columns", kCells, "For `resize`."},
    {"rows", kCells, "For `resize`."},
    {"signal", kSignal, "For `signal`: a name or a number. It goes to the root process."},
};
constexpr Shape kEvent = object(kEventFields).named("event");

constexpr Field kLimitFields[] = {
    {"output_bytes", integer(1, std::int64_t{256} << 20), "Of all output.", "64000000"},
    {"frames", integer(1, 1'000'000), "Timed pieces of output in the evidence.", "10000"},
    {"files", integer(1, 1'000'000), "Entries in one snapshot.", "200000"},
    {"file_bytes", integer(1, std::int64_t{100} << 30), "All that one snapshot hashes.",
     "2000000000"},
    {"filesystem_depth", integer(1, 64), "Levels of folders.", "64"},
    {"processes", integer(1, 10'000), "Processes that are recorded.", "1000"},
    {"protocol_events", integer(1, 100'000), "Requests, responses and messages.", "10000"},
    {"protocol_body_bytes", integer(1, 10'000'000), "Of one body or message.", "1000000"},
    {"connections", integer(1, 1000), "To the replay server.", "100"},
};

constexpr Field kSandboxFields[] = {
    {"mode", choice("off preferred required"),
     "`required` refuses to run without the full sandbox.", "\"preferred\""},
    {"read", kPaths, "Narrows what is visible to these paths."},
    {"write", kPaths, "More paths that can be written."},
    {"hide", kPaths, "Paths that are out of reach."},
    {"seccomp", choice("strict moderate permissive"), "The filter on system calls.",
     "\"moderate\""},
    {"image", kPath, "An OCI image to run in."},
};

constexpr Shape kOfHost = choice("host");
constexpr Shape kCpuCount = integer(1, 1024);
constexpr Shape kMemorySize = integer(16, 1 << 24);
constexpr Field kMachineFields[] = {
    {"user", text(user_name_rule), "The user's name. `root` has uid 0, and any other 1000.",
     "\"user\""},
    {"cpus", either(kCpuCount, kOfHost), "How many CPUs it sees.", "2"},
    {"memory_mb", either(kMemorySize, kOfHost), "How much memory it sees.", "4096"},
    {"hostname", text(host_name_rule), "The host's name.", "\"localhost\""},
};
constexpr Shape kMachineKeys = object(kMachineFields);

constexpr Field kResourceFields[] = {
    {"memory_mb", integer(1, 1 << 30), "Memory."},
    {"cpu_seconds", integer(1, 1'000'000), "CPU time."},
    {"cpu_percent", integer(1, 100'000), "Share of the CPU, where 100 is one core."},
    {"open_files", integer(1, 1 << 30), "Descriptors of each process."},
    {"processes", integer(1, 1 << 22), "Processes at one time."},
    {"tmp_mb", integer(1, 1 << 30), "The size of /tmp."},
};

constexpr Field kRunCheckFields[] = {
    {"reason", choice(kExitReasonWords),
     "How the run ends. A deadline or a limit that is named here is a pass."},
    {"unscripted", kFlag, "Allows requests and shim calls that no script served.", "false"},
    {"baseline", kFlag, "The same as `baseline` at the top."},
};
constexpr auto kExpectFields = joined(kCheckFields, kRunCheckFields);

constexpr Shape kIgnorable = choice(kIgnorableWords);
constexpr Field kCompareFields[] = {
    {"ignore", one_or_list(kIgnorable), "What is left out of the comparison."},
};

constexpr Shape kInheritedName = text(own_variable_rule);
constexpr Shape kProgramName = text(command_name_rule);
constexpr Shape kVariableName = text(variable_name_rule);

constexpr Field kFields[] = {
    {"$schema", kText, "For editors."},
    {"name", kText, "For people."},
    {"description", kText, "For people."},
    {"tags", kTexts, "For `--tag` and `--skip-tag`."},
    {"skip", either(kFlag, kText), "The reason why `retake test` does not run it."},
    {"requires", one_or_list(kProgramName, 64), "Programs without which `retake test` skips it."},
    {"command", kCommand, "The target and its arguments. No shell is implied."},
    {"executable", kPath, "The target alone."},
    {"arguments", list(kWord, kMostArguments), "For `executable` or `script`."},
    {"script", kText, "Source text, kept outside the workspace."},
    {"interpreter", kCommand, "Runs `script`, `shell` lines and `run` steps.", "\"/bin/sh\""},
    {"shell", one_or_list(kLine, kMostEntries, 1),
     "Shell lines, run in turn. Each is captured, and a failing one does not stop the rest."},
    {"programs", map(kPath, command_name_rule),
     "Names put first on the target's PATH, each for a path or a name on retake's own PATH."},
    {"working_directory", kPath, "A real folder, in place of a fresh workspace."},
    {"files", map(kFile, file_path_rule), "The workspace's contents. `~/NAME` goes into HOME."},
    {"setup", one_or_list(kPath, kMostEntries),
     "Shell lines run before the first snapshot. Not captured unless one fails."},
    {"environment", kEnvironment, "Variables to set."},
    {"inherit_environment", one_or_list(kInheritedName, 64), "Variables passed on from retake's."},
    {"secret_aliases", one_or_list(kVariableName, 64), "Variables whose values are never stored."},
    {"stdio", choice("terminal pipes"),
     "`pipes` keeps stdout and stderr apart, and is the default for `shell`.", "\"terminal\""},
    {"stdin", kInput, "Sent through a pipe that is then closed."},
    {"terminal", kTerminalKeys, "The terminal."},
    {"steps", list(kStepShape, kMostEntries),
     "What to do, in order. With `run` or `start`, a scenario needs no target."},
    {"events", list(kEvent, kMostEntries), "Timed interaction, in place of `steps`."},
    {"timeout_ms", kTimeout,
     "For the whole run, in real time. The default does not count waiting for a CPU or a disk, up "
     "to five minutes in all.",
     "30000"},
    {"idle_timeout_ms", kTimeout, "For a stretch without output.", "30000"},
    {"settle_ms", integer(0, 10'000), "How long descendants may go on after the root.", "100"},
    {"limits", object(kLimitFields), "Budgets on what is captured. Passing one truncates."},
    {"filesystem_roots", one_or_list(kPath, 16),
     "More folders to observe. They count from the working directory."},
    {"filesystem_ignore", kPaths, "Globs to leave out, as in .gitignore."},
    {"filesystem_names_only", kPaths, "Globs whose content is not compared."},
    {"normalization", object(normalizing::kFields).named("normalization"),
     "What is replaced before anything is stored."},
    {"replay", replay_keys::kReplay, "The scripted network."},
    {"command_shims", list(replay_keys::kShim, kMostEntries), "Stand-in commands, first on PATH."},
    {"services", list(replay_keys::kService, 64),
     "Real helpers, started in order before the target."},
    {"observe", choice(kObserveWords),
     "`effects` sees attempts and stderr, `trace` adds the tree of processes, and `sample` has no "
     "tracer.",
     "\"effects\""},
    {"clock", text(clock_rule),
     "Starts a virtual clock at this time, in UTC unless it has a zone."},
    {"random_seed", integer(-Shape::kMost - 1), "Seeds all randomness."},
    {"schedule", integer(0),
     "Runs one thread at a time, in the order with this number. Use 0 for a baseline. It implies "
     "`clock` and `random_seed`."},
    {"network_access", choice("loopback host"), "`host` needs `--allow-host-network` or a policy.",
     "\"loopback\""},
    {"machine", either(kOfHost, kMachineKeys),
     "What the run sees of its host. `host`, here or for one key, shows the real one."},
    {"sandbox", object(kSandboxFields), "Confinement."},
    {"resources", object(kResourceFields), "Limits on the whole tree. Passing one ends the run."},
    {"expect", object(kExpectFields), "Checks that hold whatever the baseline says."},
    {"baseline", kFlag, "`false` relies on `expect` and the steps alone.", "true"},
    {"compare", object(kCompareFields), "How the capture is compared."},
    {"cases", map(kScenarioShape, case_name_rule, kMostEntries),
     "One run for each name, with keys that override the rest."},
    {"approved", kFlag, "Must be `true`. Needed over MCP, and where a policy says so."},
    {"unknown_registry_approved", kFlag,
     "Must be `true`. Writes the run's residual unknowns to the policy's audit log."},
};

constexpr Field kProjectFields[] = {
    {"$schema", kText},
    {"defaults", map(kAny)},
    {"include", one_or_list(kText)},
};

}  // namespace shape::scenario

constexpr Shape kScenarioShape = shape::object(shape::scenario::kFields).named("scenario");
constexpr Shape kProjectShape = shape::object(shape::scenario::kProjectFields);

}  // namespace retake
