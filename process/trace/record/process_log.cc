#include "process/trace/record/process_log.h"

namespace retake::process::trace {

ProcessLog::ProcessLog(Tracer& tracer, size_t limit)
    : tracer_(tracer), births_left_(limit), execs_left_(limit) {
  tracer.observe(*this);
}

bool ProcessLog::take_from(size_t& budget) {
  if (budget == 0) {
    truncated_ = true;
    return false;
  }
  --budget;
  return true;
}

void ProcessLog::freeze() {
  running_.clear();
  frozen_ = true;
}

void ProcessLog::on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) {
  if (frozen_ || birth == CloneKind::kThread || !thread.process->recorded) return;
  Entry entry{thread.process->command};
  if (parent == nullptr) {
    roots_.push_back(entries_.size());
  } else {
    const auto above = running_.find(parent->process->pid);
    if (above == running_.end() || !take_from(births_left_)) return;
    entry.depth = entries_[above->second].depth + 1;
    if (entry.depth > kDeepest) {
      return tracer_.note_gap(
          {Gap::Scope::kProcess,
           format("processes more than {} levels deep are not listed", kDeepest)});
    }
    entries_[above->second].children.push_back(entries_.size());
  }
  running_[thread.id] = entries_.size();
  entries_.push_back(std::move(entry));
}

void ProcessLog::on_exec(TracedThread& thread, StartStack*) {
  const auto found = running_.find(thread.id);
  if (found == running_.end()) return;
  auto& execs = entries_[found->second].execs;
  if (execs.empty() || take_from(execs_left_)) execs.push_back(thread.process->command);
}

void ProcessLog::on_end(TracedThread& thread, int status) {
  if (const auto ended = running_.extract(thread.id)) entries_[ended.mapped()].status = status;
}

}  // namespace retake::process::trace
