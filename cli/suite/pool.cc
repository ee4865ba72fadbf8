#include "cli/suite/pool.h"

#include <algorithm>
#include <csignal>
#include <list>

#include "base/signals.h"
#include "cli/interrupts.h"
#include "cli/suite/last_run.h"
#include "cli/suite/real_folders.h"
#include "cli/worker.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

class WorkerPool {
 public:
  WorkerPool(const std::vector<SuiteEntry>& entries, EntryLoader& loader,
             const TrialOptions& options, size_t jobs, const PoolListener& listener)
      : entries_(entries), loader_(loader), options_(options), jobs_(jobs), listener_(listener) {}

  Result<bool> run() {
    RETAKE_ASSIGN(loop_, Loop::create());
    RETAKE_ASSIGN(const auto signals, SignalWatch::create(*loop_, {SIGINT, SIGTERM, SIGHUP},
                                                          [this](int) { interrupt(); }));
    for (start_what_can(); !running_.empty(); start_what_can()) {
      loop_->run_once();
      for (auto job = running_.begin(); job != running_.end();) {
        if (job->watch) {
          ++job;
        } else {
          collect(*job);
          job = running_.erase(job);
        }
      }
    }
    return interrupted_;
  }

 private:
  struct Job {
    size_t index;
    Worker worker;
    Watch watch;  ///< Empty once the worker has ended.
    std::string answer;
  };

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
        candidate = waiting_.insert(candidate, next_++);
      }
      if (must_wait(candidate)) {
        ++candidate;
        continue;
      }
      if (const auto started = start(*candidate); !started) {
        // What ran out, descriptors or processes, may be free again when a worker ends.
        if (!running_.empty()) return;
        deliver(*candidate, lost_trial(entries_[*candidate], started.error(), options_));
      }
      candidate = waiting_.erase(candidate);
    }
  }

  Result<> start(size_t index) {
    const SuiteEntry& entry = entries_[index];
    // The workers of a file's cases inherit it, so that it is read once.
    if (!entry.case_name.empty()) loader_.file(entry.path);
    const auto work = [&](int channel) {
      defer_interrupts();
      (void)write_all(channel, encode_answer(try_scenario(entry, loader_, options_)), "the answer");
    };
    RETAKE_ASSIGN(Worker worker, Worker::start(work));
    Job& job = running_.emplace_back(Job{index, std::move(worker)});
    job.watch = Watch(*loop_, job.worker.channel(), Watch::kReadable, [&job](unsigned) {
      if (!job.worker.receive(job.answer)) job.watch.reset();
    });
    listener_.on_start(index);
    return {};
  }

  void collect(Job& job) {
    const auto ended = job.worker.wait();
    auto answer = decode_answer(job.answer);
    if (answer && answer->result.outcome != report::Outcome::kNotRun) {
      return deliver(job.index, std::move(*answer));
    }
    // A terminal's Ctrl-C reaches the workers too, and one of them may be the first to show it.
    if (interrupt_pending()) interrupted_ = stopping_ = true;
    if (stopping_) return;
    const Error error = answer  ? Error{"the run was cancelled by a signal to retake's worker"}
                        : ended ? answer.error()
                                : ended.error();
    deliver(job.index, lost_trial(entries_[job.index], error, options_));
  }

  void deliver(size_t index, TrialAnswer answer) {
    if (!listener_.on_answer(index, std::move(answer)) && !stopping_) stop(SIGTERM);
  }

  /// The second interrupt does not wait for the workers; their keepers still clean up.
  void interrupt() {
    stop(signals_taken_++ == 0 ? SIGTERM : SIGKILL);
    interrupted_ = true;
  }

  void stop(int signal) {
    stopping_ = true;
    for (const Job& job : running_) job.worker.send_signal(signal);
  }

  const std::vector<SuiteEntry>& entries_;
  EntryLoader& loader_;
  const TrialOptions& options_;
  const size_t jobs_;
  const PoolListener& listener_;
  const std::string last_run_folder_ = resolved_place(kLastRunFolder);
  std::unique_ptr<Loop> loop_;
  std::list<Job> running_;
  std::list<size_t> waiting_;
  size_t next_ = 0;
  int signals_taken_ = 0;
  bool stopping_ = false;
  bool interrupted_ = false;
};

}  // namespace

Result<bool> run_in_workers(const std::vector<SuiteEntry>& entries, EntryLoader& loader,
                            const TrialOptions& options, size_t jobs,
                            const PoolListener& listener) {
  return WorkerPool(entries, loader, options, jobs, listener).run();
}

}  // namespace retake::cli
