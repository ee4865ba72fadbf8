#include "process/tree_scanner.h"

#include <unistd.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "process/descendants.h"

namespace retake::process {
namespace {

bool stops_when_busy(TreeScanner::Detail detail) {
  return detail == TreeScanner::Detail::kCallsUnlessBusy ||
         detail == TreeScanner::Detail::kStatesUnlessBusy;
}

/// A fork can also sleep on a lock on its way through the kernel, which only wchan tells apart.
bool waits_for_vfork_child(const ThreadScan& thread) {
  if (thread.call.kind != BlockedCall::Kind::kFork) return false;
  const std::string place = read_file(format("/proc/{}/wchan", thread.tid)).value_or("");
  return place == "kernel_clone" || place == "wait_for_vfork_done" || place == "_do_fork";
}

void mix_into(std::uint64_t& hash, std::int64_t value) {
  hash = (hash ^ static_cast<std::uint64_t>(value)) * 0x9E3779B97F4A7C15;
  hash ^= hash >> 29;
}

void add_to_totals(const ProcessScan& process, TreeScan& tree) {
  tree.cpu += process.cpu();
  for (const ThreadScan& thread : process.threads) {
    for (const std::int64_t value :
         {std::int64_t{thread.tid} << 8 | thread.state, thread.cpu, thread.turns}) {
      mix_into(tree.fingerprint, value);
    }
  }
}

}  // namespace

Nanos ProcessScan::cpu() const {
  static const Nanos tick = kSecond / ::sysconf(_SC_CLK_TCK);
  Nanos sum = stat.reaped_cpu_ticks * tick;
  for (const ThreadScan& thread : threads) sum += thread.cpu;
  return sum;
}

std::vector<pid_t> TreeScanner::review_set_aside() {
  std::vector<pid_t> at_work;
  for (auto& [root, fingerprint] : set_aside_) {
    TreeScan job;
    std::vector<pid_t> found{root};
    for (size_t next = 0; next < found.size(); ++next) {
      ProcessScan process{found[next]};
      const bool still = scan_process(process, Detail::kWhole, found);
      if (next == 0 && (process.threads.empty() || process.ended())) break;
      job.busy |= !still;
      add_to_totals(process, job);
    }
    const bool has_run = std::exchange(fingerprint, job.fingerprint) != job.fingerprint;
    if (job.fingerprint != 0 && (job.busy || has_run)) at_work.push_back(root);
  }
  std::erase_if(set_aside_, [&](const auto& job) {
    return std::find(at_work.begin(), at_work.end(), job.first) == at_work.end();
  });
  last_running_ = {};
  return at_work;
}

TreeScan TreeScanner::scan(Detail detail) {
  TreeScan tree;
  if (const auto [pid, tid] = last_running_; stops_when_busy(detail) && tid != 0) {
    const auto stat = parse_task_stat(files_.read(pid, tid, ThreadFiles::kStat).value_or(""));
    tree.busy = stat && stat->state == 'R';
    if (tree.busy) return tree;
    last_running_ = {};
  }
  std::vector<std::pair<pid_t, bool>> found{{reaper_, false}};
  std::vector<pid_t> children;
  for (size_t next = 0; next < found.size(); ++next) {
    ProcessScan process{found[next].first};
    children.clear();
    if (set_aside_.contains(process.pid)) {
      // Its children come and go, so it stands for them.
      if (stops_when_busy(detail)) continue;
      scan_process(process, detail, children);
      last_running_ = {};
      process.set_aside = true;
      if (!process.threads.empty()) tree.processes.push_back(std::move(process));
      continue;
    }
    if (!scan_process(process, detail, children)) {
      tree.busy = true;
      if (stops_when_busy(detail)) return tree;
    }
    process.helper = is_helper(process) || found[next].second;
    for (const pid_t child : children) found.emplace_back(child, process.helper);
    add_to_totals(process, tree);
    if (next > 0 && !process.threads.empty()) tree.processes.push_back(std::move(process));
  }
  files_.forget_unused();
  tree.busy = tree.busy || files_.starved();
  if (!tree.busy) forget_ended_helpers(tree);
  return tree;
}

void TreeScanner::add_helper(pid_t pid) {
  // One that has already been reaped may still have a session.
  const auto stat = parse_task_stat(read_file(format("/proc/{}/stat", pid)).value_or(""));
  helpers_[pid] = stat ? stat->start_ticks : -1;
}

bool TreeScanner::is_helper(const ProcessScan& process) {
  const auto known = helpers_.find(process.pid);
  if (known != helpers_.end() && !process.threads.empty() &&
      known->second != process.stat.start_ticks) {
    helpers_.erase(known);  // The kernel reuses a pid only once its session is gone too.
  }
  return helpers_.contains(process.pid) || helpers_.contains(process.stat.session);
}

void TreeScanner::forget_ended_helpers(const TreeScan& tree) {
  std::erase_if(helpers_, [&](const auto& helper) {
    return std::none_of(tree.processes.begin(), tree.processes.end(), [&](const ProcessScan& it) {
      return it.pid == helper.first || it.stat.session == helper.first;
    });
  });
}

bool TreeScanner::scan_process(ProcessScan& process, Detail detail, std::vector<pid_t>& children) {
  const bool with_calls = process.pid != reaper_ &&
                          (detail == Detail::kCallsUnlessBusy || detail == Detail::kWholeWithCalls);
  bool still = true;
  std::vector<pid_t> tids{process.pid};
  for (size_t i = 0; i < tids.size(); ++i) {
    ThreadScan thread{tids[i]};
    TaskStat stat;
    if (!scan_thread(process.pid, thread, stat, with_calls)) {
      still = false;
      continue;
    }
    if (thread.state == 'R') last_running_ = {process.pid, thread.tid};
    still = still && !thread.busy;
    if (!still && stops_when_busy(detail)) return false;
    // Reading this takes the lock under which an exit wakes the parent, so once a zombie's list has
    // been read, its parent has been woken.
    append_pids(files_.read(process.pid, thread.tid, ThreadFiles::kChildren).value_or(""),
                children);
    process.threads.push_back(std::move(thread));
    if (i > 0) continue;
    process.stat = stat;
    if (stat.threads <= 1) continue;
    const auto names = list_folder(format("/proc/{}/task", process.pid));
    for (const std::string& name : names.value_or(std::vector<std::string>{})) {
      const auto tid = static_cast<pid_t>(parse_integer(name).value_or(0));
      if (tid != process.pid) tids.push_back(tid);
    }
  }
  return still;
}

bool TreeScanner::scan_thread(pid_t pid, ThreadScan& thread, TaskStat& stat, bool with_call) {
  // The counters come first: whatever the thread does after them shows in the next pass.
  const auto counters =
      split(trim(files_.read(pid, thread.tid, ThreadFiles::kSchedstat).value_or("")), ' ');
  thread.cpu = parse_integer(counters.front()).value_or(0);
  thread.turns = parse_integer(counters.back()).value_or(0);
  const auto parsed =
      parse_task_stat(files_.read(pid, thread.tid, ThreadFiles::kStat).value_or(""));
  if (!parsed) return false;
  stat = *parsed;
  thread.state = stat.state;
  thread.minor_faults = stat.minor_faults;
  const bool parked = stat.state == 't' && is_parked && is_parked(thread.tid);
  // Other states, such as I, are sleeps inside the kernel that end by themselves.
  thread.busy = !contains("SDTtZ", {&stat.state, 1}) ||
                (stat.state == 't' && !parked && will_resume && will_resume(thread.tid));
  // Only once it is off its CPU has it told its debugger or its parent of the stop.
  if (stat.state == 't' && !parked && !thread.busy && with_call) {
    thread.busy =
        files_.read(pid, thread.tid, ThreadFiles::kSyscall).value_or("").starts_with("running");
  }
  if (stat.state == 'D' || ((stat.state == 'S' || parked) && with_call)) {
    const auto text = files_.read(pid, thread.tid, ThreadFiles::kSyscall);
    if (!text) {
      thread.call.hidden = true;
    } else if (text->starts_with("running") || text->starts_with("-1")) {
      thread.busy = !parked;  // Not yet off its CPU, or waiting for a page.
    } else {
      thread.call = decode_blocked_call(thread.tid, *text);
      if (const auto left = time_left ? time_left(thread.tid) : std::nullopt)
        thread.call.timeout = std::min(*left, thread.call.timeout.value_or(*left));
    }
    // An uninterruptible sleep ends by itself, unless it is a vfork that waits for the child.
    if (stat.state == 'D' && !waits_for_vfork_child(thread)) thread.busy = true;
  }
  return true;
}

}  // namespace retake::process
