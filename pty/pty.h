#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/os/fd.h"
#include "schemas/common.h"

namespace retake::pty {

/// The longest line, without its newline, that the kernel keeps in canonical mode.
inline constexpr size_t kCanonicalLineLimit = 4095;

/// How the kernel treats input. The defaults are what a target finds.
struct LineState {
  bool canonical = true;
  bool echo = true;
  bool signals = true;
  bool output_processing = true;
  char end_of_file = '\x04';

  /// How this differs from what the target found: "raw mode", "echo off" and so on.
  std::vector<std::string> changes() const;
};

/// Both sides of a pseudo-terminal. Both close on exec, and the master does not block.
class Pty {
 public:
  /// Takes a freshly opened /dev/ptmx, and gives it the same settings on every host.
  static Result<Pty> adopt(Fd master, TerminalSize size);

  int master() const { return master_.get(); }
  int slave() const { return slave_.get(); }
  /// As the target sees it.
  const std::string& slave_path() const { return slave_path_; }

  /// The kernel sends SIGWINCH to the foreground group.
  Result<> resize(TerminalSize size);
  LineState line_state() const;
  /// The slave as an open file of its own, with these flags of open(2).
  Fd open_slave(int flags) const;
  /// What the kernel would make of the bytes if they were written to the slave. Nothing where that
  /// depends on its count of the column, or changes letters.
  std::optional<std::string> as_output(std::string_view bytes) const;
  /// Whether the kernel would stop the process for writing.
  bool stops_writer(pid_t pid) const;

 private:
  Pty() = default;
  Fd master_;
  Fd slave_;
  std::string slave_path_;
};

}  // namespace retake::pty
