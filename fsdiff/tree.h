#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "fsdiff/content.h"
#include "fsdiff/snapshot.h"

namespace retake::fsdiff {

/// What any write to a file changes, unless it comes within one tick of the clock.
struct ChangeStamp {
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t changed_ns = 0;
  std::int64_t modified_ns = 0;
  bool operator==(const ChangeStamp&) const = default;
};

struct Entry {
  std::string path;   ///< From the root, whose own is empty.
  unsigned mode = 0;  ///< The whole st_mode; 0 once it has vanished.
  ChangeStamp stamp;
  bool names_only = false;
  bool is_git_index = false;  ///< Only what it lists counts, and never its bytes.
  bool settled = false;       ///< The clock had moved on since its last change.
  int error = 0;              ///< Why it could not be read.
  std::string link_target;
  Content::Pointer content;  ///< Absent where it was not read.
};

/// The order of a walk, in which what a folder holds comes right after it.
bool walks_before(std::string_view a, std::string_view b);

/// One root in one snapshot.
struct Tree {
  Root root;
  std::vector<Entry> entries;  ///< In the order of the walk.
  /// Folders whose listing was not finished, each with the first name that it may lack.
  std::map<std::string, std::string, std::less<>> unlisted;
  std::int64_t bytes = 0;  ///< Of the files whose content counts.

  /// Whether the walk would have found `path`, had it been there.
  bool covers(std::string_view path) const;
};

}  // namespace retake::fsdiff
