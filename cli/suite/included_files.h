#pragma once

#include <map>
#include <string>
#include <vector>

#include "fsdiff/globs.h"

namespace retake::cli {

/// The cram files and pages that `include` in a retake.yaml lists for a search.
class IncludedFiles {
 public:
  /// For a file whose name is that of a text test. A page with nothing to run is not included.
  bool includes(const std::string& path);
  /// For a retake.yaml whose folder was searched whole: its globs that gave no test.
  std::vector<std::string> idle_globs(const std::string& project_file);

 private:
  struct Project {
    std::string folder;
    fsdiff::Globs all;
    std::map<std::string, fsdiff::Globs> idle;
  };
  Project& project_at(const std::string& folder);

  std::map<std::string, std::string> project_files_;  ///< By absolute folder.
  std::map<std::string, Project> projects_;           ///< By their file.
};

}  // namespace retake::cli
