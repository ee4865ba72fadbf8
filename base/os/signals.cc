#include "base/os/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/text.h"

namespace retake {

std::string signal_name(int number) {
  const char* name = ::sigabbrev_np(number);
  return name != nullptr ? format("SIG{}", name) : format("signal {}", number);
}

std::optional<int> signal_number(std::string_view name) {
  if (const auto number = parse_integer(name)) {
    if (*number < 1 || *number >= NSIG) return std::nullopt;
    return static_cast<int>(*number);
  }
  if (equals_ignoring_case(name.substr(0, 3), "SIG")) name.remove_prefix(3);
  for (int number = 1; number < NSIG; ++number) {
    const char* known = ::sigabbrev_np(number);
    if (known != nullptr && equals_ignoring_case(name, known)) return number;
  }
  return std::nullopt;
}

Result<std::unique_ptr<SignalWatch>> SignalWatch::create(Loop& loop,
                                                         std::initializer_list<int> signals,
                                                         std::function<void(int)> on_signal) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) {
    // A blocked signal is queued even where it is ignored, which would undo nohup.
    struct sigaction action {};
    ::sigaction(number, nullptr, &action);
    if (number != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&set, number);
  }
  std::unique_ptr<SignalWatch> self(new SignalWatch);
  self->fd_.reset(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!self->fd_) return fail_errno("watch", "signals");
  sigset_t before;
  ::sigprocmask(SIG_BLOCK, &set, &before);
  for (const int number : signals) {
    if (sigismember(&before, number) == 0) self->newly_blocked_ |= std::uint64_t{1} << (number - 1);
  }
  const int fd = self->fd_.get();
  self->watch_ = FdWatch(loop, fd, FdWatch::kReadable,
                         [fd, watch = self.get(), call = std::move(on_signal)](unsigned) {
                           signalfd_siginfo info{};
                           if (::read(fd, &info, sizeof info) != sizeof info) return;
                           const int number = static_cast<int>(info.ssi_signo);
                           // A request to end that went to a whole group comes again from the
                           // worker's parent, and must not cut the cleaning up short.
                           if (number == SIGINT || number == SIGTERM || number == SIGHUP) {
                             watch->newly_blocked_ &= ~(std::uint64_t{1} << (number - 1));
                           }
                           call(number);
                         });
  return self;
}

SignalWatch::~SignalWatch() {
  sigset_t set;
  sigemptyset(&set);
  for (int number = 1; number < NSIG; ++number) {
    if (((newly_blocked_ >> (number - 1)) & 1) != 0) sigaddset(&set, number);
  }
  ::sigprocmask(SIG_UNBLOCK, &set, nullptr);
}

}  // namespace retake
