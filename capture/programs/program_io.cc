#include "capture/programs/program_io.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace retake::capture {
namespace {

constexpr size_t kReadSize = 65536;
/// More than a terminal or a pipe can hold, yet an end for a writer that never stops.
constexpr int kReadsToTheEnd = 64;
/// A target that floods queries and never reads gets no more answers than this.
constexpr size_t kMostQueuedReplies = 1 << 20;

/// Where the first piece ends: before a return or an erase that may overwrite what was just drawn.
size_t end_of_piece(std::string_view bytes) {
  for (size_t at = 1; (at = bytes.find_first_of("\r\x1b", at)) != std::string_view::npos; ++at) {
    const std::string_view rest = bytes.substr(at);
    if (rest[0] == '\r' && !rest.starts_with("\r\n")) return at;
    for (const std::string_view erase : {"\x1b[H", "\x1b[2J", "\x1b[2K", "\x1b[?1049l"}) {
      if (rest.starts_with(erase)) return at;
    }
  }
  return bytes.size();
}

std::string with_returns(std::string_view bytes) { return replace_all(bytes, "\n", "\r\n"); }

}  // namespace

ProgramIo::ProgramIo(OutputLog& log, Setup& setup)
    : log_(log),
      terminal_(setup.terminal),
      size_(setup.settings.size),
      name_(setup.name),
      mask_(setup.settings.mask) {
  const int views = terminal_ != nullptr ? 1 : (setup.interactive ? 2 : 0);
  for (int i = 0; i < views; ++i) views_.emplace_back(setup.settings, setup.recording);
  if (setup.interactive) histories_.resize(views_.size());
  for (ScreenHistory& history : histories_) history.resize(size_);
  close_when_sent_ = setup.input || !setup.interactive;
  if (setup.input) for_pipe_ = std::move(*setup.input);
}

