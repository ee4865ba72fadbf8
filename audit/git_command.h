#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace retake::audit {

struct GitFolders {
  std::string own;     ///< With HEAD and the index.
  std::string common;  ///< With the objects and the refs.
  std::string work_tree;
};

/// The output of a git command that only reads objects, refs and the index. Git gets a folder of
/// our making that links to those and to nothing else, so it never sees the repository's
/// configuration, hooks or attributes, nor the user's.
Result<std::string> run_bare_git(const GitFolders& folders,
                                 const std::vector<std::string>& arguments);

}  // namespace retake::audit
