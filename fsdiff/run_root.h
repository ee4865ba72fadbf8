#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/os/fd.h"

namespace retake::fsdiff {

/// The places in a run's own root. Every root's path has the same length.
struct RunPaths {
  std::string root;

  std::string work() const { return root + "/work"; }
  std::string home() const { return root + "/home"; }
  std::string tmp() const { return root + "/tmp"; }
  /// For files that make the host look the same everywhere. Every root has it, so all look alike.
  std::string host() const { return root + "/host"; }
  std::string bin() const { return root + "/bin"; }      ///< Links to `programs`.
  std::string shims() const { return root + "/shims"; }  ///< Made by whoever needs it.
  std::string script() const { return root + "/script"; }
  std::string scenario_link() const { return root + "/scenario"; }
  std::string project_link() const { return root + "/project"; }
};

/// Where the full sandbox shows the root, so that it is the same in every run.
inline constexpr std::string_view kSandboxRoot = "/tmp/retake-sandbox/000000";
/// Whether this process is itself part of a run in the full sandbox.
bool runs_in_sandbox();

/// A run's own root on the host, with empty `work`, `home` and `tmp` folders. It is removed with
/// this object; what a killed retake leaves, the next RunRoot removes.
class RunRoot {
 public:
  static Result<std::unique_ptr<RunRoot>> create();
  RunRoot(const RunRoot&) = delete;
  RunRoot& operator=(const RunRoot&) = delete;
  ~RunRoot();

  const RunPaths& paths() const { return paths_; }
  Result<> remove();
  /// Makes it a new root under another name, and keeps only folders that are empty and that no run
  /// in the full sandbox can write. On a disk, a folder costs as much as twenty mounts.
  Result<> renew();
  /// Moves the root to where no later run removes it, and returns that path.
  Result<std::string> keep();

 private:
  RunRoot(std::string root, Fd lock);
  Result<> make_folders();
  RunPaths paths_;
  Fd lock_;
};

}  // namespace retake::fsdiff
