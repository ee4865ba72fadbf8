#include <algorithm>

#include "base/os/files.h"
#include "base/utf8.h"
#include "schemas/capture/record_lists.h"
#include "schemas/capture/step_screens.h"
#include "schemas/capture_file.h"
#include "schemas/document/checker.h"
#include "schemas/names.h"
#include "schemas/scenario/scalars.h"
#include "schemas/scenario/shared_keys.h"
#include "schemas/tables.h"

namespace retake {
namespace {

/// Enough for a process tree that is 1,000 deep.
constexpr size_t kMaxCaptureDepth = 2016;

void restore_bytes(Json& value) {
  if (value.is_string() && contains(value.text(), "<0x")) {
    Json bytes = from_lossless(value.text());
    bytes.line = value.line;
    bytes.column = value.column;
    value = std::move(bytes);
  }
  for (Json& item : value.items()) restore_bytes(item);
  for (JsonMember& member : value.members()) {
    if (contains(member.key, "<0x")) member.key = from_lossless(member.key);
    restore_bytes(member.value);
  }
}

template <typename Read>
auto each_of(const Json& list, Read read) {
  std::vector<decltype(read(list))> values;
  values.reserve(list.items().size());
  for (const Json& item : list.items()) values.push_back(read(item));
  return values;
}

template <typename Read>
auto each_named(const Json& map, Read read) {
  std::map<std::string, decltype(read(map))> values;
  for (const JsonMember& member : map.members()) values[member.key] = read(member.value);
  return values;
}

std::int64_t number_in(const Json& value) { return value.integer().value_or(0); }
std::string text_in(const Json& value) { return value.is_string() ? value.text() : ""; }

Exit exit_from(const Json& keys) {
  Exit exit{.reason = exit_reason_named(keys["reason"].text()).value_or(ExitReason::kExited),
            .limit = keys["limit"].text()};
  take(keys["code"], exit.code);
  take(keys["signal"], exit.signal);
  return exit;
}

Frame frame_from(const Json& keys) {
  Frame frame{.at_ms = number_in(keys["at_ms"]),
              .data = keys["data"].text(),
              .program = keys["program"].text()};
  take_choice(keys["stream"], kStreamWords, frame.stream);
  take(keys["redraw"], frame.redraw);
  return frame;
}

ProcessSample process_sample_from(const Json& keys) {
  ProcessSample sample;
  take(keys["at_ms"], sample.at_ms);
  take(keys["pid"], sample.pid);
  take(keys["parent_pid"], sample.parent_pid);
  take(keys["command"], sample.command);
  take(keys["cpu_ms"], sample.cpu_ms);
  take(keys["memory_kb"], sample.memory_kb);
  take(keys["threads"], sample.threads);
  take(keys["read_bytes"], sample.read_bytes);
  take(keys["written_bytes"], sample.written_bytes);
  return sample;
}

FileRecord file_record_from(const Json& keys) {
  FileRecord record{.path = keys["path"].text(), .sha256 = text_in(keys["sha256"])};
  take_choice(keys["type"], kFileTypeWords, record.type);
  take(keys["mode"], record.mode);
  take(keys["size"], record.size);
  take(keys["symlink_target"], record.symlink_target);
  return record;
}

StepRecord step_record_from(const Json& keys) {
  return {keys["step"].text(),
          static_cast<int>(number_in(keys["line"])),
          number_in(keys["at_ms"]),
          number_in(keys["waited_us"]),
          keys["guessed"].text(),
          keys["failed"].is_true(),
          number_in(keys["frames_before"]),
          keys["program"].text(),
          keys["frames_after"].integer().value_or(-1)};
}

Enforcement enforcement_from(const Json& keys) {
  Enforcement enforcement{.by = keys["by"].text()};
  take_choice(keys["level"], kLevelWords, enforcement.level);
  return enforcement;
}

/// What version 2 says of a file, in the terms of an effect.
std::optional<FileState> state_from_rea_record(const Json& keys) {
  if (keys.is_null()) return std::nullopt;
  const FileRecord record = file_record_from(keys);
  FileState state{
      .type = record.type, .sha256 = record.sha256, .symlink_target = record.symlink_target};
  if (record.type != FileType::kSymlink) state.mode = record.mode & 07777;
  if (record.type == FileType::kFile) state.size = record.size;
  return state;
}

/// Version 1 has it only in the reason: "cannot read PATH: CAUSE", or "cannot read COUNT more".
std::optional<std::string> unread_path_of_version_1(const Unobserved& unknown) {
  constexpr std::string_view kStart = "cannot read ";
  if (unknown.scope != "filesystem" || !unknown.reason.starts_with(kStart)) return std::nullopt;
  const std::string rest = unknown.reason.substr(kStart.size());
  // A path may hold ": ", but no cause does.
  const size_t end = rest.rfind(": ");
  return end == std::string::npos ? "" : rest.substr(0, end);
}

class CaptureReader {
 public:
  CaptureReader(Checker& checker, const LineRuns& runs)
      : checker_(checker), lists_(checker, runs) {}

