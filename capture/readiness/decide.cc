#include "capture/readiness/decide.h"

#include <algorithm>

namespace retake::capture {
namespace {

/// A timer shorter than this is taken for part of the answer to the last input.
constexpr Nanos kShortTimer = 60 * kMillisecond;
/// How long a tree that never stops ticking is watched: once it is known to, where it draws
/// nothing, and where it draws, which may be an animation with an end.
constexpr Nanos kKnownRestless = 70 * kMillisecond;
constexpr Nanos kSilentRestless = kShortestSpin;
constexpr Nanos kDrawingRestless = 1500 * kMillisecond;
/// How long a person would wait for a prompt before pressing a key regardless.
constexpr Nanos kPatience = 2 * kSecond;
/// How long a process that handles SIGALRM is given to show that it set an alarm.
constexpr Nanos kAlarmGrace = 3 * kSecond;
/// Longer than TCP delays an acknowledgement or a first retransmission.
constexpr Nanos kSocketGrace = 300 * kMillisecond;
/// The CPU time that work beside a reader gets.
constexpr Nanos kBackgroundWork = 4 * kSecond;
/// The CPU time that a program gets while its memory grows.
constexpr Nanos kLongestLoad = 8 * kSecond;

constexpr const char* kPollsForInput = "the target polls for input and never waits for it";

bool is_short(std::optional<Nanos> timeout) { return timeout && *timeout < kShortTimer; }

bool can_fire(std::optional<Nanos> timeout, const Scan& scan) {
  return timeout && *timeout < scan.run_timeout;
}

class Decider {
 public:
  Decider(const Scan& scan, const WaitTimes& times, const Habits& habits, ReadyCondition need)
      : scan_(scan), times_(times), habits_(habits), need_(need) {}

  Decision decide() {
    if (scan_.virtual_clock) habits_.horizon.look(scan_.virtual_clock->now, is_at_rest());
    Decision decision = !scan_.idle           ? when_busy()
                        : scan_.virtual_clock ? on_virtual_clock()
                                              : when_quiet();
    if (decision.kind == Kind::kReady || decision.kind == Kind::kNeverReady) {
      if (scan_.virtual_clock && scan_.virtual_clock->brief) habits_.horizon = {};
      habits_.answer_horizon = 0;
      if (scan_.idle) habits_.habitual_timeout = reader_timeout();
    }
    decision.habits = habits_;
    return decision;
  }

 private:
  using Kind = Decision::Kind;
  using enum ReadyCondition;

  static Decision wait() { return {}; }
  static Decision ready(const char* guessed = "") { return {Kind::kReady, guessed}; }

  const process::WaitSummary& waiting() const { return scan_.idle->waiting; }
  bool between_keys() const { return habits_.horizon.cause() == Horizon::Cause::kKey; }
  bool needs_idle() const { return need_ == kIdle || need_ == kIdleBeforeStop; }
  bool needs_no_reader() const { return need_ == kQuiet || need_ == kInstant || needs_idle(); }

  bool reads_all_the_way() const {
    return waiting().reader && (!waiting().nested_terminal || waiting().nested_reader);
  }

  /// A server that waits for clients is as far as a reader that waits for keys.
  bool serves() const {
    const bool may_be_leaving = habits_.signalled && waiting().timeout &&
                                *waiting().timeout <= kPatience && times_.asleep < kPatience;
    return scan_.listens && need_ != kReader && !may_be_leaving;
  }

  std::optional<Nanos> reader_timeout() const {
    if (!waiting().reader) return waiting().timeout;
    return waiting().reader_timeout ? waiting().reader_timeout : scan_.read_timeout;
  }

  bool runs_out_within(std::optional<Nanos> timeout, Nanos horizon) const {
    return timeout && *timeout + times_.asleep - times_.unmoved <= horizon &&
           times_.asleep <= horizon + kShortTimer;
  }

