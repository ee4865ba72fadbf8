#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "audit/view/view.h"
#include "fsdiff/snapshot.h"

namespace retake::audit {

/// A file or a link that a run left otherwise than it found it.
struct FileChange {
  enum class Kind { kDeleted, kModified, kCreated };
  Kind kind = Kind::kCreated;
  std::string path;       ///< Absolute, as the run saw it.
  bool prepared = false;  ///< It is so by the scenario's `files` or `setup`.
};
/// "deleted", "modified" or "created".
std::string_view name_of(FileChange::Kind kind);

struct Changes {
  std::vector<FileChange> files;       ///< In the view and in the run's HOME.
  std::vector<std::string> temporary;  ///< The files left in TMPDIR, /tmp and /dev/shm.
  std::vector<std::string> unread;     ///< Folders that could not be listed in full.
};

/// `root` is how retake reaches the root folder of a run whose processes are gone. `first` is the
/// snapshot from before the target started.
Changes find_changes(const View& view, const std::string& root, const fsdiff::Snapshot& first);

}  // namespace retake::audit
