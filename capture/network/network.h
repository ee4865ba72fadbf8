#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/os/clock.h"
#include "capture/isolation/run_sandbox.h"
#include "capture/plan/run_layout.h"
#include "schemas/capture.h"
#include "schemas/problem.h"

namespace retake::normalize {
class Normalizer;
}

namespace retake::capture {

/// The scripted outside world of one run: the replay server, names, cassettes, shims and tools.
class Network {
 public:
  /// What was exchanged, normalized.
  struct Record {
    std::vector<ProtocolEvent> events;
    std::vector<Nanos> event_times;  ///< On the scenario's clock.
    std::vector<ShimCall> shim_calls;
    std::vector<Truncation> truncations;
    std::vector<Problem> problems;    ///< Such as a failed recording.
    std::vector<Problem> unscripted;  ///< Each with the nearest route and how it differs.
    std::vector<std::string> notes;   ///< Such as a route that was never called.
    std::vector<std::string> limitations;
    std::optional<NewCassette> cassette;
  };

  /// Reads and checks the cassette and the body files. It has no side effect.
  static Result<std::unique_ptr<Network>> load(const Scenario& scenario, const RunOptions& options);
  ~Network();

  void add_needs(RunSandbox::Needs& needs) const;
  /// Listens, and adds `http_url` and `websocket_url` to the values, and its variables to the
  /// environment. It puts shims in RunPaths::shims, which is already first on PATH where the
  /// scenario has any. `layout` outlives this, and is complete before the first request.
  Result<> open(Loop& loop, Clock& clock, process::Reaper& reaper, RunSandbox& run_sandbox,
                RunLayout& layout);
  /// Gives a normalizer that knows all but the pids, for matching against a scrubbed cassette.
  void set_normalizer(std::function<const normalize::Normalizer&()> normalizer);
  /// Ports and secrets (name to value) that this part made up, for the normalizer.
  std::vector<int> ports() const;
  std::map<std::string, std::string> secrets() const;

  /// Grows with every accept, read, write and close.
  std::uint64_t activity() const;
  /// Bytes or a close are on their way to the tree without its doing anything more: from a real
  /// server, or behind a socket's buffers. Held and stalled replies are not.
  bool in_flight() const;
  /// A reply waits for its delay to pass on the scenario's clock.
  bool delaying() const;

  /// Lets the replies held by `name` go on, now or when they get there.
  void release(const std::string& name);
  /// How many requests for `path` have come.
  size_t requests_for(std::string_view path) const;
  /// Drops what was recorded so far, such as the requests of `setup`.
  void forget_events();
  /// A name that the run asked a resolver for which is not retake's.
  void note_lookup(const std::string& name);

  /// Closes every socket and gives the record.
  Record finish(const normalize::Normalizer& normalizer);

 private:
  struct State;
  explicit Network(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace retake::capture
