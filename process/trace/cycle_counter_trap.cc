#include "process/trace/cycle_counter_trap.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <utility>

namespace retake::process::trace {
namespace {

volatile std::sig_atomic_t shares_counter_trap = 0;
struct sigaction earlier_fault_action;

/// The instruction runs again afterwards. Any other fault then comes back, to the earlier action.
void on_counter_fault(int) {
  int mode = PR_TSC_ENABLE;
  ::prctl(PR_GET_TSC, &mode);
  if (mode != PR_TSC_SIGSEGV) return void(::sigaction(SIGSEGV, &earlier_fault_action, nullptr));
  ::prctl(PR_SET_TSC, PR_TSC_ENABLE);
  shares_counter_trap = 0;
}

}  // namespace

void share_cycle_counter_trap() {
  static bool has_handler = false;
  if (shares_counter_trap != 0) return;
  if (!std::exchange(has_handler, true)) {
    struct sigaction action {};
    action.sa_handler = on_counter_fault;
    action.sa_flags = SA_ONSTACK;
    ::sigaction(SIGSEGV, &action, &earlier_fault_action);
  }
  shares_counter_trap = 1;
  ::prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
}

void end_cycle_counter_trap() {
  if (shares_counter_trap != 0) ::prctl(PR_SET_TSC, PR_TSC_ENABLE);
  shares_counter_trap = 0;
}

Nanos kernel_now() {
  timespec now{};
  ::syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

}  // namespace retake::process::trace
