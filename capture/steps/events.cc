#include "capture/steps/events.h"

#include <csignal>

#include "base/text.h"
#include "capture/failure_state.h"
#include "capture/network/network.h"
#include "capture/steps/wait_loop.h"

namespace retake::capture {
namespace {

/// Load may have kept the tree from its work while the clock ran. The event waits for the timers
/// that an unloaded machine would have fired in the `gap` since the event before.
bool is_catching_up(RunLoop& run_loop, const WaitLoop& wait, Nanos gap) {
  if (run_loop.has_virtual_clock() || wait.asleep() >= gap) return false;
  if (run_loop.parts().network.delaying()) return true;
  const auto nap = wait.nap_length();
  return nap && wait.asleep() - wait.unmoved() + *nap <= gap;
}

/// False where the run ends first.
bool await_moment(RunLoop& run_loop, Nanos due, Nanos gap, Nanos cpu_limit) {
  const Alarm alarm = run_loop.clock().at(due, [] {});
  for (WaitLoop wait(run_loop); wait.next() && !run_loop.root_ending();) {
    if (run_loop.clock().now() < due) {
      wait.jump();
    } else if (wait.quiet() == nullptr) {
      if (wait.busy_scan().cpu >= cpu_limit && !wait.busy_scan().processes.empty()) return true;
    } else if (!wait.jump(due) && !is_catching_up(run_loop, wait, gap)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void play_events(RunLoop& run_loop, const RunLayout& layout, const OutputLog& log,
                 Observation& observation) {
  const auto& events = run_loop.scenario().events;
  const Nanos cpu_of_setup = run_loop.parts().reaper.usage().cpu_us * kMicrosecond;
  ProgramIo& io = run_loop.io();
  Nanos last = 0;
  for (size_t index = 0; index < events.size(); ++index) {
    const Event& event = events[index];
    const Nanos at = event.at_ms * kMillisecond;
    const Nanos cpu_limit = cpu_of_setup + at + (event.kind == Event::Kind::kSignal ? 0 : kSecond);
    const std::string data = layout.variables.expand(event.data);
    std::string_view left = data;
    do {
      if (!await_moment(run_loop, log.started_at() + at, at - std::exchange(last, at), cpu_limit)) {
        observation.notes.push_back(
            format("the run ended before {}", count_of(events.size() - index, "event")));
        return;
      }
      // Each line waits for the answer to the one before, or its echo would race that answer.
      const std::string_view line =
          left.substr(0, std::min(left.size() - 1, left.find_first_of("\r\n")) + 1);
      left.remove_prefix(line.size());
      if (io.would_overflow_line(line)) {
        const std::string summary =
            format("event {} failed: the line is longer than the terminal's line limit of {} bytes",
                   index + 1, pty::kCanonicalLineLimit);
        observation.failure_state = observe_failure_state(run_loop, summary, event.place);
        return;
      }
      if (!line.empty()) io.send(line);
    } while (!left.empty());

    if (event.kind == Event::Kind::kSignal) run_loop.signal_root(event.signal);
    if (event.kind != Event::Kind::kResize) continue;
    if (const auto resized = io.resize(event.size); !resized) {
      run_loop.interrupt({.fault = Problem{Status::kInconclusive, resized.error().message}});
    }
    if (io.terminal() == nullptr) run_loop.signal_root(SIGWINCH);
  }
}

}  // namespace retake::capture
