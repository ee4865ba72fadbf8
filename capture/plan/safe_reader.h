#pragma once

#include <set>
#include <string>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "sandbox/files/file_rules.h"

namespace retake::capture {

/// Finds the files that retake reads for a run. retake stands outside the sandbox, so neither a
/// link that the target makes nor a `..` may lead it to a file that was kept from the run.
/// Paths are as the run sees them.
class SafeReader {
 public:
  struct Bounds {
    std::string mounts;  ///< What to put before a path to see it as the full sandbox does, or "".
    std::string run_root;
    std::string working_directory;
    std::set<std::string> judged;  ///< The real paths that the policy saw before the run.
    const sandbox::FileRules* view = nullptr;
  };
  enum class Use {
    kSource,  ///< The scenario brings it in. Its /tmp is the host's.
    kRoot,    ///< It is observed. One that the run makes may lie in the private /tmp.
    kResult,  ///< The run has written it.
  };
  /// A place that was reached through no link, and is none itself.
  struct Found {
    Fd folder;  ///< It stays that folder whatever the run renames.
    std::string path;
    bool in_run_root = false;
    bool in_working_directory = false;
  };

  SafeReader() = default;
  explicit SafeReader(Bounds bounds);

  /// EXDEV says that the path leads out of bounds. Messages call the file "it".
  Result<Found> find(const std::string& path, Use use) const;
  Result<std::string> read(const std::string& path, Use use,
                           size_t limit = kDefaultReadLimit) const;
  /// Whether the run has something there, be it a dangling link.
  bool exists(const std::string& path) const;

 private:
  std::string prefix_for(const std::string& path, Use use) const;
  bool is_own(const std::string& path) const;
  bool allows(const sandbox::ResolvedPath& trail, Use use) const;

  Bounds bounds_;
};

}  // namespace retake::capture
