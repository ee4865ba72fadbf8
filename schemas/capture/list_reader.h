#pragma once

#include <string>
#include <vector>

#include "schemas/capture/line_runs.h"
#include "schemas/document/checker.h"
#include "schemas/line.h"

namespace retake {

/// Reads the lists of a checked capture, with the items that LineRuns took out of them.
class ListReader {
 public:
  ListReader(Checker& checker, const LineRuns& runs) : checker_(checker), runs_(runs) {}

  std::vector<std::string> strings(const Json& list) const;
  std::vector<Line> lines(const Json& list) const;
  Line line(const Json& item) const;

 private:
  Checker& checker_;
  const LineRuns& runs_;
};

}  // namespace retake
