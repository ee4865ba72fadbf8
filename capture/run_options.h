#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capture/network/network_options.h"
#include "schemas/capture.h"

namespace retake {
struct Policy;
}

namespace retake::fsdiff {
struct Snapshot;
}
namespace retake::sandbox {
struct Throwaway;
}
namespace retake::process::trace {
class AccessLog;
class FileCalls;
}  // namespace retake::process::trace
namespace retake::normalize {
class Normalizer;
}

namespace retake::capture {

class LiveDriver;
struct KeptParts;

/// What the command line adds to a scenario. Paths are absolute.
struct RunOptions {
  /// Every policy that applies; each must allow the run.
  std::vector<const Policy*> policies;
  std::optional<SandboxMode> sandbox_mode;
  bool allow_host_network = false;
  std::vector<std::string> pass_environment;
  std::vector<std::string> allow_write;

  std::string executable;  ///< Replaces the scenario's target program.
  std::map<std::string, std::string> programs;

  bool record_network = false;
  std::vector<std::string> resolve;  ///< HOST:PORT:ADDRESS, as for curl.
  std::string upstream_ca;
  NetworkOptions network;

  /// Without it, the capture's evidence has only what costs nothing: steps, enforcement, cleanup.
  bool evidence = true;
  /// With `evidence` off, still keep the frames and the process samples, for a report.
  bool frames = false;
  /// The format of the baseline that the capture is for. It records only what that format did.
  int capture_version = kCaptureVersion;
  /// Bulky output becomes its excerpt, as in a baseline, once `expect` has searched all of it.
  /// A text test keeps all of its output.
  bool excerpts = false;
  /// In a run with steps, the date runs on as it would on such a host, which shows what a time-out
  /// by the date changes. On an instant one, work takes no time.
  enum class HostSpeed { kReal, kSlow, kInstant } host_speed = HostSpeed::kReal;
  bool keep = false;
  /// Set where more runs will follow in this process.
  KeptParts* kept_parts = nullptr;

  /// For an audit. The working directory is a throw-away view that is observed as the workspace,
  /// git's own files included; names resolve, so that each one asked for is recorded; and the
  /// evidence has every access with its process.
  bool audit = false;
  /// The folders of an audit's view, of which one holds the working directory.
  const sandbox::Throwaway* throwaway = nullptr;
  /// May listen to the traced calls on files. The log lasts until `inspect` has returned.
  std::function<void(process::trace::FileCalls&, const process::trace::AccessLog&)> on_trace;
  /// Reads of these paths, and of all under them, are recorded as accesses of kind "read".
  std::vector<std::string> watched_reads;
  /// Name to value. They are removed like declared secrets, and are not in the environment.
  std::map<std::string, std::string> more_secrets;
  /// Sees the first and the last snapshot once the tree is gone, while the folders still exist.
  std::function<void(const fsdiff::Snapshot&, const fsdiff::Snapshot&,
                     const normalize::Normalizer&)>
      inspect;

  /// Called once the run is set up, before its first process starts.
  std::function<void()> before_start;
  /// Gets the target's output as it comes, with secrets removed.
  std::function<void(std::string_view)> follow;
  /// Supplies the input while the run goes on, in place of the scenario's steps.
  LiveDriver* driver = nullptr;
  /// Gets the run, without its deadlines, where one of the scenario's steps fails.
  LiveDriver* after_failure = nullptr;
};

}  // namespace retake::capture
