#include "capture/programs/owners.h"

#include <map>

namespace retake::capture {

std::vector<pid_t> owners_of(const process::TreeScan& tree, const std::set<pid_t>& sessions) {
  std::map<pid_t, pid_t> by_process;
  std::vector<pid_t> owners;
  for (const process::ProcessScan& process : tree.processes) {
    const pid_t owner = sessions.contains(process.stat.session) ? process.stat.session
                                                                : by_process[process.stat.parent];
    owners.push_back(by_process[process.pid] = owner);
  }
  return owners;
}

}  // namespace retake::capture
