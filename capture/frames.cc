// A placeholder is not as long as what it stands for. A program that moves the cursor counts on
// that length, so its normalized frames would draw screens that never existed. Such frames get a
// `redraw`, which paints the real screen as normalizing leaves it.
#include "capture/frames.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "pty/playback.h"
#include "pty/repaint.h"

namespace retake::capture {
namespace {

bool moves_cursor(std::string_view bytes) {
  for (size_t at = 0; (at = bytes.find("\x1b[", at)) != std::string_view::npos;) {
    at = bytes.find_first_not_of("0123456789;", at + 2);
    if (at != std::string_view::npos && contains("ABCDEFGHLMPXadef`@", bytes.substr(at, 1)))
      return true;
  }
  return contains(bytes, "\b");
}

/// Those that move the cursor, and whose output normalizing changed.
std::set<std::string> programs_to_redraw(const std::vector<Frame>& raw,
                                         const std::vector<Frame>& normalized) {
  std::set<std::string> changed;
  for (size_t index = 0; index < raw.size(); ++index) {
    if (raw[index].stream == Frame::Stream::kTerminal && raw[index].data != normalized[index].data)
      changed.insert(raw[index].program);
  }
  std::set<std::string> programs;
  for (const Frame& frame : raw) {
    if (changed.contains(frame.program) && moves_cursor(frame.data)) programs.insert(frame.program);
  }
  return programs;
}

/// `drawn` has the frames without their secrets, so that no screen holds a part of one.
void add_redraws(const std::string& program, const std::vector<Frame>& drawn,
                 const normalize::Normalizer& normalizer, Evidence& evidence) {
  constexpr size_t kMostRedraws = 500;  // Beside those that complete a step's screen.
  std::set<std::int64_t> step_ends;
  for (const StepRecord& step : evidence.steps) step_ends.insert(step.frames_after);
  std::vector<size_t> own;
  for (size_t index = 0; index < drawn.size(); ++index) {
    if (drawn[index].program == program) own.push_back(index);
  }
  const size_t stride = own.size() / kMostRedraws + 1;
  pty::Emulator terminal(evidence.terminal_size);
  Screen shown{.size = evidence.terminal_size};
  for (size_t number = 0; number < own.size(); ++number) {
    const size_t index = own[number];
    pty::play_frame(drawn[index], terminal);
    std::string& redraw = evidence.frames[index].redraw.emplace();
    if (pty::resize_of(drawn[index])) {
      redraw = "\x1b[2J";
      shown = {};
    }
    const bool is_last = number + 1 == own.size();
    const auto step_end = step_ends.upper_bound(static_cast<std::int64_t>(index));
    const bool ends_step = is_last || (step_end != step_ends.end() &&
                                       static_cast<size_t>(*step_end) <= own[number + 1]);
    if (!ends_step && redraw.empty() && (number % stride != 0 || terminal.in_synchronized_update()))
      continue;
    Screen screen = normalizer.screen(terminal.screen());
    screen.cursor_hidden = !terminal.cursor_visible();
    redraw += pty::repaint(shown, screen);
    shown = std::move(screen);
  }
}

void drop_empty_frames(Evidence& evidence) {
  const auto is_empty = [](const Frame& frame) {
    return frame.data.empty() && frame.redraw.value_or("").empty();
  };
  std::vector<std::int64_t> kept_before{0};
  for (const Frame& frame : evidence.frames)
    kept_before.push_back(kept_before.back() + (is_empty(frame) ? 0 : 1));
  for (StepRecord& step : evidence.steps) {
    for (std::int64_t* count : {&step.frames_before, &step.frames_after})
      *count = *count < 0 ? kept_before.back() : kept_before[*count];
  }
  std::erase_if(evidence.frames, is_empty);
}

}  // namespace

void add_frames(std::vector<Frame> raw, const normalize::Normalizer& normalizer,
                normalize::Completeness completeness, Evidence& evidence) {
  evidence.frames = normalizer.frames(raw, completeness);
  if (const auto programs = programs_to_redraw(raw, evidence.frames); !programs.empty()) {
    raw = normalizer.frames_without_secrets(std::move(raw), completeness);
    for (const std::string& program : programs) add_redraws(program, raw, normalizer, evidence);
  }
  drop_empty_frames(evidence);
}

}  // namespace retake::capture
