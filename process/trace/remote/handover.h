#pragma once

#include <linux/seccomp.h>

#include <list>
#include <set>
#include <string>

#include "base/os/fd.h"
#include "base/os/loop.h"
#include "process/trace/remote/remote_calls.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Lets debuggers, strace and LeakSanitizer run, though a thread can have only one tracer.
///
/// A thread that one of them wants cannot just be let go: every call that its filter stops for a
/// tracer would fail. It first gets one more filter, which turns those stops into notifications.
/// Through these, its calls and those of its descendants still reach their handlers.
class Handover {
 public:
  Handover(Tracer& tracer, Loop& loop, FilterCompiler compile);

  /// A folder in which retake may make a socket: as retake sees it, and as the run does.
  void set_folder(std::string host, std::string seen);
  /// Grows with every notification.
  std::uint64_t activity() const { return activity_; }

 private:
  struct Listener {
    Fd fd;
    FdWatch watch;
    TracedProcess process;  ///< The one that was handed over.
  };
  struct Postponed {
    const Listener* listener;
    seccomp_notif notification;
  };

  void on_ptrace(Call& call);
  TracedThread* find_by_inner_id(pid_t inner_id) const;
  void hand_over(TracedThread& thread);
  Fd add_listener(const TracedThread& thread);
  Fd have_sent(RemoteCalls& remote, int fd) const;
  void receive(Listener& listener);
  void answer(const Listener& listener, const seccomp_notif& notification);

  Tracer& tracer_;
  Loop& loop_;
  FilterCompiler compile_;
  std::string host_folder_;
  std::string seen_folder_;
  std::list<Listener> listeners_;
  std::vector<Postponed> postponed_;
  std::set<pid_t> leaving_;
  std::set<pid_t> staying_;  ///< Those that could not be handed over.
  std::uint64_t activity_ = 0;
};

}  // namespace retake::process::trace