  bool awaits_answering_timer() const {
    if (habits_.answer_horizon == 0) return false;
    // A program that always waits with this time-out is back in its usual loop after one round.
    if (reader_timeout() == habits_.habitual_timeout && times_.naps > 1) return false;
    return runs_out_within(reader_timeout(), habits_.answer_horizon);
  }

  bool awaits_near_timer() {
    if (waiting().reader || serves() || (habits_.ticks && !habits_.signalled)) return false;
    const Nanos horizon = need_ == kIdle ? Horizon::kUsual : kPatience;
    if (runs_out_within(waiting().timeout, horizon)) return true;
    habits_.ticks = waiting().timeout && *waiting().timeout <= horizon;
    habits_.signalled = false;
    return false;
  }

  /// Where a reply or a synchronized update is unfinished.
  std::optional<Decision> when_unfinished() const {
    if (scan_.reply_delayed) {
      // A step that needs no reader may be there to interrupt a slow reply.
      const bool may_interrupt = needs_no_reader() || need_ == kInterrupt;
      return may_interrupt && times_.asleep >= kPatience
                 ? ready("a delayed reply was still pending")
                 : wait();
    }
    if (scan_.in_synchronized_update) {
      if (!stands_still(scan_, times_, 0) &&
          (!waiting().reader || times_.asleep_in_silence < kPatience))
        return wait();
      if (waiting().reader || needs_no_reader() || need_ == kScreen) {
        return ready("the target left a synchronized update open");
      }
    }
    return std::nullopt;
  }

  /// On real time, where a timer cannot be run forward and only short ones are waited out.
  Decision when_quiet() {
    if (const auto decision = when_unfinished()) return *decision;
    if (awaits_answering_timer() || (needs_idle() && awaits_near_timer())) return wait();
    if (!needs_no_reader() && !reads_all_the_way() && !serves()) return without_reader();

    habits_.polls = habits_.polls && needs_no_reader();
    const bool unread = scan_.idle->unread_input && !needs_no_reader() && !serves();
    if (!unread && between_keys() && !waiting().hidden) return ready();
    if (!unread && !is_short(waiting().timeout) && !is_short(waiting().helper_timeout)) {
      if (waiting().hidden && times_.asleep_in_silence < kShortTimer) return wait();
      habits_.restless = false;
      if (waiting().hidden) return ready("part of the tree hides what it waits for");
      const bool ticks_on =
          needs_idle() && habits_.ticks && waiting().timeout && !waiting().reader && !serves();
      return ready(ticks_on ? "the program's timers never stop" : "");
    }
    if (habits_.restless
            ? times_.asleep < kKnownRestless
            : times_.asleep_in_silence < kSilentRestless && times_.asleep < kDrawingRestless) {
      return wait();
    }
    habits_.restless = true;
    return ready(unread ? "the target leaves input unread"
                        : "the target's short timers never stop");
  }

  bool has_polled_long_enough() const {
    if (habits_.polls && between_keys()) return !scan_.idle->unread_input;
    if (times_.naps < 3 || scan_.idle->unread_input) return false;
    if (habits_.polls) return times_.asleep >= kKnownRestless;
    if (scan_.takes_keys) {
      return times_.asleep_in_silence >= (need_ == kBeforeStop ? kPatience : kSilentRestless) ||
             (need_ != kBeforeStop && times_.asleep >= kDrawingRestless);
    }
    // With whole lines a polling loop looks like any slow job. Input that comes too early only
    // waits.
    return need_ == kReader &&
           (times_.asleep_in_silence >= kPatience || times_.asleep >= 3 * kPatience);
  }

