#include "capture/programs/program.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

namespace retake::capture {

std::string Program::label() const {
  if (role == Role::kRunLine) return "the shell";
  return role == Role::kStarted ? "the program " + name : "the target";
}

void Program::signal(int number) const {
  if (ending) return;
  if (handle) {
    ::syscall(SYS_pidfd_send_signal, handle.get(), number, nullptr, 0);
  } else {
    ::kill(pid, number);
  }
}

bool Program::is_dying() const {
  pollfd process{handle.get(), POLLIN, 0};
  return !ending && handle && ::poll(&process, 1, 0) > 0;
}

}  // namespace retake::capture
