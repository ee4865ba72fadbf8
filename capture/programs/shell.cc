#include "capture/programs/shell.h"

#include <sys/socket.h>

#include "base/path.h"
#include "base/text.h"

namespace retake::capture {
namespace {

/// It hands the status on as `$?`, for the next line.
constexpr std::string_view kReportFunction =
    "retake_report() { \\command printf '%s\\n' \"$1\" >&0; return \"$1\"; }\n";

}  // namespace

Result<Fd> Shell::open(Loop& loop) {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return fail_errno("create", "a socket for the shell");
  watch_.reset();
  socket_.reset(ends[0]);
  unsent_ = kReportFunction;
  watch_ = FdWatch(loop, socket_.get(), FdWatch::kReadable, [this](unsigned) {
    write();
    read();
  });
  return Fd(ends[1]);
}

void Shell::attach(Program& program) {
  program_ = &program;
  program.awaits_line = true;
}

void Shell::send_line(const std::string& line, bool has_input) {
  // After `command`, a syntax error does not end a POSIX shell. To zsh that word means a program.
  const bool is_zsh = base_name(program_->host_path).starts_with("zsh");
  // `&& :` keeps the status from ending a shell under `set -e` where the line did not.
  unsent_ += format("{0}eval {1} {2} {3}<&-; {{ retake_report $? && :; }} 2>/dev/null\n",
                    is_zsh ? "" : "command ", shell_quote(line),
                    has_input ? format("<&{}", process::kExtraDescriptor) : "</dev/null",
                    process::kExtraDescriptor);
  answer_.clear();
  program_->awaits_line = false;
  write();
}

std::optional<Exit> Shell::exit() const {
  if (answer_.ends_with('\n'))
    return Exit{static_cast<int>(parse_integer(trim(answer_)).value_or(-1))};
  return program_->ending ? std::optional(program_->exit()) : std::nullopt;
}

void Shell::write() {
  if (!watch_) return;
  const ssize_t sent =
      unsent_.empty() ? 0 : ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (sent > 0) unsent_.erase(0, static_cast<size_t>(sent));
  watch_.set_events(FdWatch::kReadable | (unsent_.empty() ? FdWatch::kNone : FdWatch::kWritable));
}

void Shell::read() {
  char buffer[64];
  const ssize_t got = ::recv(socket_.get(), buffer, sizeof buffer, 0);
  if (got == 0 || (got < 0 && errno != EAGAIN)) watch_.reset();
  if (got <= 0 || answer_.size() > sizeof buffer) return;
  answer_.append(buffer, static_cast<size_t>(got));
  program_->awaits_line = answer_.ends_with('\n');
}

}  // namespace retake::capture
