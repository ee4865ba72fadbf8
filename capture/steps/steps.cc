#include "capture/steps/steps.h"

#include <csignal>

#include "base/os/signals.h"
#include "base/text.h"
#include "capture/failure_state.h"
#include "capture/network/network.h"
#include "capture/steps/text_watch.h"
#include "pty/input.h"
#include "schemas/scenario/step_text.h"

namespace retake::capture {
namespace {

constexpr Nanos kLongestEscapeTimeout = 1500 * kMillisecond;
/// Programs put off redrawing after a resize in case another follows; tmux does for 250 ms.
constexpr Nanos kLongestResizeDelay = 300 * kMillisecond;
/// CPU time after which a wait stops expecting the tree to rest before it looks.
constexpr Nanos kBusyWaitLook = 250 * kMillisecond;

bool sends_a_signal(const Key& key) {
  return key.ctrl && !key.alt && (key.name == "c" || key.name == "z" || key.name == "\\");
}

}  // namespace

StepRunner::StepRunner(RunLoop& run_loop, Readiness& readiness, const RunLayout& layout,
                       const OutputLog& log, Observation& observation,
                       std::function<fsdiff::Snapshot()> snapshot_files)
    : run_loop_(run_loop),
      readiness_(readiness),
      layout_(layout),
      log_(log),
      observation_(observation),
      snapshot_files_(std::move(snapshot_files)) {}

std::optional<FailureState> StepRunner::perform(const Step& step) {
  step_started_ = monotonic_now();
  guessed_.clear();
  sought_.clear();
  const Result<> done = dispatch(step);
  observation_.steps.push_back({describe(step), step.place.line, log_.elapsed_ms(),
                                (monotonic_now() - step_started_) / kMicrosecond, guessed_, !done,
                                log_.frame_count()});
  if (done) return std::nullopt;
  const std::string summary = format("step {} ({}) failed: {}", observation_.steps.size(),
                                     describe(step), done.error().message);
  FailureState failure_state = observe_failure_state(run_loop_, summary, step.place);
  failure_state.sought = sought_;
  // What came after the limit was not drawn, so the step may have failed for that alone.
  failure_state.status = log_.truncated() ? Status::kInconclusive : done.error().status;
  return failure_state;
}

Result<> StepRunner::dispatch(const Step& step) {
  switch (step.kind) {
    case Step::Kind::kType: return type(step);
    case Step::Kind::kPaste: return paste(step);
    case Step::Kind::kPress: return press(step);
    case Step::Kind::kClick: return click(step);
    case Step::Kind::kScroll: return scroll(step);
    case Step::Kind::kWaitText:
    case Step::Kind::kWaitRegex:
    case Step::Kind::kWaitGone: return wait_for_text(step);
    case Step::Kind::kWaitFile: return wait_for_file(step);
    case Step::Kind::kWaitRequest: return wait_for_request(step);
    case Step::Kind::kWaitExit: return wait_for_exit(step);
    case Step::Kind::kWaitMs:
    case Step::Kind::kAdvance: return pass_time(step);
    case Step::Kind::kSnapshot:
    case Step::Kind::kCheckpoint: return keep_picture(step);
    case Step::Kind::kResize: return resize(step);
    case Step::Kind::kSignal: return signal(step);
    case Step::Kind::kCloseStdin: return close_stdin(step);
    case Step::Kind::kRelease: return release(step);
  }
  return {};
}

Result<> StepRunner::type(const Step& step) {
  const std::string text = layout_.variables.expand(step.text);
  if (run_loop_.io().terminal() == nullptr) return send_lines(text, step);
  // The Enter key sends a return, which a program in raw mode tells from a line feed.
  return send_lines(replace_all(replace_all(text, "\r\n", "\r"), "\n", "\r"), step);
}

Result<> StepRunner::paste(const Step& step) {
  const std::string text = layout_.variables.expand(step.text);
  if (run_loop_.io().terminal() == nullptr) return send_lines(text, step);
  RETAKE_TRY(await(ReadyCondition::kReader, step));
  const pty::Modes modes = run_loop_.io().modes();
  RETAKE_ASSIGN(const std::string bytes, pty::encode_paste(text, modes));
  return modes.bracketed_paste ? send(bytes) : send_lines(bytes, step);
}

Result<> StepRunner::press(const Step& step) {
  ProgramIo& io = run_loop_.io();
  for (const Key& key : step.keys) {
    ReadyCondition need = ReadyCondition::kReader;
    if (io.terminal() != nullptr && sends_a_signal(key)) {
      need = after_ == After::kInput ? ReadyCondition::kInterrupt : need_for_picture();
    }
    RETAKE_TRY(await(need, step));
    RETAKE_ASSIGN(const std::string bytes, pty::encode_key(key, io.modes()));
    RETAKE_TRY(send(io.terminal() == nullptr && bytes == "\r" ? "\n" : bytes));
  }
  return {};
}

Result<> StepRunner::click(const Step& step) {
  RETAKE_TRY(await(ReadyCondition::kReader, step));
  const pty::Emulator& view = run_loop_.io().views().front();
  sought_ = layout_.variables.expand(step.text);
  const auto at = sought_.empty() ? step.position : view.find(sought_);
  if (!at) return fail(Status::kFailed, "the text is not on the screen");
  if (at->column >= view.size().columns || at->row >= view.size().rows) {
    return fail(Status::kFailed, "that cell is off the screen; columns and rows count from 0");
  }
  sought_.clear();
  pointer_ = at;
  return pty::encode_click(*at, view.modes()).and_then([&](auto bytes) { return send(bytes); });
}

Result<> StepRunner::scroll(const Step& step) {
  // One notch at a time, as programs merge those that arrive together.
  for (std::int64_t left = std::abs(step.amount); left > 0; --left) {
    RETAKE_TRY(await(ReadyCondition::kReader, step));
    const pty::Emulator& view = run_loop_.io().views().front();
    const Position middle{view.size().columns / 2, view.size().rows / 2};
    const int notch = step.amount > 0 ? 1 : -1;
    RETAKE_ASSIGN(const auto bytes,
                  pty::encode_scroll(notch, pointer_.value_or(middle), view.modes()));
    RETAKE_TRY(send(bytes));
  }
  return {};
}

Result<> StepRunner::wait_for_text(const Step& step) {
  const bool gone = step.kind == Step::Kind::kWaitGone;
  const std::string text = layout_.variables.expand(step.text);
  std::optional<Regex> regex;
  if (step.kind == Step::Kind::kWaitRegex) {
    RETAKE_ASSIGN(regex, Regex::compile(text));
  }
  if (!gone) sought_ = text;
  TextWatch watch(run_loop_.io(), text, std::move(regex), !gone);
  auto done = await_condition(
      step, [&] { return gone ? !watch.shown() : watch.appeared() || watch.shown(); });
  if (!done && watch.only_echoed()) {
    done.error().message += "; the text is there only as the terminal's echo of what was typed";
  }
  return done;
}

Result<> StepRunner::wait_for_file(const Step& step) {
  const std::string path = layout_.seen_path(step.text);
  return await_condition(step, [&] { return layout_.reach.exists(path); });
}

Result<> StepRunner::wait_for_request(const Step& step) {
  const std::string path = layout_.variables.expand(step.text);
  const size_t wanted = ++requests_awaited_[path];
  return await_condition(step,
                         [&] { return run_loop_.parts().network.requests_for(path) >= wanted; });
}

Result<> StepRunner::wait_for_exit(const Step& step) {
  return await_condition(step, [&] { return run_loop_.root_ending().has_value(); });
}

Result<> StepRunner::pass_time(const Step& step) {
  const bool is_virtual = run_loop_.has_virtual_clock();
  // Time starts once the target has dealt with its input, and so has set its timers.
  if (is_virtual || step.kind == Step::Kind::kAdvance) {
    RETAKE_TRY(await(ReadyCondition::kInstant, step, true));
  }
  const Alarm alarm = run_loop_.clock().after(step.amount * kMillisecond, [] {});
  WaitLoop wait(run_loop_, time_left(step));
  while (alarm.pending() && wait.next()) wait.jump();
  if (alarm.pending()) return out_of_time(step);
  after_ = is_virtual ? After::kAdvance : After::kWait;
  return {};
}

ReadyCondition StepRunner::need_for_picture() const {
  if (after_ == After::kAdvance) return ReadyCondition::kInstant;
  return after_ == After::kWait ? ReadyCondition::kQuiet : ReadyCondition::kScreen;
}

Result<> StepRunner::keep_picture(const Step& step) {
  RETAKE_TRY(await(need_for_picture(), step, true));
  run_loop_.io().flush();
  if (step.kind == Step::Kind::kCheckpoint) {
    observation_.checkpoints.push_back({step.text, snapshot_files_()});
  } else {
    observation_.snapshots.push_back(run_loop_.io().screen());
    observation_.snapshots.back().screen.name = step.text;
  }
  return {};
}

Result<> StepRunner::resize(const Step& step) {
  RETAKE_TRY(
      await(after_ == After::kAdvance ? ReadyCondition::kInstant : ReadyCondition::kQuiet, step));
  RETAKE_TRY(run_loop_.io().resize(step.size));
  if (run_loop_.io().terminal() == nullptr) run_loop_.signal_root(SIGWINCH);
  readiness_.expect_timer(kLongestResizeDelay);
  after_ = After::kInput;
  return {};
}

Result<> StepRunner::signal(const Step& step) {
  RETAKE_TRY(
      await(after_ == After::kAdvance ? ReadyCondition::kInstant : ReadyCondition::kQuiet, step));
  run_loop_.signal_root(static_cast<int>(step.amount));
  after_ = After::kInput;
  return {};
}

Result<> StepRunner::close_stdin(const Step& step) {
  RETAKE_TRY(await(ReadyCondition::kReader, step));
  run_loop_.io().close_input();
  after_ = After::kInput;
  return {};
}

Result<> StepRunner::release(const Step& step) {
  RETAKE_TRY(
      await(after_ == After::kAdvance ? ReadyCondition::kInstant : ReadyCondition::kQuiet, step));
  run_loop_.parts().network.release(step.text);
  after_ = After::kInput;
  return {};
}

bool StepRunner::await_last_word() {
  const Nanos started = monotonic_now();
  const WaitResult awaited = readiness_.await(ReadyCondition::kBeforeStop, std::nullopt);
  if (!awaited.guessed.empty()) {
    observation_.steps.push_back({"(the steps ran out)", 0, log_.elapsed_ms(),
                                  (monotonic_now() - started) / kMicrosecond, awaited.guessed,
                                  false, log_.frame_count()});
  }
  return awaited.outcome == WaitResult::Outcome::kReady;
}

Result<> StepRunner::await(ReadyCondition need, const Step& step, bool may_have_ended) {
  WaitResult awaited;
  if (step.wait_until_ready) {
    awaited = readiness_.await(need, time_left(step));
  } else if (run_loop_.root_ending()) {
    awaited.outcome = WaitResult::Outcome::kTargetEnded;
  }
  switch (awaited.outcome) {
    case WaitResult::Outcome::kReady:
      if (guessed_.empty()) guessed_ = awaited.guessed;
      return {};
    case WaitResult::Outcome::kTargetEnded:
      readiness_.settle();
      return may_have_ended ? Result<>() : target_ended();
    case WaitResult::Outcome::kNeverReady:
      return fail(Status::kFailed,
                  "the target is not reading its input, and nothing is left that could wake it; "
                  "`ready: false` on the step sends the input regardless");
    default: return out_of_time(step);
  }
}

Result<> StepRunner::await_condition(const Step& step, const std::function<bool()>& holds) {
  constexpr Nanos kAlarmPatience = 3 * kSecond;
  after_ = After::kWait;
  for (WaitLoop wait(run_loop_, time_left(step)); wait.next();) {
    if (run_loop_.root_ending()) {
      readiness_.settle();
      run_loop_.io().flush();
      return holds() ? Result<>() : target_ended();
    }
    const bool may_look =
        wait.quiet() != nullptr || !step.wait_until_ready || wait.spun() >= kBusyWaitLook;
    if (may_look && !run_loop_.io().in_synchronized_update() && holds()) return {};
    if (wait.jump()) continue;
    // A step with its own time-out is given all of it where an alarm cannot be ruled out.
    const bool patient =
        step.timeout_ms && wait.quiet() != nullptr && wait.quiet()->waiting.may_have_alarm;
    if (log_.truncated()) return fail(Status::kInconclusive, "the output passed its limit");
    if (patient || !wait.stands_still(kAlarmPatience)) continue;
    if (holds()) return {};
    return fail(Status::kFailed,
                "nothing more will come, as every process is blocked, with no timer due in time");
  }
  return out_of_time(step);
}

Result<> StepRunner::send(std::string_view bytes) {
  ProgramIo& io = run_loop_.io();
  if (!io.accepts_input()) return fail(Status::kFailed, "standard input is already closed");
  if (io.would_overflow_line(bytes)) {
    return fail(
        Status::kFailed,
        "the line is longer than the terminal's line limit of {} bytes, and the kernel would "
        "drop the rest; give it as `stdin`, or use `stdio: pipes`",
        pty::kCanonicalLineLimit);
  }
  io.send(bytes);
  if (bytes.ends_with('\x1b')) readiness_.expect_timer(kLongestEscapeTimeout);
  after_ = After::kInput;
  return {};
}

Result<> StepRunner::send_lines(std::string_view text, const Step& step) {
  const char line_end = run_loop_.io().terminal() != nullptr ? '\r' : '\n';
  while (!text.empty()) {
    const size_t size = std::min(text.size() - 1, text.find(line_end)) + 1;
    RETAKE_TRY(await(ReadyCondition::kReader, step));
    RETAKE_TRY(send(text.substr(0, size)));
    text.remove_prefix(size);
  }
  return {};
}

std::optional<std::int64_t> StepRunner::time_left(const Step& step) const {
  if (!step.timeout_ms) return std::nullopt;
  return *step.timeout_ms - (monotonic_now() - step_started_) / kMillisecond;
}

Failure StepRunner::out_of_time(const Step& step) const {
  if (run_loop_.interrupted()) return fail(Status::kFailed, "{}", kCutShort);
  return fail(Status::kFailed, "its timeout_ms of {} passed", step.timeout_ms.value_or(0));
}

Failure StepRunner::target_ended() const {
  const process::ExitStatus& ending = *run_loop_.root_ending();
  if (ending.signal) {
    return fail(Status::kFailed, "the target had been ended by {}", signal_name(*ending.signal));
  }
  return fail(Status::kFailed, "the target had exited with code {}", ending.code.value_or(0));
}

}  // namespace retake::capture
