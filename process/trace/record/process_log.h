#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Every fork, exec and exit of the recorded processes.
class ProcessLog final : public Observer {
 public:
  struct Entry {
    SharedCommand inherited;  ///< What its parent ran at the fork.
    std::vector<SharedCommand> execs;
    std::optional<int> status;     ///< As from waitpid.
    std::vector<size_t> children;  ///< In order of birth.
    size_t depth = 0;
  };
  /// Deeper processes are left out, so that every reader of a capture can take its nesting.
  static constexpr size_t kDeepest = 100;

  /// `limit` bounds the descendants, and apart from them the repeated execs.
  ProcessLog(Tracer& tracer, size_t limit);

  void on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) override;
  void on_exec(TracedThread& thread, StartStack* stack) override;
  void on_end(TracedThread& thread, int status) override;
  void freeze();

  const Entry& entry(size_t index) const { return entries_[index]; }
  /// The processes that retake started.
  const std::vector<size_t>& roots() const { return roots_; }
  bool truncated() const { return truncated_; }

 private:
  bool take_from(size_t& budget);

  Tracer& tracer_;
  std::vector<Entry> entries_;
  std::vector<size_t> roots_;
  std::unordered_map<pid_t, size_t> running_;
  size_t births_left_;
  size_t execs_left_;
  bool truncated_ = false;
  bool frozen_ = false;
};

}  // namespace retake::process::trace
