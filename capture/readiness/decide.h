#pragma once

#include <optional>

#include "base/os/clock.h"
#include "capture/readiness/horizon.h"
#include "process/wait_summary.h"

namespace retake::capture {

/// What must be true of a program before a step.
enum class ReadyCondition {
  kReader,          ///< It has consumed all input, drawn all output, and waits for more input.
  kInterrupt,       ///< The same, or it waits long enough that a person would press Ctrl+C.
  kScreen,          ///< The same as kReader, or it stands still.
  kBeforeStop,      ///< As kReader, with the least guessing, because the target is ended next.
  kQuiet,           ///< Nothing runs, and no short timer is pending.
  kInstant,         ///< As kQuiet, but a virtual clock stays where it is.
  kIdle,            ///< As kQuiet, once it reads or listens, or has no near timer left.
  kIdleBeforeStop,  ///< The same with more patience.
};

/// The run at an instant when no thread in it could run and no byte was on its way.
struct IdleScan {
  process::WaitSummary waiting;  ///< Of one program. The others count as helpers here.
  /// The shortest time-out of the other programs. It is 0 where one hides what it waits for.
  std::optional<Nanos> others_timeout;
  bool unread_input = false;
  bool awaits_outside = false;  ///< An answer may come from beyond the run. Only asked where paced.
  bool has_set_aside = false;   ///< A background job runs on, and is not waited for.
  std::uint64_t fingerprint = 0;  ///< The same for as long as nothing has run.
};

/// What one look at a program found.
struct Scan {
  std::optional<IdleScan> idle;  ///< Nothing where the run was busy.
  struct Busy {
    bool reader = false;
    bool unread_input = false;
    bool spins_on_system_calls = false;
    Nanos since_new_memory = INT64_MAX;  ///< CPU time since it last touched a new page.
  };
  Busy busy;  ///< Filled in once it has been so for long enough to decide anything.

  bool takes_keys = false;  ///< Its input is set up for single keys, or for reads that do not wait.
  std::optional<Nanos> read_timeout;
  bool blocked_reader = false;  ///< Only asked where /proc hides what a thread waits for.
  bool in_synchronized_update = false;
  bool has_company = false;  ///< The scenario has `run` or `start` steps.
  bool listens = false;      ///< It waits for clients. Only asked where it has company.

  bool reply_delayed = false;  ///< A scripted reply waits for its time.
  bool host_network = false;
  Nanos run_timeout = 0;
  Nanos longest_run = 0;  ///< In real time, with the grace for load.
  struct VirtualClock {
    Nanos now = 0;
    std::optional<Nanos> next_deadline;
    bool paced = false;  ///< Only near timers are skipped. The others take real time.
    bool brief = false;  ///< The scenario moves time itself, or its baseline is of version 1.
  };
  std::optional<VirtualClock> virtual_clock;
  size_t screen_text = 0;  ///< A hash. Only asked on a virtual clock.
};

/// One wait so far, in what machine load cannot stretch.
struct WaitTimes {
  /// Time asleep in all, since the last output, and since any thread last ran.
  Nanos asleep = 0;
  Nanos asleep_in_silence = 0;
  Nanos unmoved = 0;
  std::optional<Nanos> nap_length;  ///< The shortest time-out that the present sleep began with.
  int naps = 0;                     ///< How often the run was found asleep after having run.
  Nanos spun = 0;                   ///< CPU time used since it was last quiet.
  Nanos real = 0;                   ///< This alone does stretch. It only bounds patience.
};

/// What earlier looks have shown of a program, so that one which never rests costs a long wait only
/// once.
struct Habits {
  bool restless = false;   ///< It was last let go with short timers pending, or while busy.
  bool polls = false;      ///< It was last let go without anything blocked on the input.
  bool ticks = false;      ///< Its near timers did not run out.
  bool signalled = false;  ///< Its last input was a signal, so it may be shutting down.
  /// It may set a timer of up to this in answer to what it was sent, as for a bare Escape.
  Nanos answer_horizon = 0;
  std::optional<Nanos> habitual_timeout;
  Horizon horizon;
};

struct Decision {
  enum class Kind { kWait, kJump, kReady, kNeverReady };
  Kind kind = Kind::kWait;   ///< kJump: fire the virtual clock's next deadline.
  const char* guessed = "";  ///< Why kReady is a guess; empty where it is known.
  Habits habits;             ///< For the next look.
  Nanos limit = INT64_MAX;   ///< kJump: the clock stops here if no deadline is earlier.
};

/// The least CPU time after which anything is decided about a busy run.
inline constexpr Nanos kShortestSpin = 250 * kMillisecond;

Decision decide(const Scan& scan, const WaitTimes& times, const Habits& habits,
                ReadyCondition need);

/// The program is quiet, and no timer of its own can change that before the run's deadline. What
/// /proc hides, an alarm or a retransmission, is ruled out by watching for `alarm_grace` or a
/// moment.
bool stands_still(const Scan& scan, const WaitTimes& times, Nanos alarm_grace);
/// The same holds for every other program, so only a step can wake it.
bool nothing_can_wake(const Scan& scan, const WaitTimes& times, Nanos alarm_grace);

}  // namespace retake::capture