  Capture read(const Json& keys) {
    Capture capture = read_shared(keys);
    take(keys["schema_version"], capture.version);
    capture.pins = pins_from(keys["pins"]);
    read_output(keys, capture);
    capture.programs = each_of(keys["programs"], [&](const Json& item) {
      ProgramCapture program{item["name"].text(), exit_from(item["exit"])};
      read_output(item, program);
      return program;
    });
    capture.commands = all(keys["commands"], &CaptureReader::command);
    capture.checkpoints = each_of(keys["checkpoints"], [&](const Json& checkpoint) {
      return Checkpoint{checkpoint["name"].text(), effects(checkpoint)};
    });
    capture.filesystem_effects = effects(keys);
    capture.processes = processes(keys["processes"]);
    if (capture.version == 1 && capture.processes.tree) capture.observe = Observe::kTrace;
    take_choice(keys["observe"], kObserveWords, capture.observe);
    if (const Json* more = keys.find("evidence")) capture.evidence = evidence(*more);
    take(keys["evidence"]["time_bucket_ms"], capture.normalization.time_bucket_ms);
    return capture;
  }

  Capture read_rea_v2(const Json& keys) {
    Capture capture = read_shared(keys);
    capture.from_rea_v2 = true;
    capture.version = 1;
    for (Normalization::Pattern& pattern : capture.normalization.patterns) pattern.literal = true;
    // REA writes 0 where it means null.
    if (capture.exit.signal == 0) capture.exit.signal.reset();
    if (capture.exit.signal) capture.exit.code.reset();
    for (const Json& item : keys["filesystem_effects"].items()) {
      FileEffect effect{item["path"].text(), state_from_rea_record(item["before"]),
                        state_from_rea_record(item["after"])};
      if (effect.before != effect.after) capture.filesystem_effects.push_back(std::move(effect));
    }
    capture.evidence = evidence(keys);
    capture.evidence->protocol_times_ms = each_of(
        keys["protocol_events"], [](const Json& event) { return number_in(event["at_ms"]); });
    return capture;
  }

 private:
  template <typename T>
  std::vector<T> all(const Json& list, T (CaptureReader::*read_one)(const Json&)) {
    return each_of(list, [&](const Json& item) { return (this->*read_one)(item); });
  }

