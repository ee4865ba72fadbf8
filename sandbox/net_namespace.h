#pragma once

#include <pthread.h>

#include <optional>

#include "base/error.h"
#include "base/os/fd.h"

namespace retake::sandbox {

/// Makes the run's network namespace, with its loopback interface up. That is the slowest step of
/// a sandbox, so it can be left to a thread on another CPU while the reaper makes the mounts.
class NetNamespace {
 public:
  explicit NetNamespace(bool on_another_cpu);
  NetNamespace(const NetNamespace&) = delete;
  NetNamespace& operator=(const NetNamespace&) = delete;
  ~NetNamespace();

  /// Moves the calling thread into the namespace.
  Result<> enter();

 private:
  void make();

  std::optional<pthread_t> maker_;
  Fd socket_;  ///< Lies in the namespace, and so keeps it.
  int error_ = 0;
};

}  // namespace retake::sandbox