Result<std::unique_ptr<ProgramIo>> ProgramIo::open(Loop& loop, OutputLog& log, Setup setup,
                                                   process::SpawnPlan& spawn) {
  std::unique_ptr<ProgramIo> io(new ProgramIo(log, setup));
  if (setup.terminal == nullptr && !setup.input && !setup.interactive && setup.control < 0) {
    // Many programs take a pipe for a sign that they are to read it, and not their files.
    io->input_reader_.reset(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    if (!io->input_reader_) return fail_errno("open", "/dev/null");
  } else if (setup.terminal == nullptr || setup.input) {
    RETAKE_TRY(io->open_input_pipe(loop));
  }
  if (setup.terminal == nullptr) {
    RETAKE_TRY(io->open_output_pipes(loop, spawn));
    io->input_file_ = process::InputFile::of(io->input_reader_.get());
  } else {
    spawn.input = spawn.output = spawn.error = setup.terminal->slave();
    if (setup.labels_stderr) {
      Fd& marked = io->childs_ends_.emplace_back(
          setup.terminal->open_slave(O_RDWR | process::trace::kStderrMark));
      if (!marked) return fail_errno("open", "the terminal for stderr");
      spawn.error = marked.get();
    }
    spawn.output_is_controlling_terminal = true;
    io->input_file_ = process::InputFile::of(setup.terminal->slave());
    io->terminal_watch_ = FdWatch(loop, setup.terminal->master(), FdWatch::kReadable,
                                  [self = io.get()](unsigned events) {
                                    if ((events & FdWatch::kWritable) != 0) self->write_terminal();
                                    if ((events & FdWatch::kReadable) != 0)
                                      self->read_terminal(false);
                                  });
  }
  if (io->input_reader_) spawn.input = io->input_reader_.get();
  if (setup.control >= 0) spawn.extra = std::exchange(spawn.input, setup.control);
  return io;
}

Result<> ProgramIo::open_input_pipe(Loop& loop) {
  RETAKE_ASSIGN(Pipe pipe, make_pipe());
  input_reader_ = std::move(pipe.read);
  input_ = std::move(pipe.write);
  if (!close_when_sent_ || !for_pipe_.empty()) {
    input_watch_ = FdWatch(loop, input_.get(), FdWatch::kNone, [this](unsigned) { write_pipe(); });
  }
  write_pipe();
  return {};
}

Result<> ProgramIo::open_output_pipes(Loop& loop, process::SpawnPlan& spawn) {
  for (size_t i = 0; i < 2; ++i) {
    RETAKE_ASSIGN(Pipe pipe, make_pipe());
    (i == 0 ? spawn.output : spawn.error) = pipe.write.get();
    childs_ends_.push_back(std::move(pipe.write));
    outputs_[i].fd = std::move(pipe.read);
    outputs_[i].watch = FdWatch(loop, outputs_[i].fd.get(), FdWatch::kReadable,
                                [this, i](unsigned) { read_pipe(i, false); });
  }
  return {};
}

void ProgramIo::spawned() { childs_ends_.clear(); }

void ProgramIo::close() {
  flush();
  terminal_watch_.reset();
  for (Output& output : outputs_) output.watch.reset();
  for (pty::Emulator& view : views_) view.finish();
}

void ProgramIo::send(std::string_view bytes) {
  for (pty::Emulator& view : views_) view.mark_input();
  if (terminal_ == nullptr) {
    for_pipe_ += bytes;
    write_pipe();
    return;
  }
  const pty::LineState line = terminal_->line_state();
  if (line.echo) expected_echo_ += with_returns(replace_all(bytes, "\r", "\n"));
  const size_t last_end = bytes.find_last_of("\r\n\x03\x04\x15");
  if (!line.canonical || last_end != std::string_view::npos) unfinished_line_ = 0;
  if (line.canonical) unfinished_line_ += bytes.size() - (last_end + 1);
  for_terminal_ += std::exchange(held_answers_, {});
  for_terminal_ += bytes;
  write_terminal();
}

bool ProgramIo::would_overflow_line(std::string_view bytes) const {
  const size_t length = std::min(bytes.size(), bytes.find_first_of("\r\n\x03\x04\x15"));
  return terminal_ != nullptr && unfinished_line_ + length > pty::kCanonicalLineLimit &&
         terminal_->line_state().canonical;
}

void ProgramIo::close_input() {
  if (terminal_ != nullptr) {
    // The first end-of-file character only hands over an unfinished line.
    send(std::string(unfinished_line_ > 0 ? 2 : 1, terminal_->line_state().end_of_file));
    return;
  }
  for (pty::Emulator& view : views_) view.mark_input();
  close_when_sent_ = true;
  write_pipe();
}

Result<> ProgramIo::replace_input(Loop& loop, std::string bytes) {
  input_watch_.reset();
  input_.reset();
  const int reader = input_reader_.get();
  set_nonblocking(reader);
  for (char unread[kReadSize]; ::read(reader, unread, sizeof unread) > 0;) {
  }
  ::fcntl(reader, F_SETFL, 0);
  // A pipe that has had its end-of-file takes data again once it has a new writer.
  input_.reset(::open(format("/proc/self/fd/{}", reader).c_str(), O_WRONLY | O_CLOEXEC));
  if (!input_) return fail_errno("open", "the input's pipe");
  for_pipe_ = std::move(bytes);
  sent_to_pipe_ = 0;
  input_watch_ = FdWatch(loop, input_.get(), FdWatch::kNone, [this](unsigned) { write_pipe(); });
  write_pipe();
  return {};
}

void ProgramIo::move_output_to(std::string& out, std::string& err) {
  const auto append = [](std::string& to, std::string from) {
    to = to.empty() ? std::move(from) : to + from;
  };
  append(out, std::exchange(outputs_[0].bytes, {}));
  append(err, std::exchange(outputs_[1].bytes, {}));
}

Result<> ProgramIo::resize(TerminalSize size) {
  size_ = size;
  log_.note_resize(name_, size);
  for (pty::Emulator& view : views_) view.resize(size);
  for (ScreenHistory& history : histories_) history.resize(size);
  text_hash_.reset();
  return terminal_ != nullptr ? terminal_->resize(size) : Result<>();
}

void ProgramIo::flush() {
  if (terminal_watch_) {
    // Unlike FIONREAD, poll hands the queued input to the line discipline.
    pollfd slave{terminal_->slave(), POLLIN, 0};
    ::poll(&slave, 1, 0);
    read_terminal(true);
  }
  for (size_t i = 0; i < 2; ++i) read_pipe(i, true);
}

void ProgramIo::read_terminal(bool to_the_end) {
  char buffer[kReadSize];
  for (int left = to_the_end ? kReadsToTheEnd : 1; left > 0; --left) {
    const ssize_t got = ::read(terminal_->master(), buffer, sizeof buffer);
    if (got <= 0) return;
    last_output_ = buffer[got - 1];
    take_output({buffer, static_cast<size_t>(got)}, pty::Origin::kOutput);
  }
}

void ProgramIo::take_output(std::string_view bytes, pty::Origin origin) {
  ++activity_;
  bytes = log_.admit(name_, Frame::Stream::kTerminal, bytes);
  note_drawn(0, bytes);
  if (origin == pty::Origin::kStderr) expected_echo_.clear();
  const auto echo_end =
      std::mismatch(bytes.begin(), bytes.end(), expected_echo_.begin(), expected_echo_.end());
  const auto echoed = static_cast<size_t>(echo_end.first - bytes.begin());
  if (echoed > 0) views_[0].write(bytes.substr(0, echoed), pty::Origin::kEcho);
  expected_echo_.erase(0, echoed < bytes.size() ? std::string::npos : echoed);
  draw(views_[0], bytes.substr(echoed), origin);
  const std::string replies = views_[0].take_replies();
  if (for_terminal_.size() + held_answers_.size() <= kMostQueuedReplies) held_answers_ += replies;
  if (!holds_answers) answer_queries();
}

bool ProgramIo::reads_terminal(const struct stat& slave) const {
  struct stat own {};
  return terminal_watch_ && ::fstat(terminal_->slave(), &own) == 0 && own.st_dev == slave.st_dev &&
         own.st_rdev == slave.st_rdev;
}

/// The kernel passes a write on in pieces, and lets no other write in between them. A writer holds
/// the terminal's write lock meanwhile, which an empty write that may not wait fails on.
void ProgramIo::read_whole_writes() {
  constexpr int kMostRounds = 1000;
  flush();
  Fd slave;
  for (int round = 0; round < kMostRounds && last_output_ != '\n'; ++round) {
    if (!slave) slave = terminal_->open_slave(O_WRONLY | O_NONBLOCK);
    const bool is_locked = ::write(slave.get(), "", 0) < 0 && errno == EAGAIN;
    const std::uint64_t before = activity_;
    read_terminal(false);
    if (activity_ != before) continue;
    if (!is_locked) break;
    ::sched_yield();
  }
  last_output_ = '\n';
}

process::trace::Drawn ProgramIo::draw_stderr(pid_t writer, std::string_view bytes) {
  using process::trace::Drawn;
  if (terminal_->stops_writer(writer)) return Drawn::kNo;
  const auto output = terminal_->as_output(bytes);
  if (!output) return Drawn::kUnable;
  read_whole_writes();
  take_output(*output, pty::Origin::kStderr);
  return Drawn::kYes;
}

bool ProgramIo::answer_queries() {
  if (held_answers_.empty() || !terminal_watch_) return false;
  for_terminal_ += std::exchange(held_answers_, {});
  write_terminal();
  return true;
}

void ProgramIo::note_drawn(size_t view, std::string_view bytes) {
  text_hash_.reset();
  if (view < histories_.size()) histories_[view].add(bytes);
}

size_t ProgramIo::hash_of_text() {
  if (!text_hash_) {
    std::string text;
    for (const pty::Emulator& view : views_) text += view.recent_text(false).text;
    text_hash_ = std::hash<std::string>()(text);
  }
  return *text_hash_;
}

bool ProgramIo::has_ever_shown(std::string_view text) const {
  return std::any_of(histories_.begin(), histories_.end(),
                     [&](const ScreenHistory& history) { return history.has_shown(text); });
}

void ProgramIo::read_pipe(size_t index, bool to_the_end) {
  Output& output = outputs_[index];
  char buffer[kReadSize];
  for (int left = to_the_end ? kReadsToTheEnd : 1; left > 0 && output.watch; --left) {
    const ssize_t got = ::read(output.fd.get(), buffer, sizeof buffer);
    if (got == 0) output.watch.reset();
    if (got <= 0) return;
    ++activity_;
    const std::string_view bytes =
        log_.admit(name_, index == 0 ? Frame::Stream::kStdout : Frame::Stream::kStderr,
                   {buffer, static_cast<size_t>(got)});
    output.bytes += bytes;
    if (views_.empty()) continue;
    const std::string drawn = with_returns(bytes);
    note_drawn(index, drawn);
    draw(views_[index], drawn, pty::Origin::kOutput);
  }
}

void ProgramIo::draw(pty::Emulator& view, std::string_view bytes, pty::Origin origin) {
  while (!bytes.empty()) {
    const size_t size = on_drawn ? end_of_piece(bytes) : bytes.size();
    view.write(bytes.substr(0, size), origin);
    bytes.remove_prefix(size);
    if (on_drawn) on_drawn();
  }
}

void ProgramIo::write_terminal() {
  const ssize_t written = ::write(terminal_->master(), for_terminal_.data(), for_terminal_.size());
  if (written > 0) {
    ++activity_;
    for_terminal_.erase(0, static_cast<size_t>(written));
  }
  terminal_watch_.set_events(FdWatch::kReadable |
                             (for_terminal_.empty() ? FdWatch::kNone : FdWatch::kWritable));
}

void ProgramIo::write_pipe() {
  if (!input_) return;
  const std::string_view left = std::string_view(for_pipe_).substr(sent_to_pipe_);
  const ssize_t written = left.empty() ? 0 : ::write(input_.get(), left.data(), left.size());
  if (written > 0) {
    ++activity_;
    sent_to_pipe_ += static_cast<size_t>(written);
  }
  const bool all_sent = sent_to_pipe_ == for_pipe_.size();
  input_watch_.set_events(all_sent ? FdWatch::kNone : FdWatch::kWritable);
  if (all_sent && close_when_sent_) {
    input_watch_.reset();
    input_.reset();
  }
}

bool ProgramIo::has_unread_input() const {
  int unread = 0;
  ::ioctl(terminal_ != nullptr ? terminal_->slave() : input_reader_.get(), FIONREAD, &unread);
  return unread > 0 || !for_terminal_.empty();
}

bool ProgramIo::has_blocked_reader() const {
  if (terminal_ == nullptr) return false;
  // A blocked reader holds the terminal's read lock, which an empty read that may not wait fails
  // on.
  const Fd slave = terminal_->open_slave(O_RDONLY | O_NONBLOCK);
  char none = 0;
  return slave && ::read(slave.get(), &none, 0) < 0 && errno == EAGAIN;
}

bool ProgramIo::takes_keys() const {
  if (terminal_ != nullptr && !terminal_->line_state().canonical) return true;
  const int shared = terminal_ != nullptr ? terminal_->slave() : input_reader_.get();
  return (::fcntl(shared, F_GETFL) & O_NONBLOCK) != 0;
}

std::optional<Nanos> ProgramIo::read_timeout() const {
  termios settings{};
  if (terminal_ == nullptr || ::tcgetattr(terminal_->slave(), &settings) != 0 ||
      (settings.c_lflag & ICANON) != 0 || settings.c_cc[VMIN] != 0 || settings.c_cc[VTIME] == 0) {
    return std::nullopt;
  }
  return settings.c_cc[VTIME] * 100 * kMillisecond;
}

pty::Modes ProgramIo::modes() const { return views_.empty() ? pty::Modes() : views_[0].modes(); }

bool ProgramIo::in_synchronized_update() const {
  return !views_.empty() && views_[0].in_synchronized_update();
}

RawScreen ProgramIo::screen() const {
  if (terminal_ != nullptr) return views_[0].screen();
  // Which stream a program wrote to first cannot be known, so the order is fixed.
  pty::Emulator both(size_);
  both.write(with_returns(standard_output()));
  if (both.cursor().column > 0 && !standard_error().empty()) both.write("\r\n");
  both.write(with_returns(standard_error()));
  return both.screen();
}

}  // namespace retake::capture
