#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>

#include "capture/plan/run_layout.h"
#include "capture/run_options.h"
#include "schemas/scenario.h"

namespace retake::capture {

struct RunMachine : MachineSettings {
  /// The user has the real one's home and shell, as a baseline of version 1 expects: what a program
  /// tried to write there is not in it.
  bool has_real_home = false;
};

/// The scenario's machine. An audit keeps the host's CPUs and memory, unless it names its own.
RunMachine machine_of(const Scenario& scenario, const RunOptions& options);
/// The number of the machine's user, and of its group. It must have a user.
uid_t user_id_of(const MachineSettings& machine);
/// The name that the run sees.
std::string host_name_of(const MachineSettings& machine);

/// The folders whose files a run takes for its user's. One that ends in a slash does not count
/// itself.
std::vector<std::string> own_places(const Scenario& scenario, const RunLayout& layout,
                                    std::vector<std::string> writable);

/// The files from which programs learn about their host.
struct MachineFiles {
  std::map<std::string, std::string> files;  ///< Path to content.
  std::map<std::string, std::string> links;  ///< Path to target.
  std::set<std::string> folders;             ///< With nothing in them but some of the above.
  std::set<std::string> run_folders;         ///< /run and the folders in it, all writable.
};

/// Where a run can read the host's limits on CPU and memory.
inline constexpr const char* kCgroupFolder = "/sys/fs/cgroup";

MachineFiles machine_files(const RunMachine& machine, const std::string& home);

}  // namespace retake::capture
