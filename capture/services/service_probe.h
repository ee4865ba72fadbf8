#pragma once

#include <functional>
#include <optional>

#include "base/os/clock.h"
#include "base/os/fd.h"
#include "process/reaper.h"
#include "replay/http/status_request.h"

namespace retake::capture {

/// One attempt at a time to reach a port on the run's loopback.
class PortProbe {
 public:
  /// Called from the loop. It may cancel the probe, but neither start nor destroy it.
  using OnResult = std::function<void(bool)>;

  PortProbe(Loop& loop, Clock& clock, process::Reaper& reaper)
      : loop_(loop), clock_(clock), reaper_(reaper) {}

  /// These two return false where the attempt has failed already.
  bool connect(int port, OnResult on_result);
  /// Only a status below 400 counts as success.
  bool get(const replay::Url& url, OnResult on_result);
  void cancel();

 private:
  /// A service that listens on "localhost" may have taken either address, so they take turns.
  bool next_is_over_ipv6() { return attempts_++ % 2 == 1; }

  Loop& loop_;
  Clock& clock_;
  process::Reaper& reaper_;
  std::uint64_t attempts_ = 0;
  Fd socket_;
  FdWatch watch_;
  OnResult on_result_;
  std::optional<replay::StatusRequest> request_;
};

}  // namespace retake::capture
