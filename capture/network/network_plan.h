#pragma once

#include <set>
#include <string>
#include <vector>

#include "capture/run_options.h"
#include "replay/cassette/har.h"
#include "replay/cassette/upstream.h"
#include "replay/grpc/schema.h"
#include "schemas/scenario.h"

namespace retake::capture {

/// What a scenario's network needs from files and flags, read before any side effect.
struct NetworkPlan {
  ReplayScript script;  ///< With each `body_file` read into its route.
  std::string cassette_path;
  replay::Har cassette;
  bool replays_cassette = false;
  bool recording = false;
  bool prunes = false;
  replay::ProtoSchema schema;
  /// The run is held against a version 1 baseline, and must be served as it was then.
  bool for_version_1 = false;
  replay::UpstreamSettings upstream;

  bool by_name = false;  ///< Names must lead to the replay server.
  std::set<std::string> scripted_names;
  std::set<std::string> unremarkable_names;  ///< Looking one up is no event by itself.
  std::set<int> ports;  ///< To listen on, where the run has a network of its own.
};

Result<NetworkPlan> plan_network(const Scenario& scenario, const RunOptions& options);
/// The JDKs that the run's programs are likely to use.
std::vector<std::string> java_homes_of(const Scenario& scenario);

}  // namespace retake::capture
