#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "fsdiff/normalize_hooks.h"
#include "schemas/scenario.h"

namespace retake::fsdiff {

/// A folder to observe.
struct Root {
  std::string label;  ///< What its paths start with: "", "~/" or "root_0:".
  std::string path;   ///< As retake reaches it.
  bool names_only = false;
  /// It is retake's own and will be thrown away, so that a mode such as 000 may be lifted for a
  /// moment. Root and other users then see the same.
  bool disposable = false;
  bool home = false;      ///< Globs that start with "~/" apply, whatever the label.
  std::string seen_path;  ///< As the target sees it, where that is not `path`.
  /// For a throw-away view, the folder that it shows, which the run cannot change. A file that is
  /// still as it is there is not read until its content is needed.
  std::string original;
  /// Where given, the open folder that holds it. The root is then no link, or is recorded as one.
  int folder = -1;
  int error = 0;  ///< The errno with which the caller failed to reach it.
  /// Only what lies straight in it counts, and the random parts of those names do not.
  bool top_only = false;
  /// Where given with `top_only`, no other name counts. It may grow between snapshots.
  const std::set<std::string>* only_names = nullptr;
  /// Globs for this root alone, which those of SnapshotOptions can override.
  std::vector<std::string> ignore;
  std::vector<std::string> names_only_globs;
};

struct SnapshotOptions {
  std::vector<std::string> ignore;
  std::vector<std::string> names_only;
  Limits limits;
  /// For an audit: git's logs, objects and sample hooks are not left out, and every byte counts.
  bool observe_git = false;
  /// Gives a filter for the run so far. It is called, once at most, only where a file is too big to
  /// keep until the end: what such a file holds now, no later process can have written.
  std::function<NormalizeHooks()> filter_now;
  /// Where an unnamed file holds the contents that do not fit in memory.
  std::string scratch_folder = "/tmp";
};

struct Tree;
class ContentStore;

/// The observed folders at one moment, not yet normalized. Copies share their contents.
struct Snapshot {
  std::vector<std::shared_ptr<const Tree>> trees;  ///< One for each root.
  std::set<std::string> limits_passed;             ///< Keys under `limits`.
  std::shared_ptr<ContentStore> store;
  bool every_byte_counts = false;
};

/// Never follows a link under a root, and opens only folders and plain files. `previous`, of the
/// same roots, saves reading again. Threads that a big tree needs have ended on return.
Snapshot take_snapshot(const std::vector<Root>& roots, const SnapshotOptions& options,
                       const Snapshot* previous = nullptr);

}  // namespace retake::fsdiff