  Decision without_reader() {
    if (waiting().reader) {
      return times_.asleep < kPatience
                 ? wait()
                 : ready("nothing reads the terminal that the target runs inside its own");
    }
    if (waiting().hidden && !scan_.idle->unread_input) {
      const Nanos enough = scan_.takes_keys ? kShortTimer : kPatience;
      if (!scan_.blocked_reader && times_.asleep_in_silence < enough &&
          times_.asleep < 2 * kPatience)
        return wait();
      return ready("the target's /proc entries cannot be read");
    }
    if (need_ == kInterrupt) {
      if (!waiting().timeout || *waiting().timeout > kPatience) return ready();
      if (times_.asleep >= kPatience) return ready("the target never waited for input");
    }
    if (waiting().timeout && has_polled_long_enough()) {
      habits_.polls = true;
      return ready(kPollsForInput);
    }
    const bool may_stand = need_ == kScreen || (need_ == kBeforeStop && scan_.has_company);
    if (may_stand && stands_still(scan_, times_, waiting().may_have_alarm ? kAlarmGrace : 0))
      return ready();
    if (need_ == kReader && nothing_can_wake(scan_, times_, kAlarmGrace))
      return {Kind::kNeverReady};
    return wait();
  }

  bool deadline_by(Nanos limit) const {
    return scan_.virtual_clock->next_deadline && *scan_.virtual_clock->next_deadline <= limit;
  }

  static Decision jump(Nanos limit = INT64_MAX) { return {.kind = Kind::kJump, .limit = limit}; }

  bool reads() const { return reads_all_the_way() || scan_.blocked_reader; }

  /// It sleeps and wakes with its terminal set up for keys, and nothing waits on that.
  bool seems_to_poll() const {
    return scan_.takes_keys && !waiting().reader && waiting().timeout &&
           (habits_.polls || times_.naps > 3);
  }

  /// The time that it spends in this state counts towards its horizon.
  bool is_at_rest() const {
    if (!scan_.idle || scan_.in_synchronized_update) return false;
    if (scan_.reply_delayed && (scan_.virtual_clock->paced || !needs_no_reader())) return false;
    return needs_no_reader() || reads() || serves() ||
           (seems_to_poll() && !scan_.idle->unread_input);
  }

  Horizon::Reach reach() const {
    const bool takes_input = reads() || (seems_to_poll() && (habits_.polls || !needs_no_reader()));
    if (need_ == kInstant) return {};
    if (!takes_input) {
      if (!needs_idle() || serves()) return {Horizon::kShort};
      return {need_ == kIdle ? Horizon::kUsual : kPatience};
    }
    const bool is_last = need_ == kBeforeStop || need_ == kIdleBeforeStop;
    Horizon::Reach reach = scan_.virtual_clock->brief
                               ? habits_.horizon.brief_reach(needs_no_reader())
                               : habits_.horizon.reach(scan_.takes_keys, is_last);
    if (reads() || habits_.polls) return reach;
    // A program that is on its way out looks the same, and seldom draws.
    const bool may_be_leaving = is_last && times_.asleep_in_silence * 2 >= times_.asleep;
    reach.least = std::max(reach.least, may_be_leaving ? 5 * kPatience : Horizon::kAtStart);
    return reach;
  }

  Decision on_virtual_clock() {
    const Scan::VirtualClock& clock = *scan_.virtual_clock;
    if (!is_at_rest()) return towards_rest();
    // The terminal's own time-out, by which some tell a bare Escape, runs on real time.
    if (waiting().reader && scan_.read_timeout && *scan_.read_timeout <= habits_.answer_horizon &&
        times_.naps < 2) {
      return jump(clock.now);
    }
    Horizon::Reach wanted = reach();
    if (need_ != kInstant) wanted.least = std::max(wanted.least, habits_.answer_horizon);
    const Nanos limit = habits_.horizon.limit(wanted, scan_.screen_text);
    if (deadline_by(limit)) return jump(limit);
    // Programs tell keys from a paste by the time between them.
    const bool moves_on = clock.paced || (scan_.takes_keys && !clock.brief);
    if (const Nanos end = habits_.horizon.end(limit); moves_on && clock.now < end) return jump(end);
    habits_.horizon.finish(wanted);
    habits_.restless = false;
    if (needs_no_reader()) return ready();
    habits_.polls = !reads() && !serves();
    return ready(habits_.polls ? kPollsForInput : "");
  }

