#include "capture/readiness/background_work.h"

#include <algorithm>
#include <map>

#include "base/path.h"
#include "capture/readiness/decide.h"
#include "fsdiff/tree.h"

namespace retake::capture {
namespace {

struct Subtree {
  bool reads = false;
  bool busy = false;
  Nanos cpu = 0;
  bool is_scanned = false;  ///< Otherwise its root is the reaper, or a leader.
};

void leave_out_of(const std::set<std::string>& paths, fsdiff::Snapshot& snapshot) {
  for (auto& shared : snapshot.trees) {
    fsdiff::Tree tree = *shared;
    const std::string& root = tree.root.seen_path.empty() ? tree.root.path : tree.root.seen_path;
    std::vector<fsdiff::Entry> kept;
    // Backwards, what a folder holds comes right before it.
    for (auto entry = tree.entries.rbegin(); entry != tree.entries.rend(); ++entry) {
      const bool holds_more = !kept.empty() && kept.back().path.starts_with(entry->path + "/");
      if (holds_more || entry->path.empty() || !paths.contains(join_path(root, entry->path)))
        kept.push_back(*entry);
    }
    tree.entries.assign(kept.rbegin(), kept.rend());
    shared = std::make_shared<const fsdiff::Tree>(std::move(tree));
  }
}

}  // namespace

std::vector<pid_t> background_jobs(const process::TreeScan& tree, const process::InputFile& input) {
  const process::WaitSummary all = summarize_waiting(tree, input);
  if (!all.reader || (all.nested_terminal && !all.nested_reader)) return {};
  std::map<pid_t, Subtree> subtrees;
  for (auto one = tree.processes.rbegin(); one != tree.processes.rend(); ++one) {
    if (one->helper) continue;
    const process::WaitSummary waiting = summarize_waiting({.processes = {*one}}, input);
    Subtree& own = subtrees[one->pid];
    own.reads |= waiting.reader || waiting.nested_reader;
    own.busy |= std::any_of(one->threads.begin(), one->threads.end(),
                            std::mem_fn(&process::ThreadScan::busy));
    own.cpu += one->cpu();
    own.is_scanned = true;
    Subtree& above = subtrees[one->stat.parent];
    above = {above.reads || own.reads, above.busy || own.busy, above.cpu + own.cpu};
  }
  std::vector<pid_t> roots;
  for (const process::ProcessScan& one : tree.processes) {
    if (one.helper) continue;
    const Subtree& own = subtrees[one.pid];
    const Subtree& above = subtrees[one.stat.parent];
    if (!own.reads && own.busy && own.cpu >= kShortestSpin && (above.reads || !above.is_scanned))
      roots.push_back(one.pid);
  }
  return roots;
}

void leave_out_files(const std::set<std::string>& paths, Observation& observation) {
  if (paths.empty()) return;
  leave_out_of(paths, observation.files_before);
  leave_out_of(paths, observation.files_after);
  for (ObservedCheckpoint& checkpoint : observation.checkpoints)
    leave_out_of(paths, checkpoint.files);
  for (ObservedCommand& command : observation.commands) {
    leave_out_of(paths, command.files_before);
    if (command.files_after) leave_out_of(paths, *command.files_after);
  }
}

}  // namespace retake::capture
