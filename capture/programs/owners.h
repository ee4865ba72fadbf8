#pragma once

#include <set>
#include <vector>

#include "process/tree_scanner.h"

namespace retake::capture {

/// For each process of the scan, the one of `sessions` that it or an ancestor is in. It is 0 for a
/// process that has left both, as a daemon does.
std::vector<pid_t> owners_of(const process::TreeScan& tree, const std::set<pid_t>& sessions);

}  // namespace retake::capture
