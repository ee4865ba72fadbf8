#pragma once

#include <functional>
#include <string>

#include "base/os/fd.h"
#include "base/os/loop.h"
#include "process/reaper.h"

namespace retake::capture {

/// One attempt to reach a port on the run's loopback.
class PortProbe {
 public:
  /// With a `request`, only an HTTP status below 400 counts as success. `on_result` is called from
  /// the loop, and may destroy the probe. False where it has failed already.
  bool start(Loop& loop, process::Reaper& reaper, bool over_ipv6, int port, std::string request,
             std::function<void(bool)> on_result);
  void cancel();

 private:
  void on_ready();
  void report(bool success);

  Fd socket_;
  FdWatch watch_;
  std::string request_;
  std::string reply_;
  bool connected_ = false;
  std::function<void(bool)> on_result_;
};

}  // namespace retake::capture
