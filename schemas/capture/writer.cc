// The bytes written here live in users' repositories: a change to them changes every baseline.
#include <functional>

#include "base/text.h"
#include "schemas/capture/record_lists.h"
#include "schemas/capture/step_screens.h"
#include "schemas/capture_file.h"
#include "schemas/enum_names.h"
#include "schemas/excerpt.h"
#include "schemas/line_order.h"
#include "schemas/names.h"

namespace retake {
namespace {

using enum JsonLayout::Spread;

void write_pattern(JsonLayout& out, const Normalization::Pattern& pattern) {
  out.open_object(kOneLine).key(pattern.literal ? "literal" : "pattern").text(pattern.text);
  out.key("replacement").text(pattern.replacement).close();
}

void write_normalization(JsonLayout& out, const Normalization& settings) {
  out.open_object(kOneLine).key("paths").flag(settings.paths).key("pids").flag(settings.pids);
  out.key("ports").flag(settings.ports).key("tokens").flag(settings.tokens);
  if (!settings.presets.empty()) out.key("presets").texts(settings.presets, kOneLine);
  if (!settings.headers.empty()) out.key("headers").texts(settings.headers, kOneLine);
  if (!settings.unordered.empty()) {
    out.key("unordered").open_list(kOneLine);
    for (const Dimension dimension : settings.unordered) out.text(unordered_name_of(dimension));
    out.close();
  }
  if (!settings.patterns.empty()) out.key("patterns").list(settings.patterns, write_pattern);
  out.close();
}

void write_pins(JsonLayout& out, const Pins& pins) {
  out.open_object(kOneLine);
  if (pins.random_seed) out.key("random_seed").number(pins.random_seed);
  if (pins.clock) out.key("clock").text(*pins.clock);
  if (pins.schedule) out.key("schedule").number(pins.schedule);
  out.close();
}

void write_screen(JsonLayout& out, const Screen& screen) {
  out.open_object(kOneLine).key("name").text(screen.name);
  out.key("columns").number(screen.size.columns).key("rows").number(screen.size.rows);
  out.key("cursor").open_object(kOneLine).key("column").number(screen.cursor.column);
  out.key("row").number(screen.cursor.row).close();
  out.key("lines").list(screen.lines, write_line).close();
}

void write_terminal(JsonLayout& out, const TerminalCapture& terminal) {
  out.key("terminal").open_object(kLineEach);
  out.key("transcript").list(terminal.transcript, write_line);
  out.key("screens").list(terminal.screens, write_screen);
  if (!terminal.from_stderr.empty()) out.key("stderr").texts(terminal.from_stderr, kLineEach);
  if (!terminal.state.empty()) out.key("state").texts(terminal.state, kLineEach);
  if (!terminal.steps.empty()) write_step_screens(out.key("steps"), terminal.steps);
  if (!terminal.erased.empty()) out.key("erased").list(terminal.erased, write_line);
  if (!terminal.written.empty()) out.key("written").texts(terminal.written, kLineEach);
  if (!terminal.requests.empty()) out.key("requests").texts(terminal.requests, kLineEach);
  out.close();
}

void write_streams(JsonLayout& out, const Streams& streams) {
  out.key("stdout").texts(streams.out, kLineEach).key("stderr").texts(streams.err, kLineEach);
}

void write_file_state(JsonLayout& out, const std::optional<FileState>& state) {
  if (!state) {
    out.null();
    return;
  }
  out.open_object(kOneLine).key("type").text(word_of(kFileTypeWords, state->type));
  if (state->mode) out.key("mode").text(format("{:04o}", *state->mode));
  if (state->size) out.key("size").number(state->size);
  out.text_if_any("sha256", state->sha256);
  if (state->symlink_target) out.key("symlink_target").text(*state->symlink_target);
  if (state->unreadable) out.key("unreadable").flag(true);
  if (state->text) out.key("text").texts(*state->text, kLineEach);
  out.close();
}

void write_effect(JsonLayout& out, const FileEffect& effect) {
  out.open_object(kLineEach).key("path").text(effect.path);
  out.key("status").text(status_word(effect));
  write_file_state(out.key("before"), effect.before);
  write_file_state(out.key("after"), effect.after);
  out.close();
}

void write_command(JsonLayout& out, const CommandCapture& command) {
  out.open_object(kLineEach).key("command").text(command.command);
  write_exit(out, command.exit);
  if (command.terminal) write_terminal(out, *command.terminal);
  write_streams(out, command.streams);
  out.key("filesystem_effects").list(command.filesystem_effects, write_effect).close();
}

/// The target's keys stand at the top of the capture, and a started program has the same.
template <typename AnyProgram>
void write_program_keys(JsonLayout& out, const AnyProgram& program) {
  write_exit(out, program.exit);
  if (program.terminal) write_terminal(out, *program.terminal);
  if (!program.streams) return;
  write_streams(out.key("streams").open_object(kLineEach), *program.streams);
  out.close();
}

void write_program(JsonLayout& out, const ProgramCapture& program) {
  write_program_keys(out.open_object(kLineEach).key("name").text(program.name), program);
  out.close();
}

void write_checkpoint(JsonLayout& out, const Checkpoint& checkpoint) {
  out.open_object(kOneLine).key("name").text(checkpoint.name);
  out.key("filesystem_effects").list(checkpoint.filesystem_effects, write_effect).close();
}

void write_words(JsonLayout& out, const std::vector<std::string>& words) {
  out.texts(words, kOneLine);
}

void write_process(JsonLayout& out, const ProcessNode& node) {
  out.open_object(kOneLine).key("command").texts(node.command, kOneLine);
  if (node.forked_only) out.key("forked_only").flag(true);
  if (!node.execs.empty()) out.key("execs").list(node.execs, write_words);
  out.key("exit").open_object(kOneLine).key("code").number(node.code);
  out.key("signal").number(node.signal).close();
  out.key("children").list(node.children, write_process).close();
}

void write_service_event(JsonLayout& out, const ServiceEvent& event) {
  out.open_object(kOneLine).key("name").text(event.name).key("event").text(event.event).close();
}

void write_processes(JsonLayout& out, const Processes& processes) {
  out.key("processes").open_object(processes.tree ? kLineEach : kOneLine);
  if (processes.tree) write_process(out.key("tree"), *processes.tree);
  out.key("leftovers").list(processes.leftovers, write_words);
  if (!processes.services.empty())
    out.key("services").list(processes.services, write_service_event);
  out.close();
}

void write_truncation(JsonLayout& out, const Truncation& truncation) {
  out.open_object(kOneLine).key("dimension").text(name_of(truncation.dimension));
  out.key("limit").text(truncation.limit).close();
}

void write_frame(JsonLayout& out, const Frame& frame) {
  out.open_object(kOneLine).key("at_ms").number(frame.at_ms);
  out.key("stream").text(word_of(kStreamWords, frame.stream)).key("data").text(frame.data);
  if (frame.redraw) out.key("redraw").text(*frame.redraw);
  out.text_if_any("program", frame.program).close();
}

void write_sample(JsonLayout& out, const ProcessSample& sample) {
  out.open_object(kOneLine).key("at_ms").number(sample.at_ms).key("pid").number(sample.pid);
  out.key("parent_pid").number(sample.parent_pid).key("command").text(sample.command);
  out.key("cpu_ms").number(sample.cpu_ms).key("memory_kb").number(sample.memory_kb);
  out.key("threads").number(sample.threads).key("read_bytes").number(sample.read_bytes);
  out.key("written_bytes").number(sample.written_bytes).close();
}

void write_step_record(JsonLayout& out, const StepRecord& step) {
  out.open_object(kOneLine).key("step").text(step.step).key("line").number(step.line);
  out.key("at_ms").number(step.at_ms).key("waited_us").number(step.waited_us);
  out.key("frames_before").number(step.frames_before);
  if (step.frames_after >= 0) out.key("frames_after").number(step.frames_after);
  out.text_if_any("program", step.program).text_if_any("guessed", step.guessed);
  if (step.failed) out.key("failed").flag(true);
  out.close();
}

void write_access_record(JsonLayout& out, const AccessRecord& access) {
  write_access_keys(out.open_object(kOneLine), access);
  out.key("process").texts(access.process, kOneLine).close();
}

template <typename Value, typename Write>
void write_named_values(JsonLayout& out, std::string_view key,
                        const std::map<std::string, Value>& values, Write write) {
  out.key(key).open_object(kLineEach);
  for (const auto& [name, value] : values) write(out.key(name), value);
  out.close();
}

void write_run_facts(JsonLayout& out, const Evidence& evidence) {
  write_named_values(out, "resources", evidence.resources, std::mem_fn(&JsonLayout::number));
  write_named_values(out, "enforcement", evidence.enforcement,
                     [](JsonLayout& to, const Enforcement& enforcement) {
                       to.open_object(kOneLine);
                       to.key("level").text(name_of(enforcement.level));
                       to.key("by").text(enforcement.by).close();
                     });
  out.key("limitations").texts(evidence.limitations, kLineEach);
  write_named_values(out, "cleanup", evidence.cleanup, std::mem_fn(&JsonLayout::text));
  write_named_values(out, "manifest", evidence.manifest, std::mem_fn(&JsonLayout::text));
}

void write_evidence(JsonLayout& out, const Evidence& evidence, std::int64_t time_bucket_ms) {
  out.key("evidence").open_object(kLineEach).key("time_bucket_ms").number(time_bucket_ms);
  out.key("terminal").open_object(kOneLine).key("columns").number(evidence.terminal_size.columns);
  out.key("rows").number(evidence.terminal_size.rows).close();
  out.key("frames").list(evidence.frames, write_frame);
  if (evidence.frames_truncated) out.key("frames_truncated").flag(true);
  out.key("process_samples").list(evidence.process_samples, write_sample);
  out.key("files_before").list(evidence.files_before, write_file_record);
  out.key("files_after").list(evidence.files_after, write_file_record);
  if (!evidence.transient_files.empty()) {
    out.key("transient_files").texts(evidence.transient_files, kLineEach);
  }
  if (!evidence.accesses.empty()) out.key("accesses").list(evidence.accesses, write_access_record);
  if (!evidence.protocol_times_ms.empty()) {
    out.key("protocol_times_ms").open_list(kOneLine);
    for (const std::int64_t time : evidence.protocol_times_ms) out.number(time);
    out.close();
  }
  out.key("steps").list(evidence.steps, write_step_record);
  if (!evidence.service_logs.empty()) {
    write_named_values(out, "service_logs", evidence.service_logs,
                       [](JsonLayout& to, const auto& lines) { to.texts(lines, kLineEach); });
  }
  write_run_facts(out, evidence);
  out.close();
}

void write_record_lists(JsonLayout& out, const Capture& capture, Dimension dimension) {
  for_each_record_list([&](const auto& row) {
    const auto& records = capture.*row.member;
    if (row.dimension != dimension || (records.empty() && !row.always_written)) return;
    out.key(row.field.key).list(records, [](JsonLayout& to, const auto& record) {
      write_record(to, record);
    });
  });
}

/// Enough that a long output is not copied each time the text grows.
size_t likely_size_of(const Capture& capture) {
  constexpr size_t kAroundLine = 12;
  size_t size = 4096;
  if (capture.terminal) {
    for (const Line& line : capture.terminal->transcript) size += line.text.size() + kAroundLine;
  }
  if (capture.streams) {
    for (const std::string& line : capture.streams->out) size += line.size() + kAroundLine;
  }
  return size;
}

}  // namespace

std::string_view word_at(std::string_view words, size_t index) {
  for (; index > 0; --index) words.remove_prefix(words.find(' ') + 1);
  return words.substr(0, words.find(' '));
}

void write_line(JsonLayout& out, const Line& line) {
  const std::string styles = line.styles.empty() ? std::string() : styles_text(line);
  if (styles.empty()) {
    out.text(line.text);
  } else {
    out.open_object(kOneLine).key("text").text(line.text).key("styles").text(styles).close();
  }
}

void write_exit(JsonLayout& out, const Exit& exit) {
  out.key("exit").open_object(kOneLine).key("code").number(exit.code);
  out.key("signal").number(exit.signal).key("reason").text(name_of(exit.reason));
  out.text_if_any("limit", exit.limit).close();
}

void write_unknowns(JsonLayout& out, const std::vector<Unobserved>& unknowns, int version) {
  out.key("residual_unknowns").open_list(kLineEach);
  for (const Unobserved& unknown : unknowns) {
    out.open_object(kOneLine).key("scope").text(unknown.scope).key("reason").text(unknown.reason);
    if (unknown.unread_path && version > 1) out.key("unread_path").text(*unknown.unread_path);
    out.close();
  }
  out.close();
}

void write_file_record(JsonLayout& out, const FileRecord& record) {
  out.open_object(kOneLine).key("path").text(record.path);
  out.key("type").text(word_of(kFileTypeWords, record.type));
  out.key("mode").number(record.mode).key("size").number(record.size).key("sha256");
  record.sha256.empty() ? out.null() : out.text(record.sha256);
  out.key("symlink_target");
  record.symlink_target ? out.text(*record.symlink_target) : out.null();
  out.close();
}

bool starts_as_plain_capture(std::string_view text) {
  const std::string head = format("{{\n  \"format\": \"{}\",\n  \"schema_version\": {},",
                                  kCaptureFormatName, kCaptureVersion);
  return text.starts_with(head) && !text.substr(head.size()).starts_with("\n  \"pins\"");
}

std::string write_capture(const Capture& given, bool with_evidence) {
  // A baseline has the same bytes for every order, and a whole capture shows the one that came.
  std::optional<Capture> stored;
  if (!with_evidence && given.version > 1 && has_bulky_output(given))
    excerpt_bulky_output(stored.emplace(given));
  if (!with_evidence && has_unordered_lines(given.normalization))
    sort_output_lines(stored ? *stored : stored.emplace(given));
  const Capture& capture = stored ? *stored : given;
  JsonLayout out;
  out.reserve(likely_size_of(capture));
  out.open_object(kLineEach).key("format").text(kCaptureFormatName);
  out.key("schema_version").number(capture.version);
  if (!capture.pins.empty()) write_pins(out.key("pins"), capture.pins);
  if (capture.version > 1 && capture.observe != Observe::kSample) {
    out.key("observe").text(word_of(kObserveWords, capture.observe));
  }
  write_normalization(out.key("normalization"), capture.normalization);
  write_program_keys(out, capture);
  if (!capture.programs.empty()) out.key("programs").list(capture.programs, write_program);
  if (!capture.commands.empty()) out.key("commands").list(capture.commands, write_command);
  if (!capture.checkpoints.empty())
    out.key("checkpoints").list(capture.checkpoints, write_checkpoint);
  out.key("filesystem_effects").list(capture.filesystem_effects, write_effect);
  for (const Dimension dimension : kDimensions) {
    if (dimension == Dimension::kProcess) write_processes(out, capture.processes);
    write_record_lists(out, capture, dimension);
  }
  out.key("truncated").flag(!capture.truncations.empty());
  if (!capture.truncations.empty())
    out.key("truncations").list(capture.truncations, write_truncation);
  write_unknowns(out, capture.residual_unknowns, capture.version);
  if (with_evidence && capture.evidence) {
    write_evidence(out, *capture.evidence, capture.normalization.time_bucket_ms);
  }
  return out.close().finish();
}

}  // namespace retake
