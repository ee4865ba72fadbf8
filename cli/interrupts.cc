#include "cli/interrupts.h"

#include <csignal>

namespace retake::cli {

namespace {

bool interrupt_taken = false;

sigset_t interrupt_signals() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  sigaddset(&set, SIGTERM);
  // Blocking would queue the hang-up that nohup has us ignore.
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&set, SIGHUP);
  return set;
}

}  // namespace

void defer_interrupts() {
  const sigset_t set = interrupt_signals();
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

bool wait_for_interrupt(std::int64_t nanoseconds) {
  constexpr std::int64_t kPerSecond = 1'000'000'000;
  const sigset_t set = interrupt_signals();
  const timespec patience{nanoseconds / kPerSecond, nanoseconds % kPerSecond};
  return sigtimedwait(&set, nullptr, &patience) > 0;
}

void note_interrupt_taken() { interrupt_taken = true; }
bool is_stopping() { return interrupt_taken || interrupt_pending(); }

bool interrupt_pending() {
  sigset_t set;
  sigpending(&set);
  return sigismember(&set, SIGINT) == 1 || sigismember(&set, SIGTERM) == 1 ||
         sigismember(&set, SIGHUP) == 1;
}

}  // namespace retake::cli
