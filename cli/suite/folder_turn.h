#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/os/fd.h"

namespace retake::cli {

/// Keeps other retake commands, of any user, from real folders that overlap these. It makes no
/// file, and ends with the process.
class FolderTurn {
 public:
  /// Nothing where another has its turn. The paths are absolute, with links resolved, and need not
  /// exist.
  static std::optional<FolderTurn> try_to_take(const std::vector<std::string>& folders);
  /// Says so where it has to wait. Nothing where a signal came first.
  static std::optional<FolderTurn> wait_for(const std::vector<std::string>& folders);

 private:
  std::vector<Fd> parents_;
};

}  // namespace retake::cli
