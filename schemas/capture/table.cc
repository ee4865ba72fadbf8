// Every key of a capture, and of REA's version 2.
#include "schemas/capture/record_lists.h"
#include "schemas/scenario/shared_keys.h"
#include "schemas/tables.h"

namespace retake {
namespace shape::stored {

constexpr Shape kCount = integer();
constexpr Shape kCode = integer(std::numeric_limits<int>::min(), std::numeric_limits<int>::max());
constexpr Shape kSmallOrNull = either(kCode, kNull);
constexpr Shape kCommands = list(kStrings);
constexpr Shape kCells = integer(1, 10'000);
constexpr Shape kFileType = choice(kFileTypeWords);

constexpr Field kExitFields[] = {
    {"code", kSmallOrNull, "Null after a signal, and where retake stopped the target."},
    {"signal", kSmallOrNull, "The number of the signal that ended it."},
    {"reason", choice(kExitReasonWords), "Why the run ended.", "", true},
    {"limit", kText, "For `resource_limit`, the key under `resources`."},
};
constexpr Shape kExit = object(kExitFields).named("exit");

constexpr Field kStyledFields[] = {{"text", kText, "", "", true}, {"styles", kText}};
constexpr Shape kStyled = object(kStyledFields);
constexpr Shape kLine = either(kText, kStyled).named("line");
constexpr Field kCursorFields[] = {{"column", kSmall, "", "", true}, {"row", kSmall, "", "", true}};
constexpr Field kScreenFields[] = {
    {"name", kText, "The snapshot's name, or `final`.", "", true},
    {"columns", kCells, "The width.", "", true},
    {"rows", kCells, "The height.", "", true},
    {"cursor", object(kCursorFields), "`column` and `row`, from 0.", "", true},
    {"lines", list(kLine), "One for each row."},
};
constexpr Shape kScreen = object(kScreenFields);
constexpr Shape kCursor = object(kCursorFields);
constexpr Field kStepScreenFields[] = {
    {"after", kText, "The step that left it, or `start`.", "", true},
    {"columns", kCells, "The width, where it is new."},
    {"rows", kCells, "The height, where it is new."},
    {"cursor", either(kCursor, kNull), "`column` and `row`, or null where it is hidden."},
    {"scrolled", integer(-10'000, 10'000), "The screen before is first moved up by so many rows."},
    {"changed", map(kLine), "The rows that then differ, by their number from 0."},
};
constexpr Shape kStepScreen = object(kStepScreenFields);
constexpr Field kTerminalFields[] = {
    {"transcript", list(kLine), "The main screen with its scrollback, wrapped rows joined."},
    {"screens", list(kScreen), "The snapshots, and the final screen."},
    {"stderr", kStrings, "The stretches of that text which came through stderr."},
    {"state", kStrings, "What the target left unlike it found it, such as raw mode."},
    {"steps", list(kStepScreen), "The screen that each step left, where it changed."},
    {"erased", list(kLine), "The lines that a clear took, and that nothing else here shows."},
    {"written", kStrings, "The transcript's lines with tabs or other hidden text, as written."},
    {"requests", kStrings, "What it asked of the terminal, such as `bell` or `clipboard: TEXT`."},
};
constexpr Shape kTerminal = object(kTerminalFields).named("terminal");
constexpr Field kStdout = {"stdout", kStrings, "Split at each newline."};
constexpr Field kStderr = {"stderr", kStrings, "Split at each newline."};
constexpr Field kStreamFields[] = {kStdout, kStderr};

constexpr Field kStateFields[] = {
    {"type", kFileType, "What it is.", "", true},
    {"mode", text(mode_rule), "Permission bits in octal."},
    {"size", kCount, "In bytes, of the normalized content, or of the listing that stands for it."},
    {"sha256", kText, "Of the same bytes."},
    {"symlink_target", kText, "As the link has it."},
    {"unreadable", kFlag, "Its content could not be read."},
    {"text", kStrings,
     "The normalized lines of a text file, or both ends of one over 64 KiB. For an archive, a "
     "database, git's index or a bulky folder, a listing."},
};
constexpr Shape kState = object(kStateFields).named("file_state");
constexpr Field kEffectFields[] = {
    {"path", kText,
     "`NAME` in the workspace, `~/NAME` in HOME, `root_0:NAME` in a root, `$TMPDIR/NAME` or "
     "`/tmp/NAME` in those. A name in the workspace "
     "that looks like those starts with `./`.",
     "", true},
    {"status", choice("created modified deleted"), "What became of it.", "", true},
    {"before", either(kState, kNull), "Null where it was created."},
    {"after", either(kState, kNull), "Null where it was deleted."},
};
constexpr Shape kEffect = object(kEffectFields).named("effect");

constexpr Field kCommandFields[] = {
    {"command", kText, "The line.", "", true},
    {"exit", kExit, "How it ended.", "", true},
    {"terminal", kTerminal, "With `stdio: terminal`."},
    kStdout,
    kStderr,
    {"filesystem_effects", list(kEffect), "What this line changed."},
};
constexpr Shape kShellLine = object(kCommandFields);
constexpr Field kProgramFields[] = {
    {"name", kText, "Its name in the `start` step.", "", true},
    {"exit", kExit, "How it ended.", "", true},
    {"terminal", kTerminal, "What its terminal showed."},
    {"streams", object(kStreamFields), "With `stdio: pipes`."},
};
constexpr Shape kProgram = object(kProgramFields);
constexpr Field kCheckpointFields[] = {
    {"name", kText, "The step's name.", "", true},
    {"filesystem_effects", list(kEffect), "The changes since the checkpoint before."},
};
constexpr Shape kCheckpoint = object(kCheckpointFields);

extern const Shape kProcess;
constexpr Field kEndFields[] = {{"code", kSmallOrNull}, {"signal", kSmallOrNull}};
constexpr Field kProcessFields[] = {
    {"command", kStrings, "Its first exec, or its parent's where it made none.", "", true},
    {"forked_only", kFlag, "It made no exec."},
    {"execs", kCommands, "Its later execs."},
    {"exit", object(kEndFields), "`code` and `signal`; both are null where retake ended it."},
    {"children", list(kProcess), "The processes that it started."},
};
constexpr Shape kProcess = object(kProcessFields).named("process");
constexpr Field kServiceFields[] = {{"name", kText, "", "", true}, {"event", kText, "", "", true}};
constexpr Shape kServiceEvent = object(kServiceFields);
constexpr Field kProcessesFields[] = {
    {"tree", kProcess, "With `observe: trace`."},
    {"leftovers", kCommands, "The commands of those that outlived the root and were ended."},
    {"services", list(kServiceEvent),
     "The `name` and `event` of each restart or loss of a service."},
};

constexpr Field kTruncationFields[] = {
    {"dimension", choice("terminal exit filesystem protocol process shim access"), "What is cut.",
     "", true},
    {"limit", kText, "The key under `limits`, or `terminal` for a fixed limit of the terminal."},
};
constexpr Shape kTruncation = object(kTruncationFields);
constexpr Field kUnknownFields[] = {
    {"scope", kText, "A dimension, or `cleanup`, `network`, `clock` or `randomness`.", "", true},
    {"reason", kText, "Why it is unknown.", "", true},
    {"unread_path", kText, "A place that a snapshot could not read; empty for several."},
};
constexpr Shape kUnknown = object(kUnknownFields);

constexpr Field kFrameFields[] = {{"at_ms", kCount, "", "", true},
                                  {"stream", choice(kStreamWords)},
                                  {"data", kText, "", "", true},
                                  {"redraw", kText},
                                  {"program", kText}};
constexpr Shape kFrame = object(kFrameFields);
constexpr Field kSampleFields[] = {
    {"at_ms", kCount},   {"pid", kSmall},        {"parent_pid", kSmall},
    {"command", kText},  {"cpu_ms", kCount},     {"memory_kb", kCount},
    {"threads", kSmall}, {"read_bytes", kCount}, {"written_bytes", kCount}};
constexpr Shape kSample = object(kSampleFields);
constexpr Field kRecordFields[] = {{"path", kText, "", "", true},
                                   {"type", kFileType, "", "", true},
                                   {"mode", kSmall},
                                   {"size", kCount},
                                   {"sha256", kTextOrNull},
                                   {"symlink_target", kTextOrNull}};
constexpr Shape kRecord = object(kRecordFields).named("file_record");
constexpr Field kAccessRecordFields[] = {{"kind", kText, "", "", true},
                                         {"target", kText, "", "", true},
                                         {"to", kText},
                                         {"refused", kFlag},
                                         {"process", kStrings}};
constexpr Shape kAccessRecord = object(kAccessRecordFields);
constexpr Field kStepFields[] = {
    {"step", kText, "", "", true}, {"line", kSmall},         {"at_ms", kCount},
    {"waited_us", kCount},         {"guessed", kText},       {"failed", kFlag},
    {"frames_before", kCount},     {"frames_after", kCount}, {"program", kText}};
constexpr Shape kStepRecord = object(kStepFields);
constexpr Field kEnforcementFields[] = {{"level", choice(kLevelWords), "", "", true},
                                        {"by", kText}};
constexpr Shape kEnforcement = object(kEnforcementFields);
constexpr Field kSizeFields[] = {{"columns", kCells, "", "", true}, {"rows", kCells, "", "", true}};
constexpr Shape kAmount = integer(-Shape::kMost - 1);

constexpr Field kEvidenceFields[] = {
    {"time_bucket_ms", integer(1), "Times are rounded down to this."},
    {"terminal", object(kSizeFields), "`columns` and `rows` at the start."},
    {"frames", list(kFrame),
     "The output as it came: `at_ms`, `stream` (`terminal`, `stdout`, `stderr`, `resize`), "
     "`data`, and a started `program`, or `$` for a `run` step. Where placeholders keep `data` "
     "from drawing what was drawn, `redraw` does."},
    {"frames_truncated", kFlag, "`limits.frames` was passed."},
    {"process_samples", list(kSample),
     "`at_ms`, `pid`, `parent_pid`, `command`, `cpu_ms`, `memory_kb`, `threads`, `read_bytes`, "
     "`written_bytes`."},
    {"files_before", list(kRecord),
     "The first snapshot: `path`, `type`, the whole `mode`, raw `size` and `sha256`, "
     "`symlink_target`."},
    {"files_after", list(kRecord), "The last snapshot."},
    {"transient_files", kStrings, "Files that were made and removed again."},
    {"accesses", list(kAccessRecord), "In an audit, every access with its `process`."},
    {"protocol_times_ms", list(kCount), "One for each protocol event."},
    {"steps", list(kStepRecord),
     "`step`, `line`, `program`, `at_ms`, `waited_us`, `frames_before` it acted, `frames_after` "
     "its screen was complete, `failed`, and why "
     "readiness was "
     "`guessed`."},
    {"service_logs", map(kStrings), "Each service's output."},
    {"resources", map(kAmount), "Such as `wall_ms`, `cpu_ms` and `peak_memory_kb`."},
    {"enforcement", map(kEnforcement),
     "What was applied: a `level` (`enforced`, `best_effort`, `not_enforced`) and `by` what."},
    {"limitations", kStrings, "Standing caveats, such as sampling."},
    {"cleanup", map(kText), "What became of the processes and the temporary root."},
    {"manifest", map(kText), "Versions, the platform, and SHA-256 digests."},
};

constexpr Field kPinFields[] = {
    {"random_seed", kAmount, "As the scenario's key."},
    {"clock", text(clock_rule), "As the scenario's key."},
    {"schedule", kCount, "As the scenario's key."},
};

constexpr Field kFirstFields[] = {
    {"$schema", kText},
    {"format", choice(kCaptureFormatName), "Names the format.", "", true},
    {"schema_version", integer(1, kCaptureVersion), "Its version.", "", true},
    {"pins", object(kPinFields), "What `retake test -u` fixed for the runs to be alike."},
    {"observe", choice(kObserveWords), "How much of the run was watched. Absent for `sample`."},
    {"normalization", object(normalizing::kFields).named("normalization"),
     "The scenario's settings, but for `time_bucket_ms`."},
    {"exit", kExit,
     "How the target ended. Without one: the last `run` step, or else the last program.", "", true},
    {"terminal", kTerminal, "What a terminal showed."},
    {"streams", object(kStreamFields), "With `stdio: pipes`."},
    {"programs", list(kProgram), "One for each `start` step."},
    {"commands", list(kShellLine), "One for each line of `shell`, and each `run` step."},
    {"checkpoints", list(kCheckpoint), "One for each `checkpoint` step."},
    {"filesystem_effects", list(kEffect), "What the whole run changed."},
    {"processes", object(kProcessesFields), "The target's processes."},
};
constexpr auto kListFields =
    std::apply([](const auto&... row) { return std::array{row.field...}; }, kRecordLists);
constexpr Field kLastFields[] = {
    {"truncated", kFlag, "A limit was passed."},
    {"truncations", list(kTruncation), "Which."},
    {"residual_unknowns", list(kUnknown), "What the run was asked to observe, and could not."},
    {"evidence", object(kEvidenceFields).named("evidence"), "Never compared, and in no baseline."},
};
constexpr auto kFields = joined(kFirstFields, kListFields, kLastFields);

constexpr Field kReaPatternFields[] = {{"pattern", kText, "", "", true}, {"replacement", kText}};
constexpr Shape kReaPattern = object(kReaPatternFields);
constexpr Field kReaNormalizationFields[] = {{"paths", kFlag},
                                             {"pids", kFlag},
                                             {"ports", kFlag},
                                             {"time_bucket_ms", integer(1)},
                                             {"patterns", list(kReaPattern)}};
constexpr Field kReaFrameFields[] = {
    {"sequence", kCount}, {"at_ms", kCount}, {"data", kText, "", "", true}};
constexpr Shape kReaFrame = object(kReaFrameFields);
constexpr Field kReaExitFields[] = {
    {"code", kSmallOrNull},
    {"signal", kSmallOrNull},
    {"reason", choice("exited timeout idle_timeout"), "", "", true}};
constexpr Field kReaEventFields[] = {
    {"sequence", kCount},
    {"at_ms", kCount},
    {"protocol", choice("http websocket"), "", "", true},
    {"direction", choice("request response received sent"), "", "", true},
    {"method", kTextOrNull},
    {"path", kTextOrNull},
    {"data", kText},
    {"outcome", choice(kOutcomeWords), "", "", true}};
constexpr Shape kReaEvent = object(kReaEventFields);
constexpr Field kReaEffectFields[] = {
    {"path", kText, "", "", true},
    {"status", choice("created modified deleted unchanged"), "", "", true},
    {"before", either(kRecord, kNull)},
    {"after", either(kRecord, kNull)}};
constexpr Shape kReaEffect = object(kReaEffectFields);
constexpr Field kReaFields[] = {
    {"schema_version", integer(kReaVersion, kReaVersion), "", "", true},
    {"normalization", object(kReaNormalizationFields)},
    {"frames", list(kReaFrame), "", "", true},
    {"exit", object(kReaExitFields), "", "", true},
    {"process_samples", list(kSample)},
    {"protocol_events", list(kReaEvent), "", "", true},
    {"files_before", list(kRecord)},
    {"files_after", list(kRecord)},
    {"filesystem_effects", list(kReaEffect), "", "", true},
    {"truncated", kFlag, "", "", true},
    {"limitations", kStrings},
    {"residual_unknowns", list(kUnknown)},
    {"cleanup", map(kText)},
};

}  // namespace shape::stored

constexpr Shape kCaptureShape = shape::object(shape::stored::kFields);
constexpr Shape kPinsShape = shape::object(shape::stored::kPinFields);
constexpr Shape kReaCaptureShape = shape::object(shape::stored::kReaFields);

}  // namespace retake
