// REA's version 2 holds less than a capture. What it would get wrong is refused, and what it
// merely lacks is named in `limitations`.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/utf8.h"
#include "schemas/capture/internal.h"
#include "schemas/capture_file.h"
#include "schemas/names.h"

namespace retake {
namespace {

using enum JsonLayout::Spread;

bool is_one_of(std::string_view word, std::string_view words) {
  return contains(format(" {} ", words), format(" {} ", word));
}

/// The terminal's output, with no character divided between two frames.
std::vector<Frame> rea_frames(const Evidence& evidence) {
  std::vector<Frame> frames;
  bool whole = true;
  for (const Frame& frame : evidence.frames) {
    if (frame.stream != Frame::Stream::kTerminal) continue;
    if (whole) frames.push_back({frame.at_ms});
    std::string& data = frames.back().data += frame.data;
    size_t last = data.size();
    while (last > 0 && data.size() - last < 4 && (data[--last] & 0xC0) == 0x80) continue;
    whole = is_utf8(std::string_view(data).substr(last));
  }
  return frames;
}

/// REA records no handshake and no control frame, but for the close that ends a script.
bool rea_records(const ProtocolEvent& event) {
  if (event.protocol != "websocket") return true;
  if (event.direction == "request") return false;
  return event.frame.empty() || event.frame == "binary" ||
         event.outcome == EventOutcome::kDisconnected;
}

std::string obstacle_in_protocol(const Capture& capture) {
  for (const ProtocolEvent& event : capture.protocol_events) {
    if (!rea_records(event)) continue;
    if (!is_one_of(event.protocol, "http websocket")) {
      return format("it has no {} events", printable(event.protocol));
    }
    if (event.frame == "binary") return "it has no binary WebSocket messages";
    const std::string_view outcome = word_of(kOutcomeWords, event.outcome);
    if (!is_one_of(outcome, "matched unmatched script_exhausted disconnected too_large")) {
      return format("it has no outcome \"{}\"", outcome);
    }
    if (event.direction != "request" && !is_utf8(event.data)) {
      return "it holds only UTF-8, and a body or message is not";
    }
  }
  return "";
}

std::string obstacle_to_rea(const Capture& capture, const std::vector<Frame>& frames) {
  if (!is_one_of(name_of(capture.exit.reason), "exited timeout idle_timeout")) {
    return format("it has no exit reason \"{}\"", name_of(capture.exit.reason));
  }
  if (!capture.commands.empty())
    return "it holds one command, and \"shell\" or \"run\" gives several";
  if (!capture.programs.empty()) return "it holds one program, and \"start\" adds more";
  if (capture.streams) return "it holds a terminal's output, and this run had pipes";
  if (capture.evidence->terminal_size != TerminalSize{}) return "its terminal is always 80 by 24";
  if (!std::all_of(frames.begin(), frames.end(), [](const Frame& f) { return is_utf8(f.data); })) {
    return "it holds only UTF-8, and the output is not";
  }
  for (const auto& [key, value] :
       {std::pair("owned_process_group", "verified"), std::pair("temporary_root", "removed")}) {
    const auto found = capture.evidence->cleanup.find(key);
    if (found == capture.evidence->cleanup.end() || found->second != value) {
      return format("it always says that {} was {}, and here it was not", key, value);
    }
  }
  return obstacle_in_protocol(capture);
}

std::vector<std::string> rea_limitations(const Capture& capture) {
  std::vector<std::string> notes = capture.evidence->limitations;
  const auto note_if = [&](bool present, std::string_view what) {
    if (present) notes.push_back(format("Version 2 has no place for this run's {}.", what));
  };
  const std::vector<ProtocolEvent>& events = capture.protocol_events;
  note_if(std::any_of(events.begin(), events.end(), [](const auto& e) { return !e.host.empty(); }),
          "host names");
  note_if(!capture.checkpoints.empty(), "checkpoints");
  note_if(capture.processes.tree.has_value(), "process tree");
  note_if(!capture.processes.leftovers.empty(), "leftover processes");
  note_if(!capture.processes.services.empty(), "service events");
  note_if(!capture.shim_calls.empty(), "shim calls");
  note_if(!capture.accesses.empty(), "accesses");
  note_if(!capture.findings.empty(), "findings");
  return notes;
}

std::vector<Unobserved> rea_unknowns(const Capture& capture) {
  std::vector<Unobserved> unknowns = capture.residual_unknowns;
  for (Unobserved& unknown : unknowns) {
    if (is_one_of(unknown.scope, "terminal exit process filesystem protocol cleanup network"))
      continue;
    unknown = {"process", format("{}: {}", unknown.scope, unknown.reason)};
  }
  if (!capture.from_rea_v2) {
    unknowns.push_back(
        {"process", "Version 2 holds only samples, which can miss short processes."});
  }
  return unknowns;
}

void write_rea_normalization(JsonLayout& out, const Normalization& settings) {
  out.key("normalization").open_object(kOneLine).key("paths").flag(settings.paths);
  out.key("pids").flag(settings.pids).key("ports").flag(settings.ports);
  out.key("time_bucket_ms").number(settings.time_bucket_ms).key("patterns").open_list(kLineEach);
  for (const Normalization::Pattern& pattern : settings.patterns) {
    out.open_object(kOneLine).key("pattern").text(pattern.text);
    out.key("replacement").text(pattern.replacement).close();
  }
  out.close().close();
}

void write_rea_sample(JsonLayout& out, const ProcessSample& sample) {
  out.open_object(kOneLine).key("at_ms").number(sample.at_ms).key("pid").number(sample.pid);
  out.key("parent_pid").number(sample.parent_pid).key("command").text(sample.command).close();
}

void write_rea_events(JsonLayout& out, const Capture& capture) {
  const std::vector<std::int64_t>& times = capture.evidence->protocol_times_ms;
  out.key("protocol_events").open_list(kLineEach);
  std::int64_t sequence = 0;
  for (size_t i = 0; i < capture.protocol_events.size(); ++i) {
    const ProtocolEvent& event = capture.protocol_events[i];
    if (!rea_records(event)) continue;
    out.open_object(kOneLine).key("sequence").number(sequence++);
    out.key("at_ms").number(i < times.size() ? times[i] : 0).key("protocol").text(event.protocol);
    out.key("direction").text(event.direction).key("method");
    event.method.empty() ? out.null() : out.text(event.method);
    const bool withheld = event.direction == "request" && !event.data.empty();
    out.key("path").text(event.path).key("data");
    out.text(withheld ? "<redacted-request-body>" : event.data);
    const bool too_large = event.outcome == EventOutcome::kTooLarge;
    out.key("outcome")
        .text(word_of(kOutcomeWords, too_large ? EventOutcome::kUnmatched : event.outcome))
        .close();
  }
  out.close();
}

void write_rea_files(JsonLayout& out, const Capture& capture) {
  std::set<std::string_view> changed;
  for (const FileEffect& effect : capture.filesystem_effects) changed.insert(effect.path);
  std::map<std::string_view, std::pair<const FileRecord*, const FileRecord*>> states;
  for (const bool after : {false, true}) {
    out.key(after ? "files_after" : "files_before").open_list(kLineEach);
    for (const FileRecord& record :
         after ? capture.evidence->files_after : capture.evidence->files_before) {
      // REA does not look at HOME, so only what happened there is worth a place.
      if (record.path.starts_with("~/") && !changed.contains(record.path)) continue;
      write_file_record(out, record);
      (after ? states[record.path].second : states[record.path].first) = &record;
    }
    out.close();
  }
  out.key("filesystem_effects").open_list(kLineEach);
  for (const auto& [path, pair] : states) {
    const auto [before, after] = pair;
    out.open_object(kLineEach).key("path").text(path).key("status");
    out.text(before == nullptr                                           ? "created"
             : after == nullptr                                          ? "deleted"
             : changed.contains(path) || before->sha256 != after->sha256 ? "modified"
                                                                         : "unchanged");
    for (const auto& [key, record] : {std::pair("before", before), std::pair("after", after)}) {
      out.key(key);
      record != nullptr ? write_file_record(out, *record) : void(out.null());
    }
    out.close();
  }
  out.close();
}

}  // namespace

Result<std::string> write_rea_v2(const Capture& capture) {
  if (!capture.evidence) {
    return fail(Status::kBadInput,
                "cannot export a baseline as REA version 2, which needs the evidence; use a "
                "capture from \"retake run\"");
  }
  const std::vector<Frame> frames = rea_frames(*capture.evidence);
  if (const std::string obstacle = obstacle_to_rea(capture, frames); !obstacle.empty()) {
    return fail(Status::kBadInput, "REA version 2 cannot describe this run: {}", obstacle);
  }
  JsonLayout out;
  out.open_object(kLineEach).key("schema_version").number(kReaVersion);
  write_rea_normalization(out, capture.normalization);
  out.key("frames").list(frames, [&](JsonLayout& to, const Frame& frame) {
    to.open_object(kOneLine).key("sequence").number(&frame - frames.data());
    to.key("at_ms").number(frame.at_ms).key("data").text(frame.data).close();
  });
  write_exit(out, capture.exit);
  out.key("process_samples").list(capture.evidence->process_samples, write_rea_sample);
  write_rea_events(out, capture);
  write_rea_files(out, capture);
  out.key("truncated").flag(!capture.truncations.empty() || capture.evidence->frames_truncated);
  out.key("limitations").texts(rea_limitations(capture), kLineEach);
  write_unknowns(out, rea_unknowns(capture), 1);
  out.key("cleanup").open_object(kOneLine).key("owned_process_group").text("verified");
  out.key("temporary_root").text("removed").close();
  return out.close().finish();
}

}  // namespace retake
