#include "report/html/player_data.h"

#include <algorithm>

#include "base/text.h"
#include "pty/playback.h"
#include "report/sections.h"

namespace retake::report {
namespace {

constexpr size_t kMostMarksOfAKind = 300;

class MomentList {
 public:
  MomentList(const Capture& capture, LineData& lines)
      : capture_(capture), evidence_(*capture.evidence), lines_(lines) {}

  Json build(size_t most_pictures) {
    show_program(evidence_.frames.front().program);
    const size_t stride = (evidence_.frames.size() + most_pictures - 1) / most_pictures;
    for (size_t index = 0; index < evidence_.frames.size(); ++index) {
      const Frame& frame = evidence_.frames[index];
      add_marks_before(static_cast<std::int64_t>(index), frame.at_ms);
      show_program(frame.program);
      pty::play_frame(frame, *emulator_);
      drawn_at_ = frame.at_ms;
      if (index % stride == 0 && !emulator_->in_synchronized_update()) add_picture();
    }
    add_marks_before(INT64_MAX, INT64_MAX);
    add_picture();
    return std::move(moments_);
  }

 private:
  Json& add_moment(std::int64_t at_ms) {
    now_ = std::max(now_, at_ms);
    return moments_.push(Json::object({{"at", now_}}));
  }

  /// The player follows the program that drew, or was given a step, last.
  void show_program(const std::string& name) {
    emulator_ = &emulators_.try_emplace(name, evidence_.terminal_size).first->second;
  }

  void add_picture() {
    Screen screen = emulator_->visible_screen();
    if (!emulator_->cursor_visible()) screen.cursor = {-1, -1};
    if (screen == shown_) return;
    shown_.lines.resize(screen.lines.size());
    Json rows = Json::array();
    for (size_t row = 0; row < screen.lines.size(); ++row) {
      if (screen.lines[row] == shown_.lines[row]) continue;
      rows.push(Json::array({row, lines_.line(screen.lines[row], Unprintable::kOneCell)}));
    }
    Json& picture = add_moment(drawn_at_).set("picture", Json::object());
    picture.set("columns", screen.size.columns);
    picture.set("rows", screen.size.rows);
    picture.set("cursor", Json::array({screen.cursor.column, screen.cursor.row}));
    picture.set("changes", std::move(rows));
    shown_ = std::move(screen);
  }

  void add_mark(std::int64_t at_ms, const char* kind, std::string_view text,
                std::string_view note) {
    add_picture();
    add_moment(at_ms).set(
        "mark",
        Json::object({{"kind", kind}, {"text", printable(text)}, {"note", printable(note)}}));
  }

  /// Steps know their frame. Requests have only a time, so they go before the first step or frame
  /// that is not earlier.
  void add_marks_before(std::int64_t frame, std::int64_t at_ms) {
    const size_t steps = std::min(evidence_.steps.size(), kMostMarksOfAKind);
    for (; next_step_ < steps && evidence_.steps[next_step_].frames_before <= frame; ++next_step_) {
      const StepRecord& step = evidence_.steps[next_step_];
      add_requests_until(step.at_ms - capture_.normalization.time_bucket_ms);
      if (emulators_.contains(step.program)) show_program(step.program);
      add_mark(step.at_ms, step.failed ? "failed" : "step", step.step,
               step.guessed.empty() ? "" : "readiness was guessed: " + step.guessed);
    }
    add_requests_until(at_ms);
  }

  void add_requests_until(std::int64_t at_ms) {
    const std::vector<std::int64_t>& times = evidence_.protocol_times_ms;
    const size_t count =
        std::min({times.size(), capture_.protocol_events.size(), kMostMarksOfAKind});
    for (; next_request_ < count && times[next_request_] <= at_ms; ++next_request_) {
      add_mark(times[next_request_], "request",
               event_phrase(capture_.protocol_events[next_request_]), "");
    }
  }

  const Capture& capture_;
  const Evidence& evidence_;
  LineData& lines_;
  std::map<std::string, pty::Emulator> emulators_;
  pty::Emulator* emulator_ = nullptr;
  Screen shown_;
  Json moments_ = Json::array();
  std::int64_t now_ = 0;
  std::int64_t drawn_at_ = 0;
  size_t next_step_ = 0;
  size_t next_request_ = 0;
};

}  // namespace

Json player_data(const Capture& capture, size_t most_pictures, LineData& lines) {
  if (!capture.evidence || capture.evidence->frames.empty()) return {};
  return MomentList(capture, lines).build(most_pictures);
}

}  // namespace retake::report
