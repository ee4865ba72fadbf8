#include "cli/suite/pool.h"

#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "base/os/signals.h"
#include "capture/kept_parts.h"
#include "cli/interrupts.h"
#include "cli/suite/host_folders.h"
#include "cli/suite/last_run.h"
#include "cli/worker.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

/// The longest first, but those on real folders keep their order among themselves.
std::vector<size_t> starting_order(const std::vector<SuiteEntry>& entries) {
  std::vector<std::int64_t> durations;
  durations.reserve(entries.size());
  for (const SuiteEntry& entry : entries) durations.push_back(entry.expected_us);
  std::vector<size_t> order = longest_first(durations);
  size_t next_real = 0;
  for (size_t& index : order) {
    if (entries[index].real_folders.empty()) continue;
    while (entries[next_real].real_folders.empty()) ++next_real;
    index = next_real++;
  }
  return order;
}

class WorkerPool {
 public:
  WorkerPool(const std::vector<SuiteEntry>& entries, EntryLoader& loader,
             const TestOptions& options, size_t jobs, const PoolListener& listener)
      : entries_(entries), loader_(loader), options_(options), jobs_(jobs), listener_(listener) {}

  Result<bool> run() {
    RETAKE_ASSIGN(loop_, Loop::create());
    RETAKE_ASSIGN(const auto signals, SignalWatch::create(*loop_, {SIGINT, SIGTERM, SIGHUP},
                                                          [this](int) { interrupt(); }));
    for (start_what_can(); !running_.empty(); start_what_can()) {
      dismiss_spare_workers();
      loop_->run_once();
      for (auto next = running_.begin(); next != running_.end();) {
        const auto job = next++;
        if (job->watch && !job->answer.ends_with('\n')) continue;
        if (collect(*job)) {
          spare_.splice(spare_.end(), running_, job);
        } else {
          job->worker.finish();
          running_.erase(job);
        }
      }
    }
    dismiss_spare_workers();
    return interrupted_;
  }

 private:
  /// A worker reads an entry's index and answers with one line, for as long as it is kept.
  struct Job {
    Worker worker;
    FdWatch watch;  ///< Empty once the worker has ended.
    size_t index = 0;
    std::string answer;
    int runs = 0;
  };

  void dismiss_spare_workers() {
    for (Job& job : spare_) job.worker.finish();
    spare_.clear();
  }

  /// Whether `observer` could see what `other` writes: in its folders, its baseline or its record.
  bool could_see(const SuiteEntry& observer, const SuiteEntry& other) const {
    const auto& seen = observer.real_folders;
    if (seen.empty()) return false;
    const auto is_seen = [&](const std::string& path) { return overlaps_any(path, seen); };
    return std::any_of(other.real_folders.begin(), other.real_folders.end(), is_seen) ||
           is_seen(last_run_folder_) ||
           (options_.update &&
            is_seen(resolved_place(baseline_path_of(other.path, other.case_name))));
  }

  bool in_conflict(size_t a, size_t b) const {
    return could_see(entries_[a], entries_[b]) || could_see(entries_[b], entries_[a]);
  }

  /// One that waits also holds back the later ones that it conflicts with, so their order is kept.
  bool must_wait(std::list<size_t>::iterator candidate) {
    const auto blocks = [&](size_t other) { return in_conflict(*candidate, other); };
    return std::any_of(running_.begin(), running_.end(),
                       [&](const Job& job) { return blocks(job.index); }) ||
           std::any_of(waiting_.begin(), candidate, blocks);
  }

  void start_what_can() {
    constexpr size_t kLookAhead = 64;
    auto candidate = waiting_.begin();
    while (!stopping_ && running_.size() < jobs_) {
      if (candidate == waiting_.end()) {
        if (next_ == entries_.size() || waiting_.size() >= kLookAhead) return;
        candidate = waiting_.insert(candidate, order_[next_++]);
      }
      if (must_wait(candidate)) {
        ++candidate;
        continue;
      }
      if (const auto started = start(*candidate); !started) {
        // What ran out, descriptors or processes, may be free again when a worker ends.
        if (!running_.empty()) return;
        deliver(*candidate, lost_test(entries_[*candidate], started.error(), options_));
      }
      candidate = waiting_.erase(candidate);
    }
  }

