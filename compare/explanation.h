#pragma once

#include <string>
#include <vector>

#include "compare/compare.h"

// One change in a program shows in many places of a capture. A person needs to see it once.

namespace retake::compare {

/// A difference to show, or all those of one screen. It points into the comparison.
struct Cause {
  const Difference* difference = nullptr;
  /// Of a text, the hunks that no other cause has.
  std::vector<const Hunk*> hunks;
  /// Of a screen: the cursor moved, and not along with changed text.
  bool cursor_moved = false;
  /// The other places that differ by nothing but changes which are shown, this one among them.
  std::vector<std::string> also_in;

  const std::string& place() const {
    return difference->screens ? difference->screens->place : difference->place;
  }
};

struct Explanation {
  std::vector<Cause> causes;  ///< In the order of the differences.
  /// The places that differ only since a failure ended the run early, each after its dimension.
  std::vector<std::string> not_reached;
};

Explanation explain(const Comparison& comparison);

}  // namespace retake::compare
