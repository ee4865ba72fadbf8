#include "process/trace/record/write_log.h"

#include <algorithm>

namespace retake::process::trace {

WriteLog::WriteLog(const Tracer& tracer, FileCalls& calls) : tracer_(tracer) {
  calls.listen(FileCalls::kChanges, [this](Call& call, const FileCall& file) {
    constexpr size_t kMostPaths = 200'000;
    const bool only_reads = file.action == FileCall::Action::kOpen && !file.opens_for_writing();
    if (only_reads || size_ >= kMostPaths) return;
    std::set<std::string>& paths = by_lineage_[call.thread.lineage];
    if (file.action != FileCall::Action::kLink) size_ += paths.insert(file.path).second ? 1 : 0;
    if (!file.to.empty()) size_ += paths.insert(file.to).second ? 1 : 0;
  });
}

std::set<std::string> WriteLog::written_under(pid_t pid) const {
  std::set<std::string> paths;
  for (const TracedThread* thread : tracer_.threads()) {
    if (thread->id != pid) continue;
    const auto& root = thread->lineage;
    for (auto it = by_lineage_.lower_bound(root); it != by_lineage_.end(); ++it) {
      if (it->first.size() < root.size() ||
          !std::equal(root.begin(), root.end(), it->first.begin()))
        break;
      paths.insert(it->second.begin(), it->second.end());
    }
  }
  return paths;
}

}  // namespace retake::process::trace