  Decision towards_rest() {
    if (scan_.virtual_clock->paced) {
      if (const auto decision = when_unfinished()) return *decision;
      if (needs_no_reader() || reads() || serves()) return ready();
      return habits_.polls && seems_to_poll() ? jump() : without_reader();
    }
    const bool unfinished = scan_.in_synchronized_update || scan_.reply_delayed;
    if (need_ == kInterrupt && !(unfinished && reads()))
      return deadline_by(scan_.virtual_clock->now + kPatience - times_.asleep) ? jump() : ready();
    if (deadline_by(INT64_MAX)) return jump();
    return needs_no_reader() || reads() || serves() ? ready() : without_reader();
  }

  bool has_worked_long_enough() const {
    if (habits_.restless || habits_.polls)
      return times_.spun >= (between_keys() ? 1 : kShortestSpin);
    if (!scan_.busy.reader) return times_.spun >= kPatience;
    return must_hurry() || (times_.spun >= kBackgroundWork && !may_be_loading());
  }

  /// On a slow host, the steps that follow need some of the run's time too.
  bool must_hurry() const { return times_.real >= scan_.longest_run / 2; }

  /// A loop that polls soon has all its memory. A program that loads on a slow host takes more.
  bool may_be_loading() const {
    return scan_.busy.since_new_memory < kPatience / 2 && times_.spun < kLongestLoad &&
           !must_hurry();
  }

  Decision when_busy() {
    if (!has_worked_long_enough() || scan_.in_synchronized_update) return wait();
    if (scan_.busy.unread_input && (between_keys() || !(needs_no_reader() || need_ == kInterrupt)))
      return wait();
    if (scan_.busy.reader) {
      habits_.restless = true;
      return ready("the target waits for input while part of it never rests");
    }
    if (needs_no_reader() || need_ == kInterrupt) {
      if (needs_idle() && !habits_.restless && may_be_loading()) return wait();
      habits_.restless = habits_.restless || needs_idle();
      return ready("the target never rests");
    }
    if (!scan_.takes_keys || (!habits_.polls && !scan_.busy.spins_on_system_calls)) return wait();
    if (!habits_.polls && may_be_loading()) return wait();
    habits_.polls = true;
    return ready(kPollsForInput);
  }

  const Scan& scan_;
  const WaitTimes& times_;
  Habits habits_;
  ReadyCondition need_;
};

}  // namespace

Decision decide(const Scan& scan, const WaitTimes& times, const Habits& habits,
                ReadyCondition need) {
  return Decider(scan, times, habits, need).decide();
}

bool stands_still(const Scan& scan, const WaitTimes& times, Nanos alarm_grace) {
  if (!scan.idle || scan.reply_delayed || scan.idle->has_set_aside) return false;
  const process::WaitSummary& waiting = scan.idle->waiting;
  if (waiting.on_socket && scan.host_network) return false;
  if (waiting.reader && scan.read_timeout) return false;
  const Nanos socket_grace = waiting.on_socket ? std::min(alarm_grace, kSocketGrace) : 0;
  if (scan.virtual_clock && !scan.virtual_clock->paced)
    return !scan.virtual_clock->next_deadline && times.unmoved >= socket_grace;
  if (waiting.hidden || can_fire(waiting.timeout, scan)) return false;
  if (waiting.on_socket && can_fire(waiting.helper_timeout, scan)) return false;
  return times.unmoved >= (waiting.may_have_alarm ? alarm_grace : socket_grace);
}

bool nothing_can_wake(const Scan& scan, const WaitTimes& times, Nanos alarm_grace) {
  return stands_still(scan, times, alarm_grace) && !can_fire(scan.idle->others_timeout, scan);
}

}  // namespace retake::capture
