#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schemas/capture.h"

namespace retake::capture {

class LiveRoute;

/// How one run uses its cassette and its routes, beyond what the scenario says.
struct NetworkOptions {
  /// While recording, requests that the cassette has are replayed and not forwarded.
  bool only_missing = false;
  /// The run gives a cassette without the entries that it did not use.
  bool prune = false;
  /// Read in place of the cassette's file, which is not written yet.
  std::optional<std::string> cassette_text;
  LiveRoute* live_route = nullptr;
};

/// What a run would have its cassette be. Nothing in capture/ writes it.
struct NewCassette {
  std::string path;
  std::string text;
  bool replaces_another = false;  ///< The file exists, with other content.
  /// How the run's programs and lines ended, but for those that a step has checked.
  std::vector<Exit> exits;
};

}  // namespace retake::capture
