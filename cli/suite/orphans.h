#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/suite/discovery.h"
#include "cli/suite/owners.h"

namespace retake::cli {

/// What to do with baselines and cassettes that no scenario uses.
enum class OrphanAction { kWarn, kFail, kDelete };

/// Takes every scenario file that a search found, and then names the stored files that are left.
class OrphanSearch {
 public:
  void add(const Scenario& scenario);
  void add_unreadable(const std::string& path);
  /// Sorted. A file that a scenario with errors might use is not among them.
  std::vector<std::string> finish(const Discovery& found, BaselineOwners& owners);

 private:
  bool is_orphaned_baseline(const std::string& path, BaselineOwners& owners) const;
  void add_mentions(const Scenario& scenario);

  std::set<std::string> baselines_;
  std::set<std::string> unreadable_stems_;
  std::set<std::string> search_folders_;
  std::set<std::string> cassettes_;  ///< With links resolved.
  std::set<std::string> mentioned_names_;
};

/// Removes the files, and says so of each.
Status delete_orphans(const std::vector<std::string>& paths);

}  // namespace retake::cli
