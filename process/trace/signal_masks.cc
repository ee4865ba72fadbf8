#include "process/trace/signal_masks.h"

#include <sys/ptrace.h>

#include <charconv>
#include <csignal>

#include "base/os/files.h"

namespace retake::process::trace {
namespace {

SignalMask signals_in_queue(pid_t thread, std::uint32_t flags) {
  constexpr int kBatch = 16;
  siginfo_t queued[kBatch];
  SignalMask mask = 0;
  for (__ptrace_peeksiginfo_args range{0, flags, kBatch};; range.off += kBatch) {
    const long count = ::ptrace(PTRACE_PEEKSIGINFO, thread, &range, queued);
    for (long i = 0; i < count; ++i) mask |= mask_of(queued[i].si_signo);
    if (count < kBatch) return mask;
  }
}

}  // namespace

SignalMask pending_for_thread(pid_t thread) { return signals_in_queue(thread, 0); }

SignalMask pending_for_process(pid_t thread) {
  return signals_in_queue(thread, PTRACE_PEEKSIGINFO_SHARED);
}

SignalMask blocked_signals(pid_t thread) {
  SignalMask mask = ~SignalMask{0};
  ::ptrace(PTRACE_GETSIGMASK, thread, sizeof mask, &mask);
  return mask;
}

SignalMask blocked_in_call(pid_t thread) {
  constexpr std::string_view kField = "\nSigBlk:\t";
  const std::string status = read_file(format("/proc/{}/status", thread)).value_or("");
  const size_t start = status.find(kField);
  SignalMask mask = 0;
  if (start == std::string::npos) return mask;
  std::from_chars(&status[start + kField.size()], status.data() + status.size(), mask, 16);
  return mask;
}

void set_blocked_signals(pid_t thread, SignalMask mask) {
  ::ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &mask);
}

}  // namespace retake::process::trace