  Capture read_shared(const Json& keys) {
    Capture capture{.normalization = normalization_from(keys["normalization"]),
                    .exit = exit_from(keys["exit"])};
    for_each_record_list([&](const auto& row) {
      for (const Json& item : keys[row.field.key].items()) {
        read_record(lists_, item, (capture.*row.member).emplace_back());
      }
    });
    for (const Json& cut : keys["truncations"].items()) {
      capture.truncations.push_back(
          {*dimension_named(cut["dimension"].text()), cut["limit"].text()});
    }
    // Where it is not said what was cut, anything that has a limit may have been.
    if (keys["truncated"].is_true() && capture.truncations.empty()) {
      for (const Dimension dimension : {Dimension::kTerminal, Dimension::kFilesystem,
                                        Dimension::kProtocol, Dimension::kProcess}) {
        capture.truncations.push_back({dimension, "unknown"});
      }
    }
    const bool is_old = keys["format"].is_null() || keys["schema_version"].integer() == 1;
    capture.residual_unknowns = each_of(keys["residual_unknowns"], [&](const Json& item) {
      Unobserved unknown{item["scope"].text(), item["reason"].text()};
      take(item["unread_path"], unknown.unread_path);
      if (is_old) unknown.unread_path = unread_path_of_version_1(unknown);
      return unknown;
    });
    return capture;
  }

  std::vector<std::string> strings(const Json& list) { return lists_.strings(list); }

  Screen screen(const Json& keys) {
    Screen screen{keys["name"].text(), terminal_size_from(keys), {}, lists_.lines(keys["lines"])};
    take(keys["cursor"]["column"], screen.cursor.column);
    take(keys["cursor"]["row"], screen.cursor.row);
    return screen;
  }

  std::optional<TerminalCapture> terminal(const Json& keys) {
    if (keys.is_null()) return std::nullopt;
    TerminalCapture result{lists_.lines(keys["transcript"]),
                           all(keys["screens"], &CaptureReader::screen), strings(keys["state"])};
    result.steps = read_step_screens(keys["steps"], lists_, checker_);
    result.erased = lists_.lines(keys["erased"]);
    result.written = strings(keys["written"]);
    result.requests = strings(keys["requests"]);
    result.from_stderr = strings(keys["stderr"]);
    return result;
  }

  Streams streams(const Json& keys) { return {strings(keys["stdout"]), strings(keys["stderr"])}; }

  template <typename AnyProgram>
  void read_output(const Json& keys, AnyProgram& program) {
    program.terminal = terminal(keys["terminal"]);
    if (const Json* both = keys.find("streams")) program.streams = streams(*both);
  }

  std::optional<FileState> file_state(const Json& keys) {
    if (keys.is_null()) return std::nullopt;
    FileState state{.mode = parse_mode(keys["mode"].text()), .sha256 = keys["sha256"].text()};
    take_choice(keys["type"], kFileTypeWords, state.type);
    take(keys["size"], state.size);
    if (const Json* text = keys.find("text")) state.text = strings(*text);
    take(keys["symlink_target"], state.symlink_target);
    take(keys["unreadable"], state.unreadable);
    return state;
  }

  std::vector<FileEffect> effects(const Json& owner) {
    return each_of(owner["filesystem_effects"], [&](const Json& keys) {
      FileEffect effect{keys["path"].text(), file_state(keys["before"]), file_state(keys["after"])};
      const std::string& status = keys["status"].text();
      if (effect.before.has_value() != (status != "created") ||
          effect.after.has_value() != (status != "deleted")) {
        checker_.report(keys["status"], "filesystem_effects.status",
                        "does not agree with \"before\" and \"after\"");
      }
      return effect;
    });
  }

  CommandCapture command(const Json& keys) {
    return {keys["command"].text(), exit_from(keys["exit"]), streams(keys),
            terminal(keys["terminal"]), effects(keys)};
  }

  ProcessNode process(const Json& keys) {
    ProcessNode node{.command = strings(keys["command"]),
                     .execs = all(keys["execs"], &CaptureReader::strings),
                     .forked_only = keys["forked_only"].is_true(),
                     .children = all(keys["children"], &CaptureReader::process)};
    take(keys["exit"]["code"], node.code);
    take(keys["exit"]["signal"], node.signal);
    return node;
  }

  Processes processes(const Json& keys) {
    Processes result{.leftovers = all(keys["leftovers"], &CaptureReader::strings)};
    if (const Json* tree = keys.find("tree")) result.tree = process(*tree);
    result.services = each_of(keys["services"], [](const Json& event) {
      return ServiceEvent{event["name"].text(), event["event"].text()};
    });
    return result;
  }

