#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "capture/plan/plan.h"
#include "capture/plan/run_layout.h"
#include "fsdiff/snapshot.h"

namespace retake::capture {

/// Chooses the folders that a run's files are observed in, and takes their snapshots.
class FileObserver {
 public:
  struct Sandbox {
    std::string mounts;  ///< What to put before a path to see it as the full sandbox does, or "".
    std::vector<std::string> hidden_paths;
    /// From the tracer, where there is one: the names in /tmp that the run has used so far.
    const std::set<std::string>* names_in_tmp = nullptr;
  };

  FileObserver(const Scenario& scenario, const RunOptions& options, const Plan& plan,
               const RunLayout& layout, const Sandbox& sandbox);

  /// `hooks_now` is as SnapshotOptions::filter_now.
  fsdiff::Snapshot snapshot(std::function<fsdiff::NormalizeHooks()> hooks_now);
  /// Those that are observed to their depth, as the run sees them.
  std::vector<std::string> folders() const;
  /// The declared roots that no snapshot has found.
  std::vector<std::string> missing_roots() const;

 private:
  fsdiff::Root& add(std::string label, const std::string& seen);
  bool is_declared(const std::string& seen) const;
  void add_real_working_directory(const Sandbox& sandbox);
  void add_temporary_folders(const Sandbox& sandbox);

  const RunLayout& layout_;
  fsdiff::SnapshotOptions options_;
  std::vector<std::string> declared_;  ///< `filesystem_roots`, as the run sees them.
  std::vector<fsdiff::Root> roots_;
  size_t first_declared_root_ = 0;
  std::set<size_t> roots_found_;
  std::optional<fsdiff::Snapshot> last_snapshot_;
};

/// Programs keep such a name at the top of a temporary folder on their own account.
bool is_temporary_housekeeping(std::string_view name);

/// Many programs share such a folder, so what is in it is not one scenario's.
bool is_system_folder(std::string_view path);

}  // namespace retake::capture
