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
bool is_catching_up(Session& session, const WaitLoop& vigil, Nanos gap) {
  if (session.has_virtual_clock() || vigil.asleep() >= gap) return false;
  if (session.parts().network.delaying()) return true;
  const auto nap = vigil.nap_length();
  return nap && vigil.asleep() - vigil.unmoved() + *nap <= gap;
}

/// False where the run ends first.
bool await_moment(Session& session, Nanos due, Nanos gap, Nanos cpu_limit) {
  const Alarm alarm = session.clock().at(due, [] {});
  for (WaitLoop vigil(session); vigil.next() && !session.root_ending();) {
    if (session.clock().now() < due) {
      vigil.jump();
    } else if (vigil.quiet() == nullptr) {
      if (vigil.busy_scan().cpu >= cpu_limit && !vigil.busy_scan().processes.empty()) return true;
    } else if (!vigil.jump(due) && !is_catching_up(session, vigil, gap)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void play_events(Session& session, const Surroundings& surroundings, const OutputLog& log,
                 Observation& observation) {
  const auto& events = session.scenario().events;
  const Nanos cpu_of_setup = session.parts().reaper.usage().cpu_us * kMicrosecond;
  ProgramIo& io = session.io();
  Nanos last = 0;
  for (size_t index = 0; index < events.size(); ++index) {
    const Event& event = events[index];
    const Nanos at = event.at_ms * kMillisecond;
    const Nanos cpu_limit = cpu_of_setup + at + (event.kind == Event::Kind::kSignal ? 0 : kSecond);
    const std::string data = surroundings.fill(event.data);
    std::string_view left = data;
    do {
      if (!await_moment(session, log.started_at() + at, at - std::exchange(last, at), cpu_limit)) {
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
        observation.failure_state = observe_failure_state(session, summary, event.place);
        return;
      }
      if (!line.empty()) io.send(line);
    } while (!left.empty());

    if (event.kind == Event::Kind::kSignal) session.signal_root(event.signal);
    if (event.kind != Event::Kind::kResize) continue;
    if (const auto resized = io.resize(event.size); !resized) {
      session.interrupt({.fault = Problem{Status::kInconclusive, resized.error().message}});
    }
    if (io.terminal() == nullptr) session.signal_root(SIGWINCH);
  }
}

}  // namespace retake::capture
