#include "process/trace/schedule/spin_probe.h"

#include <elf.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "process/trace/schedule/memory_map.h"
#include "process/trace/signal_masks.h"

namespace retake::process::trace {

// A step's trap would unblock SIGTRAP for good, and take its handler away.
SpinProbe::SpinProbe(ThreadTable& threads, ScheduledThread& thread)
    : threads_(threads),
      thread_(thread),
      blocks_trap_((blocked_signals(thread.id) & mask_of(SIGTRAP)) != 0) {
  if (blocks_trap_) set_blocked_signals(thread.id, blocked_signals(thread.id) & ~mask_of(SIGTRAP));
}

SpinProbe::~SpinProbe() {
  if (blocks_trap_) set_blocked_signals(thread_.id, blocked_signals(thread_.id) | mask_of(SIGTRAP));
}

bool SpinProbe::step() {
  if (!threads_.step(thread_, PTRACE_SINGLESTEP)) return false;
  if (kind_of_stop(*thread_.stop) != StopKind::kSignal || WSTOPSIG(*thread_.stop) != SIGTRAP) {
    return false;
  }
  siginfo_t trap{};
  ::ptrace(PTRACE_GETSIGINFO, thread_.id, 0, &trap);
  if (trap.si_code != TRAP_TRACE && trap.si_code != TRAP_BRKPT) return false;
  thread_.stop.reset();
  thread_.state = ScheduledThread::State::kReady;
  return true;
}

std::string SpinProbe::registers(int set) const {
  constexpr size_t kLargestSet = 1024;
  char bytes[kLargestSet];
  iovec buffer{bytes, sizeof bytes};
  if (::ptrace(PTRACE_GETREGSET, thread_.id, set, &buffer) != 0) return {};
  return {bytes, buffer.iov_len};
}

std::string SpinProbe::whole_state() const {
  return registers(NT_PRSTATUS) + registers(NT_PRFPREG) +
         std::to_string(hash_writable_memory(*thread_.traced));
}

bool SpinProbe::goes_round(size_t length) {
  const std::string before = whole_state();
  for (size_t i = 0; i < length; ++i) {
    if (!step()) return false;
  }
  return before.starts_with(registers(NT_PRSTATUS)) && whole_state() == before;
}

std::optional<size_t> SpinProbe::find_loop(size_t longest) {
  std::vector<std::string> states;
  do {
    if (states.size() > longest || !step()) return std::nullopt;
    states.push_back(registers(NT_PRSTATUS));
  } while (states.size() == 1 || states.back() != states.front());
  states.pop_back();
  if (!goes_round(states.size())) return std::nullopt;
  for (auto left = std::min_element(states.begin(), states.end()) - states.begin(); left > 0;
       --left) {
    if (!step()) return std::nullopt;
  }
  return states.size();
}

}  // namespace retake::process::trace
