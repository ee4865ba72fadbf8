#pragma once

#include <map>
#include <string>
#include <vector>

#include "schemas/evidence.h"

namespace retake::capture {

/// One thing that retake would like of a host.
struct HostCheck {
  std::string name;
  bool available = false;
  std::string detail;
  std::string fix;  ///< Empty where it is available.
};

struct HostReport {
  std::string kernel;
  std::string sandbox;  ///< What `preferred` gets: "full", "fallback", or "none" where runs fail.
  /// As a run with every limit set would have it in its evidence.
  std::map<std::string, Enforcement> enforcement;
  std::vector<HostCheck> checks;
};

/// Finds out by really running a script. The process must have one thread and no children.
HostReport probe_host();

}  // namespace retake::capture