  void serve(int channel) {
    defer_interrupts();
    capture::KeptParts kept;
    TestOptions options = options_;
    if (entries_.size() > jobs_ || options.repeat > 1 || options.update)
      options.run.kept_parts = &kept;
    size_t index = 0;
    while (recv(channel, &index, sizeof index, MSG_WAITALL) == sizeof index) {
      const TestAnswer answer = try_scenario(entries_[index], loader_, options);
      if (!write_all(channel, encode_answer(answer) + '\n', "the answer")) return;
    }
  }

  Result<> hire(const SuiteEntry& entry) {
    // The workers of a file's cases inherit it, so that each need not read it.
    if (!entry.case_name.empty()) loader_.file(entry.path);
    RETAKE_ASSIGN(Worker worker, Worker::start([this](int channel) { serve(channel); }));
    Job& job = spare_.emplace_back(Job{std::move(worker)});
    job.watch = FdWatch(*loop_, job.worker.channel(), FdWatch::kReadable, [&job](unsigned) {
      if (!job.worker.receive(job.answer)) job.watch.reset();
    });
    return {};
  }

  Result<> start(size_t index) {
    if (spare_.empty()) RETAKE_TRY(hire(entries_[index]));
    running_.splice(running_.end(), spare_, spare_.begin());
    Job& job = running_.back();
    job.index = index;
    // A worker that has died shows as such on the channel.
    (void)send(job.worker.channel(), &index, sizeof index, MSG_NOSIGNAL);
    listener_.on_start(index);
    return {};
  }

  /// A new worker's page faults and first-use set-up add a quarter to a trivial scenario, so one is
  /// kept after a quick pass. Any other run may have left it large, or in an unknown state.
  static bool is_worth_keeping(const Job& job, const report::ScenarioResult& result) {
    constexpr int kMostRuns = 200;
    constexpr std::int64_t kLongestQuickRunUs = 100'000;
    return job.watch && job.runs < kMostRuns && result.duration_us < kLongestQuickRunUs &&
           status_of(result.outcome) == Status::kPassed;
  }

  /// Says whether the worker can take another scenario.
  bool collect(Job& job) {
    ++job.runs;
    auto answer = decode_answer(std::exchange(job.answer, {}));
    if (answer && answer->result.outcome != report::Outcome::kNotRun) {
      const bool kept = is_worth_keeping(job, answer->result);
      deliver(job.index, std::move(*answer));
      return kept;
    }
    // A terminal's Ctrl-C reaches the workers too, and one of them may be the first to show it.
    if (interrupt_pending()) interrupted_ = stopping_ = true;
    if (stopping_) return false;
    const auto ended = job.watch ? Result<>() : job.worker.wait();
    const Error error = answer  ? Error{"the run was cancelled by a signal to retake's worker"}
                        : ended ? answer.error()
                                : ended.error();
    deliver(job.index, lost_test(entries_[job.index], error, options_));
    return false;
  }

  void deliver(size_t index, TestAnswer answer) {
    if (!listener_.on_answer(index, std::move(answer)) && !stopping_) stop(SIGTERM);
  }

  /// The second interrupt does not wait for the workers; their reapers still clean up.
  void interrupt() {
    stop(signals_taken_++ == 0 ? SIGTERM : SIGKILL);
    interrupted_ = true;
    note_interrupt_taken();
  }

  void stop(int signal) {
    stopping_ = true;
    for (const Job& job : running_) job.worker.send_signal(signal);
  }

  const std::vector<SuiteEntry>& entries_;
  EntryLoader& loader_;
  const TestOptions& options_;
  const size_t jobs_;
  const PoolListener& listener_;
  const std::vector<size_t> order_ = starting_order(entries_);
  const std::string last_run_folder_ = resolved_place(kLastRunFolder);
  std::unique_ptr<Loop> loop_;
  std::list<Job> running_;
  std::list<Job> spare_;  ///< Let go unless there is a scenario for them at once.
  std::list<size_t> waiting_;
  size_t next_ = 0;
  int signals_taken_ = 0;
  bool stopping_ = false;
  bool interrupted_ = false;
};

}  // namespace

Result<bool> run_in_workers(const std::vector<SuiteEntry>& entries, EntryLoader& loader,
                            const TestOptions& options, size_t jobs, const PoolListener& listener) {
  return WorkerPool(entries, loader, options, jobs, listener).run();
}

}  // namespace retake::cli
