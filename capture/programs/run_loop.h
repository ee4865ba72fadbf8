#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/os/clock.h"
#include "capture/programs/deadline.h"
#include "capture/programs/program.h"
#include "capture/programs/turns.h"
#include "process/sampler.h"
#include "process/spare_cpu.h"
#include "process/tree_scanner.h"
#include "process/wait_summary.h"
#include "schemas/problem.h"

namespace retake::process::trace {
class PacedTime;
}

namespace retake::capture {

class RunSandbox;
class Network;
class Services;
class Tracing;

/// The first cause that cut a run short.
struct Interruption {
  ExitReason reason = ExitReason::kCancelled;
  std::string limit;
  std::optional<Problem> fault;  ///< Where retake, and not the target, could not go on.
};

/// The processes of a run while they live: starting them, serving the loop, and seeing when they
/// are quiet.
class RunLoop {
 public:
  struct Parts {
    Loop& loop;
    Clock& real_clock;
    process::Reaper& reaper;
    RunSandbox& run_sandbox;
    Network& network;
    Services& services;
    Tracing* tracing;
  };

  RunLoop(const Scenario& scenario, Parts parts);

  const Scenario& scenario() const { return scenario_; }
  const Parts& parts() const { return parts_; }
  /// The scenario's clock, which may be virtual.
  Clock& clock() const;
  /// It is the scenario's `clock`, or a paced one that has not been released.
  bool has_virtual_clock() const;
  /// Null unless the run is on a paced clock.
  process::trace::PacedTime* paced_time() const;
  /// From now on the run needs no WaitLoop for its paced timers or the answers to its queries.
  void let_go();

  struct Timing {
    bool brief = false;  ///< As in Scan::VirtualClock.
    /// A terminal's answers wait for a quiet run, so that they always find it in the same state.
    bool holds_answers = false;
  };
  Timing timing;
  /// CPU time, over all waits.
  Nanos work_since_quiet = 0;
  /// Starts the horizon of each program afresh.
  void restart_horizons(Horizon::Cause cause);
  /// Looks no longer wait for the jobs that are at work beside the program's reader. False where
  /// there is none.
  bool set_aside_background_jobs(const Program& program);
  /// What those of them that are still at work have written so far.
  std::set<std::string> files_of_unfinished_jobs();
  /// Sends the answers that were held, and says whether there were any.
  bool answer_queries();

  /// Starts the program, whose role, name and terminal are set. The streams of earlier ones are
  /// still read.
  Result<Program*> spawn(Program program, process::SpawnPlan plan, ProgramIo::Setup io,
                         OutputLog& log);
  /// In the order of their starts.
  std::deque<Program>& programs() { return programs_; }
  /// Null where there is none.
  Program* last_program() { return programs_.empty() ? nullptr : &programs_.back(); }
  Program* program_named(std::string_view name);
  /// A `run` or `start` step has started something.
  bool has_company() const { return has_company_; }
  /// The processes of the run, without retake's own. Those of programs other than `program` are
  /// marked as helpers.
  process::TreeScan scan(process::TreeScanner::Detail detail, const Program* program = nullptr);
  /// The processes that outlived the program or the line that started them.
  std::vector<pid_t> leftovers();
  /// Of waits that are for no one program.
  Habits habits;

  /// All that is alive now is not the target's.
  void call_the_living_helpers();
  /// Closes every stream, ahead of the logs that they write to.
  void drop_streams();
  /// The pids known to be the run's, as they see themselves.
  const std::set<pid_t>& spawned_pids() const { return spawned_pids_; }
  pid_t first_pid() const { return first_pid_; }
  void note_pid(pid_t pid);

  std::int64_t timeout_ms() const;
  Nanos longest_run() const;
  /// Starts `timeout_ms` afresh; with a log, `idle_timeout_ms` too.
  void start_deadlines(const OutputLog* watched);
  /// Ends both, also where one has passed. False where something else has cut the run short.
  bool lift_deadlines();
  void interrupt(Interruption cause);
  const std::optional<Interruption>& interruption() const { return interruption_; }
  /// Says which deadline or limit that was.
  std::string describe_interruption() const;
  bool interrupted() const { return interruption_.has_value(); }
  /// Samples the tree from now on.
  void start_sampling(process::Sampler& sampler);

  /// Runs the loop for one turn, which waits for `at_most` where that is given.
  void serve(std::optional<Nanos> at_most);
  /// Reads all that the programs have written.
  void flush();
  /// Nothing where the tree is busy.
  std::optional<IdleScan> look(const Program* program);
  /// Grows with everything that retake reads, writes or handles for the tree.
  std::uint64_t activity() const;
  /// The same without the tracer's stops.
  std::uint64_t traffic() const;
  /// Something of retake's will wake the tree without its doing anything.
  bool about_to_wake_the_tree() const;

  /// Kills every process, and says whether all were seen to end.
  bool end_tree();

 private:
  bool catch_next_request();
  process::TreeScan seen_from(process::TreeScan tree, pid_t session) const;
  void add_other_programs(const process::TreeScan& tree, const Program& program,
                          IdleScan& quiet) const;
  void check_idleness(const OutputLog& log, std::int64_t bytes_before, Nanos since);
  void sample(process::Sampler& sampler, Nanos started);

  const Scenario& scenario_;
  Parts parts_;
  process::TreeScanner tree_;
  std::deque<Program> programs_;
  std::set<pid_t> sessions_;  ///< Of the programs that are separate.
  bool has_company_ = false;
  std::set<pid_t> spawned_pids_;
  pid_t first_pid_ = 0;
  std::optional<Interruption> interruption_;
  std::uint64_t network_activity_ = 0;
  Nanos next_review_ = 0;
  std::optional<process::SpareCpu> spare_cpu_;
  std::optional<Turns> turns_;
  std::optional<Deadline> deadline_;
  Alarm idle_check_;
  Alarm next_sample_;
};

}  // namespace retake::capture
