#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "process/listening.h"
#include "process/tree_scanner.h"

namespace retake::process {

/// The terminal or pipe that retake types into, as the target holds it.
struct InputFile {
  dev_t device = 0;
  ino_t inode = 0;
  unsigned terminal = 0;  ///< Its device number, where it is a terminal.

  static InputFile of(int fd);
};

/// What the sleeping threads of a tree wait for, taken together.
struct WaitSummary {
  /// A thread that may read retake's input is blocked on it.
  bool reader = false;
  std::optional<Nanos> reader_timeout;
  /// The shortest time-outs of the target's threads, and of the helpers'.
  std::optional<Nanos> timeout;
  std::optional<Nanos> helper_timeout;
  bool on_socket = false;
  std::vector<Socket> sockets;  ///< Those that are waited on.
  /// A thread's call could not be read, so it may be a reader or have a timer.
  bool hidden = false;
  /// A process handles SIGALRM, and /proc does not show whether an alarm is set.
  bool may_have_alarm = false;
  /// The tree runs terminals of its own, as tmux does; and a foreground thread reads one of them.
  bool nested_terminal = false;
  bool nested_reader = false;
  /// Bytes are on their way through a nested terminal, so the tree is not quiet after all.
  bool nested_bytes = false;
};

/// Takes a scan with calls. It also flushes the kernel's queues of the nested terminals.
WaitSummary summarize_waiting(const TreeScan& tree, const InputFile& input);
/// Whether a process has the terminal send it SIGIO, and so needs no thread that waits on it.
bool takes_input_by_signal(const TreeScan& tree, const InputFile& input);
/// For a person: each process of the target with what it is doing, one to a line.
std::vector<std::string> describe_waiting(const TreeScan& tree, const InputFile& input);

}  // namespace retake::process
