#include "cli/record/recorder.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/os/signals.h"
#include "base/text.h"
#include "pty/emulator.h"
#include "schemas/scenario/step_text.h"
#include "schemas/scenario/verbs.h"

namespace retake::cli {
namespace {

// How long a step is held back for a target that is still at work. Nobody waits on piped input.
constexpr std::int64_t kPersonsPatienceMs = 1000;
constexpr std::int64_t kHurriedPatienceMs = 50;
constexpr std::int64_t kPipesPatienceMs = 30'000;
/// How long the rest of a key's sequence may take to arrive.
constexpr int kSequenceGapMs = 25;
constexpr size_t kMostQueuedSteps = 10'000;

bool presses_ctrl(const Step& step, std::string_view characters) {
  const Key key = pressed_key(step);
  return key.ctrl && !key.alt && contains(characters, key.name);
}
bool interrupts_target(const Step& step) { return presses_ctrl(step, "cz\\"); }
bool ends_recording(const Step& step) { return presses_ctrl(step, "]"); }

/// The start of the last line that has text, up to what may differ from run to run.
std::string last_steady_words(const pty::RecentText& recent) {
  const size_t last = recent.text.find_last_not_of(" \n");
  if (last == std::string::npos) return "";
  const size_t begin = recent.text.rfind('\n', last) + 1;
  size_t end = begin;
  while (end <= last && end - begin < 40 && !recent.echoed[end] && recent.text[end] >= ' ' &&
         recent.text[end] <= '~' && !contains("0123456789/", {&recent.text[end], 1})) {
    ++end;
  }
  return std::string(trim(std::string_view(recent.text).substr(begin, end - begin)));
}

/// The longest start of `words` that a normalized screen has too. Text that was cut inside a secret
/// would get past those who look for the whole of it.
std::string without_start_of_secret(std::string_view words, const Screen& screen) {
  std::string shown;
  for (const Line& line : screen.lines) shown += line.text;
  while (!contains(shown, words)) words.remove_suffix(1);
  return std::string(trim(words));
}

}  // namespace

void InputRecorder::drive(capture::LiveRun& run) {
  run_ = &run;
  input_watch_ =
      FdWatch(run.loop(), STDIN_FILENO, FdWatch::kReadable, [this](unsigned) { read_input(); });
  const auto resizes = SignalWatch::create(run.loop(), {SIGWINCH}, [this](int) {
    if (!console_.is_terminal()) return;
    const TerminalSize size = console_size();
    queue_.push_back(
        make_step("resize", Json::object({{"columns", size.columns}, {"rows", size.rows}})));
  });
  bool stopped = false;
  while (!stopped) {
    // A plain file cannot be watched, and never makes a reader wait.
    while (!input_watch_ && queue_.empty() && !input_ended_) read_input();
    if (!run.serve_until([this] { return !queue_.empty() || input_ended_; }) || run.over()) break;
    if (queue_.empty()) {
      end_input();
      break;
    }
    Step step = std::move(queue_.front());
    queue_.pop_front();
    taken_.push_back(step);
    if (input_watch_) input_watch_.set_events(FdWatch::kReadable);
    stopped = console_.is_terminal() && ends_recording(step);
    if (stopped) {
      stop_target();
    } else {
      take(std::move(step));
    }
  }
  end_entry();
  // Keys typed at a target that ended without asking for them would fail the replay.
  if (run.over() && unread_from_ && *unread_from_ < script_.steps.size()) {
    script_.steps.resize(*unread_from_);
  }
  input_watch_.reset();
  console_.take_keyboard_back();
}

std::deque<Step> InputRecorder::input() const {
  std::deque<Step> all = taken_;
  all.insert(all.end(), queue_.begin(), queue_.end());
  return all;
}

void InputRecorder::on_output(std::string_view bytes) {
  output_bytes_ += static_cast<std::int64_t>(bytes.size());
  last_activity_ = monotonic_now();
  console_.show(bytes);
}

void InputRecorder::read_input() {
  if (queue_.empty()) idle_time_ += monotonic_now() - last_activity_;
  last_activity_ = monotonic_now();
  char buffer[4096];
  const ssize_t got = ::read(STDIN_FILENO, buffer, sizeof buffer);
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (got > 0) decoder_.feed({buffer, static_cast<size_t>(got)}, console_.is_terminal(), queue_);
  pollfd input{STDIN_FILENO, POLLIN, 0};
  if (got <= 0 || (decoder_.undecided() && ::poll(&input, 1, kSequenceGapMs) == 0)) {
    decoder_.decide(queue_);
  }
  input_ended_ = got <= 0;
  if (input_ended_) input_watch_.reset();
  if (input_watch_ && queue_.size() > kMostQueuedSteps) input_watch_.set_events(FdWatch::kNone);
}

/// Whether the target came to rest. A key that interrupts it does not wait long for that.
bool InputRecorder::await_target(const Step& next) {
  std::int64_t patience = interrupts_target(next) ? kPersonsPatienceMs : kPipesPatienceMs;
  if (console_.is_terminal()) {
    patience = target_busy_ || interrupts_target(next) ? kHurriedPatienceMs : kPersonsPatienceMs;
  }
  target_busy_ = run_->settle(patience).has_value();
  return !target_busy_;
}

void InputRecorder::take(Step step) {
  const bool settled = await_target(step);
  if (run_->over()) return;
  if (!settled && interrupts_target(step)) note_interrupt();

  const bool types = types_text(step);
  if (entry_ && entry_->outlived(*run_)) end_entry();
  if (types && !entry_) entry_.emplace(*run_, script_.steps.size(), !settled);
  if (entry_ && !step.is<verb::Resize>() && !entry_->take(step)) end_entry();

  if (settled || interrupts_target(step)) unread_from_.reset();
  if (!settled && !interrupts_target(step) && !unread_from_) unread_from_ = script_.steps.size();
  if (!send(step, settled)) return;
  script_.steps.push_back(step);
  if (pressed_key(step) == Key{"Enter"}) {
    script_.steps.push_back(make_step("snapshot", format("enter-{}", ++snapshots_)));
  }
}

/// A snapshot would wait for the work that the person cut short, so its output is waited for.
void InputRecorder::note_interrupt() {
  end_entry();
  if (!script_.steps.empty() && script_.steps.back().is<verb::Snapshot>()) {
    script_.steps.pop_back();
    --snapshots_;
  }
  const std::string words = without_start_of_secret(
      last_steady_words(run_->emulator()->recent_text(false)), run_->screen());
  if (words.size() >= 3) script_.steps.push_back(make_step("wait", words));
}

/// Where the target rests without reading, the step is marked to go regardless.
bool InputRecorder::send(Step& step, bool settled) {
  Step live = types_text(step) ? make_step(step.key, literal_in_scenario(step.value.text())) : step;
  live.timeout_ms = kPersonsPatienceMs;
  // Several lines are several writes, and after a failed wait some would be sent twice.
  const bool checked = settled && !contains(step.value.text(), "\n");
  if (checked && !run_->perform(live)) return true;
  if (run_->over()) return false;
  live.wait_until_ready = false;
  step.wait_until_ready = !checked;
  return !run_->perform(live);
}

void InputRecorder::end_entry() {
  if (!entry_) return;
  const std::optional<std::string> typed = entry_->password(*run_);
  const size_t first = entry_->first_step();
  entry_.reset();
  if (!typed) return;
  script_.steps.resize(std::min(first, script_.steps.size()));
  for (const std::string& line : split_lines(*typed)) {
    if (script_.steps.size() > first) script_.steps.push_back(press_step({"Enter"}));
    if (line.empty()) continue;
    run_->add_sensitive(line);
    script_.add_secret(line);
    script_.steps.emplace_back(make_step("type", line)).sensitive = true;
  }
}

/// A target that waits for input is stopped when the steps run out. Any other needs a signal.
void InputRecorder::stop_target() {
  Step signal = make_step("signal", signal_name(SIGTERM));
  // An empty paste goes through only where the target reads its input.
  Step probe = make_step("paste", "");
  probe.timeout_ms = kPersonsPatienceMs;
  if (!run_->perform(probe) || run_->over()) return;
  note_interrupt();
  unread_from_.reset();
  if (send(signal, false)) script_.steps.push_back(signal);
}

/// The end of piped input is passed on to a target that asks for more.
void InputRecorder::end_input() {
  Step close = make_step("close_stdin", true);
  close.timeout_ms = kPersonsPatienceMs;
  if (console_.is_terminal() || !await_target(close) || run_->over()) return;
  end_entry();
  if (!run_->perform(close)) script_.steps.push_back(close);
}

}  // namespace retake::cli
