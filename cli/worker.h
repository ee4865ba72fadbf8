#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "base/os/fd.h"

namespace retake::cli {

/// A fork of retake that does one run at a time, so that a crash costs that run alone. The kernel
/// kills it when retake dies, and so does the destructor.
class Worker {
 public:
  /// `work` runs in the fork with no signal blocked. `channel` is its end of a blocking stream
  /// socket; the other workers' channels are closed. The caller must have one thread.
  static Result<Worker> start(const std::function<void(int channel)>& work);
  Worker(Worker&& other) noexcept;
  Worker& operator=(Worker&&) = delete;
  ~Worker();

  pid_t pid() const { return pid_; }
  /// Reads as ended once the worker has.
  int channel() const { return channel_.get(); }
  /// Appends what a readable channel has. False at its end.
  bool receive(std::string& bytes) const;
  /// SIGTERM cancels the worker's run, which then cleans up and answers.
  void send_signal(int signal) const;
  /// Ends its input, and lets a worker that waits for more clean up and return.
  void finish();
  /// Reaps the worker. An error says how it ended, where that was not by returning from `work`.
  Result<> wait();

 private:
  Worker(pid_t pid, Fd channel) : pid_(pid), channel_(std::move(channel)) {}
  pid_t pid_;
  Fd channel_;
};

/// Runs `work` in a worker, waits, and returns its answer. SIGINT, SIGTERM and SIGHUP are passed
/// on.
Result<std::string> ask_worker(const std::function<std::string()>& work);

/// Runs `work` in a worker that stands for retake: it has the standard streams, gets the signals
/// that retake is sent, and its status is the result.
Result<Status> hand_over_to_worker(const std::function<Status()>& work);

}  // namespace retake::cli
