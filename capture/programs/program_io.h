#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/os/loop.h"
#include "capture/programs/output_log.h"
#include "capture/programs/screen_history.h"
#include "process/reaper.h"
#include "process/trace/record/stderr_mark.h"
#include "process/wait_summary.h"
#include "pty/emulator.h"
#include "pty/pty.h"

namespace retake::capture {

/// retake's end of the standard streams of one process: a terminal or pipes.
class ProgramIo {
 public:
  struct Setup {
    pty::Pty* terminal = nullptr;  ///< Null for pipes. It outlives this.
    TerminalSettings settings;
    /// Written to a pipe that is then closed. Without it, and without a terminal, `control` or
    /// `interactive`, the input is /dev/null.
    std::optional<std::string> input;
    bool interactive = false;  ///< Steps or events will send input and look at the output.
    std::string name;          ///< For its frames.
    /// Where given, it is the process's stdin, and the input pipe is at kExtraDescriptor.
    int control = -1;
    pty::Recording recording;
    bool labels_stderr = false;  ///< The tracer will pass its writes to `draw_stderr`.
  };

  /// Fills in the streams of `spawn`, which stay open until `spawned` is called.
  static Result<std::unique_ptr<ProgramIo>> open(Loop& loop, OutputLog& log, Setup setup,
                                                 process::SpawnPlan& spawn);
  void spawned();
  /// Reads what is left, and leaves the terminal to the next process.
  void close();

  /// Queues input. The kernel's echo of it is marked as such on the screen.
  void send(std::string_view bytes);
  void close_input();
  /// Empties the input pipe, which was closed, sends `bytes` through it and closes it again.
  Result<> replace_input(Loop& loop, std::string bytes);
  Result<> resize(TerminalSize size);
  /// Whether a line discipline that collects lines would drop part of `bytes`.
  bool would_overflow_line(std::string_view bytes) const;

  /// Whether this reads the terminal whose slave is that file.
  bool reads_terminal(const struct stat& slave) const;
  process::trace::Drawn draw_stderr(pid_t writer, std::string_view bytes);

  /// While it is set, answers to the program's queries wait for `answer_queries`.
  bool holds_answers = false;
  /// Says whether there were any.
  bool answer_queries();

  /// Has the kernel deliver what it has queued in both directions, and reads it.
  void flush();
  /// Grows with every read and write.
  std::uint64_t activity() const { return activity_; }
  bool has_unread_input() const;
  /// Some process is blocked in read(2) on the terminal. This needs no access to /proc.
  bool has_blocked_reader() const;
  /// The input is set up as programs set it up to read single keys, or to read without waiting.
  bool takes_keys() const;
  /// How long a read of the terminal waits at most, where the target set a limit.
  std::optional<Nanos> read_timeout() const;
  bool accepts_input() const { return terminal_ != nullptr || (input_ && !close_when_sent_); }
  const process::InputFile& input_file() const { return input_file_; }

  pty::Pty* terminal() const { return terminal_; }
  /// The terminal's emulator or, with interactive pipes, one for each stream.
  std::vector<pty::Emulator>& views() { return views_; }
  pty::Modes modes() const;
  bool in_synchronized_update() const;
  /// With pipes: standard output and then standard error, as a terminal would show them.
  RawScreen screen() const;
  /// Of the text on the screen, without its styles.
  size_t hash_of_text();
  /// Only with Setup::interactive.
  bool has_ever_shown(std::string_view text) const;
  const std::string& standard_output() const { return outputs_[0].bytes; }
  const std::string& standard_error() const { return outputs_[1].bytes; }

  /// Appends those two, and starts them afresh.
  void move_output_to(std::string& out, std::string& err);
  const std::vector<Rectangle>& mask() const { return mask_; }

  /// Called after each piece of output is drawn. While it is set, output is drawn in pieces that
  /// end where a line or the screen is about to be overwritten.
  std::function<void()> on_drawn;

 private:
  struct Output {
    Fd fd;
    FdWatch watch;
    std::string bytes;
  };

  ProgramIo(OutputLog& log, Setup& setup);
  Result<> open_input_pipe(Loop& loop);
  Result<> open_output_pipes(Loop& loop, process::SpawnPlan& spawn);
  void read_terminal(bool to_the_end);
  void read_whole_writes();
  void take_output(std::string_view bytes, pty::Origin origin);
  void read_pipe(size_t index, bool to_the_end);
  void draw(pty::Emulator& view, std::string_view bytes, pty::Origin origin);
  void note_drawn(size_t view, std::string_view bytes);
  void write_terminal();
  void write_pipe();

  OutputLog& log_;
  pty::Pty* terminal_;
  TerminalSize size_;
  std::string name_;
  std::vector<Rectangle> mask_;
  std::vector<pty::Emulator> views_;
  std::vector<ScreenHistory> histories_;  ///< One for each view, where steps may ask.
  std::optional<size_t> text_hash_;
  FdWatch terminal_watch_;
  std::string for_terminal_;
  std::string held_answers_;
  std::string expected_echo_;
  size_t unfinished_line_ = 0;
  char last_output_ = '\n';

  Fd input_;
  Fd input_reader_;  ///< Kept, so that unread input can be counted.
  FdWatch input_watch_;
  std::string for_pipe_;
  size_t sent_to_pipe_ = 0;
  bool close_when_sent_ = false;
  process::InputFile input_file_;

  Output outputs_[2];
  std::vector<Fd> childs_ends_;
  std::uint64_t activity_ = 0;
};

}  // namespace retake::capture
