#include "sandbox/container/engine_process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/os/signals.h"

namespace retake::sandbox {
namespace {

constexpr size_t kErrorOutputKept = 4096;
constexpr size_t kMostOutput = size_t{1} << 31;

Result<pid_t> spawn_engine(std::vector<std::string> words, const int (&streams)[3]) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int fd = 0; fd < 3; ++fd) posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  // In a session of its own it outlives a killed retake for long enough to remove the container.
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail_errno("start", words[0], error);
  return pid;
}

/// Passes on what comes through a pipe, until it ends.
void watch_output(Loop& loop, const Fd& pipe, FdWatch& watch,
                  std::function<void(std::string_view)> take) {
  watch = FdWatch(loop, pipe.get(), FdWatch::kReadable, [&, take = std::move(take)](unsigned) {
    char bytes[65536];
    const ssize_t size = ::read(pipe.get(), bytes, sizeof bytes);
    if (size > 0) take({bytes, static_cast<size_t>(size)});
    if (size == 0 || (size < 0 && errno != EAGAIN)) watch.reset();
  });
}

}  // namespace

Result<EngineAnswer> call_engine(const EngineCall& call) {
  RETAKE_ASSIGN(const auto loop, Loop::create());
  RETAKE_ASSIGN(const auto clock, RealClock::create(*loop));
  RETAKE_ASSIGN(Pipe input, make_pipe());
  RETAKE_ASSIGN(Pipe output, make_pipe());
  RETAKE_ASSIGN(Pipe errors, make_pipe());
  EngineAnswer answer;
  FdWatch writing;
  const auto cancel = [&](int signal) {
    answer.cancelled_by = signal;
    writing.reset();
    input.write.reset();
  };
  RETAKE_ASSIGN(const auto signals, SignalWatch::create(*loop, {SIGINT, SIGTERM, SIGHUP}, cancel));
  RETAKE_ASSIGN(const pid_t pid, spawn_engine(call.words, {input.read.get(), output.write.get(),
                                                           errors.write.get()}));
  for (Fd* theirs : {&input.read, &output.write, &errors.write}) theirs->reset();

  std::string_view unwritten = call.input;
  writing = FdWatch(*loop, input.write.get(), FdWatch::kWritable, [&](unsigned) {
    const ssize_t size = ::write(input.write.get(), unwritten.data(), unwritten.size());
    if (size > 0) unwritten.remove_prefix(static_cast<size_t>(size));
    if (unwritten.empty() || (size < 0 && errno != EAGAIN)) writing.reset();
  });
  FdWatch reading_output;
  FdWatch reading_errors;
  watch_output(*loop, output.read, reading_output,
               [&](std::string_view bytes) { answer.output += bytes; });
  watch_output(*loop, errors.read, reading_errors, [&](std::string_view bytes) {
    if (call.on_error_output) call.on_error_output(bytes);
    std::string& kept = answer.error_output += bytes;
    if (kept.size() > kErrorOutputKept) kept.erase(0, kept.size() - kErrorOutputKept);
  });
  bool overdue = false;
  const Alarm deadline = clock->after(call.patience, [&] { overdue = true; });
  while ((reading_output || reading_errors) && !overdue && answer.output.size() < kMostOutput) {
    loop->run_once();
  }

  if (reading_output || reading_errors) ::kill(pid, SIGKILL);
  int status = 0;
  if (::waitpid(pid, &status, 0) == pid && WIFEXITED(status)) answer.code = WEXITSTATUS(status);
  return answer;
}

}  // namespace retake::sandbox
