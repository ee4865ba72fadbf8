#include "cli/worker.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <vector>

#include "base/os/signals.h"
#include "cli/output.h"

namespace retake::cli {
namespace {

/// This process's ends of the channels. A later worker that kept one would hide its closing.
std::vector<int> open_channels;

[[noreturn]] void run_in_worker(pid_t parent, int channel, const std::function<void(int)>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  for (const int other : std::exchange(open_channels, {})) close(other);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  try {
    work(channel);
  } catch (const std::exception& error) {
    say(format("internal fault: {}", error.what()));
    _exit(static_cast<int>(Status::kInconclusive));
  }
  _exit(0);
}

}  // namespace

Result<Worker> Worker::start(const std::function<void(int)>& work) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return fail_errno("start", "a worker");
  }
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return fail_errno("start", "a worker");
  open_channels.push_back(ours.get());
  if (pid == 0) run_in_worker(parent, theirs.get(), work);
  return Worker(pid, std::move(ours));
}

Worker::Worker(Worker&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)), channel_(std::move(other.channel_)) {}

Worker::~Worker() {
  send_signal(SIGKILL);
  (void)wait();
  std::erase(open_channels, channel_.get());
}

bool Worker::receive(std::string& bytes) const {
  char buffer[65536];
  const ssize_t size = read(channel(), buffer, sizeof buffer);
  if (size > 0) bytes.append(buffer, size);
  return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

void Worker::send_signal(int signal) const {
  if (pid_ > 0) kill(pid_, signal);
}

void Worker::finish() {
  shutdown(channel(), SHUT_WR);
  (void)wait();
}

Result<> Worker::wait() {
  if (pid_ <= 0) return {};
  const pid_t pid = std::exchange(pid_, 0);
  int status = 0;
  while (waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) return fail_errno("wait for", "a worker");
  }
  if (WIFSIGNALED(status)) {
    return fail(Status::kInconclusive, "retake's worker was ended by {}",
                signal_name(WTERMSIG(status)));
  }
  if (WEXITSTATUS(status) == 0) return {};
  return fail(Status::kInconclusive, "retake's worker exited with status {}", WEXITSTATUS(status));
}

Result<std::string> ask_worker(const std::function<std::string()>& work) {
  RETAKE_ASSIGN(const auto loop, Loop::create());
  RETAKE_ASSIGN(Worker worker, Worker::start([&](int channel) {
                  (void)write_all(channel, work(), "the answer");
                }));
  RETAKE_ASSIGN(const auto signals, SignalWatch::create(*loop, {SIGINT, SIGTERM, SIGHUP},
                                                        [&](int n) { worker.send_signal(n); }));
  std::string answer;
  bool ended = false;
  const FdWatch watch(*loop, worker.channel(), FdWatch::kReadable,
                      [&](unsigned) { ended = !worker.receive(answer); });
  while (!ended) loop->run_once();
  RETAKE_TRY(worker.wait());
  return answer;
}

Result<Status> hand_over_to_worker(const std::function<Status()>& work) {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM}) {
    sigaddset(&watched, number);
  }
  sigprocmask(SIG_BLOCK, &watched, nullptr);
  RETAKE_ASSIGN(Worker worker, Worker::start([&](int) { _exit(static_cast<int>(work())); }));
  sigset_t received;
  sigemptyset(&received);
  siginfo_t end{};
  while (waitid(P_PID, worker.pid(), &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == 0) {
    siginfo_t info{};
    const int number = sigwaitinfo(&watched, &info);
    if (number < 0 || number == SIGCHLD) continue;
    sigaddset(&received, number);
    // A terminal's keys signal the whole group, the worker included.
    const bool from_keys = info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    if (!from_keys) worker.send_signal(number);
  }
  const Result<> ended = worker.wait();
  if (end.si_code == CLD_EXITED) return static_cast<Status>(end.si_status);
  // A shell stops a script only where its command died of the signal.
  if (sigismember(&received, end.si_status) == 1) raise(end.si_status);
  sigprocmask(SIG_UNBLOCK, &watched, nullptr);
  return fail(ended.error());
}

}  // namespace retake::cli
