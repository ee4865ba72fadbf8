#include "process/trace/control/new_children.h"

#include "base/text.h"
#include "process/proc_files.h"

namespace retake::process::trace {

NewChildren::NewChildren(Tracer& tracer, FileCalls& calls) : tracer_(tracer) {
  tracer.observe(*this);
  calls.listen(FileCalls::kReads, [this](Call& call, const FileCall& file) {
    if (!file.opens_for_reading() || !file.path.starts_with("/proc/")) return;
    if (const auto pid = parse_integer(split(file.path, '/')[2]))
      on_open(call, static_cast<pid_t>(*pid));
  });
}

void NewChildren::on_birth(TracedThread& thread, const TracedThread*, CloneKind birth) {
  if (birth == CloneKind::kFork || birth == CloneKind::kVfork) children_[thread.id] = {};
}

void NewChildren::on_exec(TracedThread& thread, StartStack*) { children_.erase(thread.id); }
void NewChildren::on_end(TracedThread& thread, int) { children_.erase(thread.id); }

/// A child that has computed for a while is taken to make no exec.
bool NewChildren::is_on_its_way(pid_t pid) const {
  constexpr std::int64_t kMostTicks = 10;
  const auto stat = task_stat_of(pid);
  return stat && contains("RDt", {&stat->state, 1}) && !tracer_.is_job_stopped(pid) &&
         stat->user_ticks + stat->system_ticks < kMostTicks;
}

void NewChildren::on_open(Call& call, pid_t inner_pid) {
  // For a child that stands still for the caller's sake, as the parent of a vfork does.
  constexpr int kMostWaits = 20'000;
  if (call.thread.handed_over) return;
  for (auto& [pid, child] : children_) {
    if (child.inner_pid == 0) child.inner_pid = inner_pid_of(pid).value_or(pid);
    if (child.inner_pid != inner_pid || pid == call.thread.process->pid) continue;
    if (child.waits < kMostWaits && is_on_its_way(pid)) {
      ++child.waits;
      call.again = true;
    }
  }
}

}  // namespace retake::process::trace
