#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "base/os/syscall_rule.h"
#include "process/trace/arch.h"
#include "process/trace/call.h"

namespace retake::process::trace {

using Filter = std::vector<sock_filter>;
/// Makes a seccomp program that gives `action` to the calls that fit a rule, and allows the rest.
using FilterCompiler = std::function<Filter(const std::vector<SyscallRule>&, std::uint32_t action)>;

/// Has a thread make calls of retake's own, and then puts it back as it was. The thread must be at
/// rest, as Tracer::at_rest gives it. No handler sees these calls.
class RemoteCalls {
 public:
  explicit RemoteCalls(const TracedThread& thread);
  RemoteCalls(const RemoteCalls&) = delete;
  RemoteCalls& operator=(const RemoteCalls&) = delete;
  ~RemoteCalls();

  /// The result, or a negative errno: ESRCH where the thread cannot be made to call.
  std::int64_t call(std::string_view name, const Call::Arguments& arguments);
  /// Copies bytes into the thread's memory for as long as this lasts. 0 where that fails.
  Address put(const void* bytes, size_t size);
  template <typename T>
  Address put(const T& value) {
    return put(&value, sizeof value);
  }
  /// Adds a seccomp filter with these flags, and returns as `call` does.
  std::int64_t load_filter(const Filter& filter, unsigned flags);

 private:
  /// Resumes the thread with `request`, and returns the status of its next stop.
  std::optional<int> run_to_stop(int request);

  const TracedThread& thread_;
  std::optional<Registers> saved_;  ///< Nothing once the thread is lost.
  std::uint64_t saved_signal_mask_ = 0;
  Address instruction_ = 0;
  Address memory_ = 0;
  size_t memory_used_ = 0;
  bool stop_was_sent_ = false;
};

}  // namespace retake::process::trace
