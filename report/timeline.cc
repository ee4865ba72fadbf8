#include "report/timeline.h"

#include <algorithm>
#include <map>
#include <utility>

#include "pty/playback.h"
#include "report/sections.h"

namespace retake::report {
namespace {

using MomentVisitor = std::function<void(const Moment&)>;

class FramePlayer {
 public:
  FramePlayer(const Capture& capture, TimelineLimits limits, const MomentVisitor& visit)
      : capture_(capture), evidence_(*capture.evidence), limits_(limits), visit_(visit) {}

  size_t play() {
    const std::vector<Frame>& frames = evidence_.frames;
    const size_t stride = (frames.size() + limits_.pictures - 1) / limits_.pictures;
    terminal_of(frames.front().program).is_stale = true;
    add_pictures();
    for (size_t index = 0; index < frames.size(); ++index) {
      const Frame& frame = frames[index];
      if (!evidence_.steps.empty() && std::cmp_equal(evidence_.steps[0].frames_before, index))
        add_mark(now_, {Mark::Kind::kStart});
      add_steps_complete_after(static_cast<std::int64_t>(index));
      if (!step_is_under_way(static_cast<std::int64_t>(index))) add_requests_until(frame.at_ms);
      PlayedTerminal& terminal = terminal_of(frame.program);
      pty::play_frame(frame, terminal.emulator);
      terminal.is_stale = true;
      now_ = std::max(now_, frame.at_ms);
      if (index % stride == 0 && !terminal.emulator.in_synchronized_update()) add_pictures();
    }
    add_steps_complete_after(INT64_MAX);
    add_requests_until(INT64_MAX);
    add_pictures();
    return left_out_;
  }

 private:
  struct PlayedTerminal {
    pty::Emulator emulator;
    Screen shown;
    bool is_stale = false;
  };

  PlayedTerminal& terminal_of(const std::string& program) {
    const auto found = terminals_.find(program);
    if (found != terminals_.end()) return found->second;
    return terminals_.emplace(program, PlayedTerminal{pty::Emulator(evidence_.terminal_size)})
        .first->second;
  }

  void add_pictures() {
    for (auto& [program, terminal] : terminals_) {
      if (!std::exchange(terminal.is_stale, false)) continue;
      Screen screen = terminal.emulator.visible_screen();
      if (!terminal.emulator.cursor_visible()) screen.cursor = {-1, -1};
      if (screen == terminal.shown) continue;
      terminal.shown = std::move(screen);
      visit_({now_, program, &terminal.shown});
    }
  }

  void add_mark(std::int64_t at_ms, Mark mark) {
    add_pictures();
    now_ = std::max(now_, at_ms);
    visit_({now_, program_, nullptr, std::move(mark)});
  }

  /// The requests that a step brought about are listed after it.
  bool step_is_under_way(std::int64_t frames) const {
    return next_step_ < evidence_.steps.size() &&
           evidence_.steps[next_step_].frames_before <= frames;
  }

  void add_steps_complete_after(std::int64_t frames) {
    for (; next_step_ < evidence_.steps.size(); ++next_step_) {
      const StepRecord& step = evidence_.steps[next_step_];
      if (std::max(step.frames_before, step.frames_after) > frames) return;
      add_requests_until(step.at_ms - step.waited_us / 1000 -
                         capture_.normalization.time_bucket_ms);
      if (next_step_ >= limits_.marks && !step.failed) {
        ++left_out_;
        continue;
      }
      program_ = step.program;
      add_mark(step.at_ms, {step.failed ? Mark::Kind::kFailedStep : Mark::Kind::kStep, step.step,
                            step.guessed.empty() ? "" : "readiness was guessed: " + step.guessed});
    }
  }

  void add_requests_until(std::int64_t at_ms) {
    const std::vector<std::int64_t>& times = evidence_.protocol_times_ms;
    const size_t count = std::min(times.size(), capture_.protocol_events.size());
    for (; next_request_ < count && times[next_request_] <= at_ms; ++next_request_) {
      if (next_request_ >= limits_.marks) {
        ++left_out_;
        continue;
      }
      add_mark(times[next_request_],
               {Mark::Kind::kRequest, event_phrase(capture_.protocol_events[next_request_])});
    }
  }

  const Capture& capture_;
  const Evidence& evidence_;
  TimelineLimits limits_;
  const MomentVisitor& visit_;
  std::map<std::string, PlayedTerminal> terminals_;
  std::string program_;  ///< Of the last step.
  std::int64_t now_ = 0;
  size_t next_step_ = 0;
  size_t next_request_ = 0;
  size_t left_out_ = 0;
};

size_t play_kept_screens(const Capture& capture, size_t most, const MomentVisitor& visit) {
  size_t count = 0;
  const auto play = [&](const std::string& program, const std::optional<TerminalCapture>& kept) {
    if (!kept || kept->steps.empty()) return;
    const auto add = [&](Screen screen) {
      if (++count > most) return;
      if (screen.cursor_hidden) screen.cursor = {-1, -1};
      visit({0, program, &screen, Mark{.text = screen.name}});
    };
    for (const Screen& screen : kept->steps) add(screen);
    if (!kept->screens.empty() && kept->screens.back().name == "final") add(kept->screens.back());
  };
  play("", capture.terminal);
  for (const ProgramCapture& program : capture.programs) play(program.name, program.terminal);
  return count - std::min(count, most);
}

}  // namespace

size_t play_run(const Capture& capture, TimelineLimits limits, const MomentVisitor& visit) {
  if (!capture.evidence || capture.evidence->frames.empty())
    return play_kept_screens(capture, limits.marks, visit);
  return FramePlayer(capture, limits, visit).play();
}

}  // namespace retake::report
