#include <algorithm>

#include "base/json.h"
#include "base/utf8.h"
#include "pty/playback.h"
#include "report/show/formats.h"

namespace retake::report {
namespace {

/// Takes from `pending` all but a character that the next frame may complete. A cast is JSON, so
/// a byte that is not UTF-8 becomes U+FFFD.
std::string take_whole_characters(std::string& pending, bool at_end) {
  std::string text;
  std::string_view rest = pending;
  while (!rest.empty()) {
    const Utf8Char next = decode_utf8(rest);
    const auto continues = [](char byte) { return (byte & 0xC0) == 0x80; };
    if (!next.valid && !at_end && rest.size() < 4 && next.code >= 0xC2 &&
        std::all_of(rest.begin() + 1, rest.end(), continues)) {
      break;
    }
    text += next.valid ? rest.substr(0, next.size) : "\uFFFD";
    rest.remove_prefix(next.size);
  }
  pending = std::string(rest);
  return text;
}

/// A cast has one terminal: the target's, or else that of the last program to be started.
std::string program_to_cast(const std::vector<Frame>& frames) {
  std::vector<std::string> started{kShellName};
  for (const Frame& frame : frames) {
    if (frame.program.empty()) return "";
    if (std::count(started.begin(), started.end(), frame.program) == 0)
      started.push_back(frame.program);
  }
  return started.back();
}

}  // namespace

std::string asciicast(const Evidence& evidence) {
  std::string out = to_json(Json::object({{"version", 2},
                                          {"width", evidence.terminal_size.columns},
                                          {"height", evidence.terminal_size.rows}})) +
                    "\n";
  std::int64_t now = 0;
  const auto add_event = [&](std::int64_t at_ms, const char* kind, std::string_view data) {
    if (data.empty()) return;
    now = std::max(now, at_ms);
    out += format("[{}.{:03}, \"{}\", ", now / 1000, now % 1000, kind);
    append_json_string(out, data);
    out += "]\n";
  };
  std::string pending;
  auto step = evidence.steps.begin();
  const auto add_steps_before = [&](std::int64_t frame) {
    for (; step != evidence.steps.end() && step->frames_before <= frame; ++step) {
      add_event(step->at_ms, "m", step->step);
    }
  };
  const std::string program = program_to_cast(evidence.frames);
  std::int64_t frames_added = 0;
  for (const Frame& frame : evidence.frames) {
    add_steps_before(frames_added++);
    if (frame.program != program) continue;
    if (pty::resize_of(frame)) add_event(frame.at_ms, "r", frame.data);
    pending += pty::drawn_bytes(frame);
    add_event(frame.at_ms, "o", take_whole_characters(pending, false));
  }
  add_event(now, "o", take_whole_characters(pending, true));
  add_steps_before(INT64_MAX);
  return out;
}

}  // namespace retake::report