  AccessRecord access_record(const Json& keys) {
    Access access;
    read_record(lists_, keys, access);
    return {access.kind, access.target, access.to, access.refused, strings(keys["process"])};
  }

  Evidence evidence(const Json& keys) {
    return {.terminal_size = terminal_size_from(keys["terminal"]),
            .frames = each_of(keys["frames"], frame_from),
            .frames_truncated = keys["frames_truncated"].is_true(),
            .process_samples = each_of(keys["process_samples"], process_sample_from),
            .files_before = each_of(keys["files_before"], file_record_from),
            .files_after = each_of(keys["files_after"], file_record_from),
            .transient_files = strings(keys["transient_files"]),
            .accesses = all(keys["accesses"], &CaptureReader::access_record),
            .protocol_times_ms = each_of(keys["protocol_times_ms"], number_in),
            .steps = each_of(keys["steps"], step_record_from),
            .service_logs =
                each_named(keys["service_logs"], [&](const Json& log) { return strings(log); }),
            .resources = each_named(keys["resources"], number_in),
            .enforcement = each_named(keys["enforcement"], enforcement_from),
            .limitations = strings(keys["limitations"]),
            .cleanup = each_named(keys["cleanup"], text_in),
            .manifest = each_named(keys["manifest"], text_in)};
  }

  Checker& checker_;
  ListReader lists_;
};

/// Says why the document is in neither format, and returns ENOTSUP where it is in a newer one.
int check_capture_version(Checker& checker, const Json& document) {
  const Json& version = document["schema_version"];
  // The check against the table refuses a version that is no whole number, and names it.
  const std::int64_t number = parse_integer(split(version.text(), '.')[0]).value_or(0);
  if (equals_ignoring_case(document["format"].text(), kCaptureFormatName)) {
    if (number <= kCaptureVersion) return 0;
    checker.report(version, "schema_version",
                   format("this is {} version {}, which is newer than the version {} that this "
                          "retake reads; upgrade retake",
                          kCaptureFormatName, number, kCaptureVersion));
    return ENOTSUP;
  }
  if (document.find("format") != nullptr || number == 0 || document.find("frames") == nullptr) {
    checker.report(document.find("format") != nullptr ? document["format"] : document, "format",
                   format("not a capture: expected \"format\": \"{}\", or REA's version 2",
                          kCaptureFormatName));
  } else if (number != kReaVersion) {
    checker.report(version, "schema_version",
                   format("this is REA's version {}, and retake reads only its version 2", number));
  }
  return 0;
}

bool has_conflict_marks(std::string_view text) {
  return text.starts_with("<<<<<<< ") || contains(text, "\n<<<<<<< ");
}

}  // namespace

Result<Capture> parse_capture(std::string_view text, const std::string& name) {
  const LineRuns runs(text);
  Checker checker;
  checker.add_source(name, runs.outline());
  Result<Json> document =
      parse_json(runs.outline(), {.max_depth = kMaxCaptureDepth, .allow_comments = true});
  int error_number = 0;
  if (!document) {
    if (has_conflict_marks(text)) document.error().message += "; the file has git's conflict marks";
    checker.report_syntax(document.error());
  } else {
    error_number = check_capture_version(checker, *document);
  }
  const bool is_rea = document && document->find("format") == nullptr;
  if (!checker.failed()) {
    restore_bytes(*document);
    checker.check(*document, is_rea ? kReaCaptureShape : kCaptureShape, "", Author::kProgram);
  }
  if (!checker.failed()) {
    CaptureReader reader(checker, runs);
    Capture capture = is_rea ? reader.read_rea_v2(*document) : reader.read(*document);
    if (!checker.failed()) return capture;
  }
  Error error = to_error(checker.take_problems());
  error.error_number = error_number;
  return fail(std::move(error));
}

Result<Capture> read_capture(const std::string& path) {
  RETAKE_ASSIGN(const std::string text, read_text_file(path));
  return parse_capture(text, path);
}

}  // namespace retake
