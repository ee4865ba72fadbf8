#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "process/trace/file_calls.h"

namespace retake::process::trace {

/// The paths that each thread has changed, or tried to.
class WriteLog {
 public:
  WriteLog(const Tracer& tracer, FileCalls& calls);
  WriteLog(const WriteLog&) = delete;
  WriteLog& operator=(const WriteLog&) = delete;

  /// Of a living process and all that descends from it, dead or alive.
  std::set<std::string> written_under(pid_t pid) const;

 private:
  const Tracer& tracer_;
  std::map<std::vector<std::uint32_t>, std::set<std::string>> by_lineage_;
  size_t size_ = 0;
};

}  // namespace retake::process::trace
