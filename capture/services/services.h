#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/os/clock.h"
#include "capture/plan/run_layout.h"
#include "process/reaper.h"
#include "schemas/capture.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

namespace retake::normalize {
class Normalizer;
}

namespace retake::capture {

/// Starts and supervises the scenario's `services`. With none, it costs nothing.
class Services {
 public:
  /// Runs the loop until `done`, and with `need_quiet` until the whole tree is quiet as well.
  /// It returns false at the run's deadline, or when the run is cancelled.
  using ServeUntil = std::function<bool(const std::function<bool()>& done, bool need_quiet)>;

  struct Record {
    std::vector<ServiceEvent> events;
    std::map<std::string, std::vector<std::string>> logs;
    std::vector<Problem> problems;  ///< Each with the end of the service's log.
  };

  /// The arguments outlive this.
  Services(const Scenario& scenario, Loop& loop, Clock& real_clock, process::Reaper& reaper,
           const RunLayout& layout);
  ~Services();

  /// Called with each service, readiness probe and health check as it is spawned. Each leads a
  /// session of its own, and none is part of the target's tree.
  std::function<void(const process::Reaper::Child&)> on_spawn;

  /// Starts that one, and returns once it is ready. The error is one line; `finish` then still
  /// gives the logs, and a Problem that shows the end of the one that matters.
  Result<> start(size_t index, const ServeUntil& serve_until);
  /// Grows with every spawn, ending and piece of a service's output.
  std::uint64_t activity() const;
  /// A service is down and will be back without the tree's doing anything, so the tree is busy.
  bool restarting() const;
  /// From now on nothing is restarted, checked or recorded as lost. Call it before the tree is
  /// killed.
  void stop_supervising();
  Record finish(const normalize::Normalizer& normalizer);

 private:
  class Supervisor;
  const Scenario& scenario_;
  Loop& loop_;
  Clock& clock_;
  process::Reaper& reaper_;
  const RunLayout& layout_;
  std::vector<std::unique_ptr<Supervisor>> supervisors_;
};

}  // namespace retake::capture
