#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "fsdiff/run_root.h"

namespace retake::audit {

struct GitFolders {
  std::string own;     ///< With HEAD and the index.
  std::string common;  ///< With the objects and the refs.
  std::string work_tree;
};

struct GitCall {
  std::vector<std::string> arguments;
  std::string input;
  bool reads_real_index = false;  ///< Only for a command that writes no index.
  int highest_status = 0;
};

/// Git for a repository that is not trusted. It gets a folder of our making that links to the
/// objects, the refs and the index, and an index of its own to write. So it never sees a hook, a
/// filter or any other setting that could start a program, and changes nothing.
class BareGit {
 public:
  /// With only a `work_tree`, it serves commands that need no repository.
  static Result<BareGit> create(const GitFolders& folders);

  /// The output. Git runs at the top of the work tree.
  Result<std::string> run(const GitCall& call) const;
  std::string own_index() const;

 private:
  std::string program_;
  std::string work_tree_;
  std::vector<std::string> settings_;
  std::unique_ptr<fsdiff::RunRoot> scratch_;
};

}  // namespace retake::audit
