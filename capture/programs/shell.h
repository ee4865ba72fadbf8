#pragma once

#include <optional>
#include <string>

#include "base/os/loop.h"
#include "capture/programs/program.h"

namespace retake::capture {

/// The one shell of a run's `run` steps. It reads each line from a socket on its stdin, and writes
/// the line's status back. A line sees neither that socket nor the pipe kept for its input.
class Shell {
 public:
  /// Opens the socket, and gives the end that the process is to have as stdin.
  Result<Fd> open(Loop& loop);
  /// `program` has been started with that end.
  void attach(Program& program);
  /// Null before the first line. A line such as `exit` ends it, and the next needs a new one.
  Program* program() const { return program_; }

  /// With `has_input` its stdin is the pipe, and otherwise /dev/null.
  void send_line(const std::string& line, bool has_input);
  /// How that line ended, once it has.
  std::optional<Exit> exit() const;

 private:
  void write();
  void read();

  Program* program_ = nullptr;
  Fd socket_;
  FdWatch watch_;
  std::string unsent_;
  std::string answer_;
};

}  // namespace retake::capture
