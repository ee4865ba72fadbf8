#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace retake::process::trace {

/// The paths for which a run without a mount namespace gets files of its own. Each lies at the same
/// path under one folder, and is made when the run first names it.
class StandIns {
 public:
  struct Plan {
    std::string root;
    std::map<std::string, std::string> files;  ///< Path to content.
    std::map<std::string, std::string> links;  ///< Path to target.
    std::set<std::string> folders;             ///< With nothing in them but some of the above.
    /// /run, which must exist under `root`, and the folders in it. Empty where the host's stays.
    std::set<std::string> run_folders;
    std::set<std::string> kept;  ///< The host's paths in /run that stay.
  };

  explicit StandIns(Plan plan);

  /// Whether a relative path could lead to a stand-in.
  bool may_reach(std::string_view relative) const;
  /// Where the stand-in for an absolute path is, or "" where it has none. Only /run takes changes.
  std::string find(const std::string& path, bool to_change);
  /// The path that a real one stands for, or that one itself.
  std::string seen_path(std::string real) const;

 private:
  bool is_in_run(const std::string& path) const;
  void make_files(const std::string& top);
  void make_run_folders();

  Plan plan_;
  std::set<std::string, std::less<>> names_;  ///< Every name on the way to a stand-in.
  std::set<std::string> made_;
};

}  // namespace retake::process::trace
