#include "process/reaper_main.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/os/files.h"
#include "base/text.h"
#include "process/descendants.h"
#include "process/reaper_channel.h"

namespace retake::process {
namespace {

constexpr int kCannotStart = 127;

void close_between(unsigned first, unsigned last) {
  if (first > last || ::syscall(SYS_close_range, first, last, 0) == 0) return;
  for (const std::string& name :
       list_folder("/proc/self/fd").value_or(std::vector<std::string>{})) {
    const auto fd = parse_integer(name).value_or(0);
    if (fd >= first && fd <= last) ::close(static_cast<int>(fd));
  }
}

/// Sheds what retake inherited, so that no child of the reaper can inherit it.
void shed_inheritance(std::vector<int> kept) {
  std::sort(kept.begin(), kept.end());
  unsigned next = 0;
  for (const int fd : kept) {
    if (fd < 0) continue;
    if (fd > 0) close_between(next, static_cast<unsigned>(fd) - 1);
    ::fcntl(fd, F_SETFD, FD_CLOEXEC);
    next = static_cast<unsigned>(fd) + 1;
  }
  close_between(next, ~0U);
  // Fill 0 to 2, so that the descriptors received for a child never land on them.
  for (int fd = ::open("/dev/null", O_RDWR); fd >= 0; fd = ::dup(fd)) {
    if (fd < STDERR_FILENO) continue;
    if (fd > STDERR_FILENO) ::close(fd);
    break;
  }
  // The raw call reaches glibc's two reserved signals too, which posix_spawn leaves ignored.
  const std::uint64_t default_action[4] = {};
  for (int number = 1; number < NSIG; ++number) {
    ::syscall(SYS_rt_sigaction, number, default_action, nullptr, sizeof(std::uint64_t));
  }
  ::umask(022);
}

/// All that a child needs, prepared before the fork.
struct ChildStart {
  const char* executable = nullptr;
  const char* folder = nullptr;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  int streams[3] = {};
  int hold = -1;
  int extra = -1;
  bool terminal = false;
};

const char* prepare_in_child(const ChildStart& start, const ReaperPlan& plan) {
  if (start.terminal) {
    if (::setpgid(0, 0) != 0 || ::tcsetpgrp(start.streams[1], ::getpid()) != 0) {
      return "take the terminal";
    }
  } else if (::setsid() < 0) {
    return "start a session";
  }
  for (int fd = 0; fd < 3; ++fd) {
    if (::dup2(start.streams[fd], fd) < 0) return "attach the standard streams";
  }
  if (::chdir(start.folder) != 0) return "enter the working directory";
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  return plan.in_child_before_exec ? plan.in_child_before_exec() : nullptr;
}

[[noreturn]] void run_child(const ChildStart& start, const ReaperPlan& plan, int channel) {
  const pid_t self = ::getpid();
  send_packet(channel, {ReaperMessage::kForked, self});
  char go = 0;
  if (start.hold >= 0 && ::read(start.hold, &go, 1) != 1) ::_exit(kCannotStart);
  const char* failed = prepare_in_child(start, plan);
  if (failed == nullptr && start.extra >= 0) {
    if (channel == kExtraDescriptor) channel = ::fcntl(channel, F_DUPFD_CLOEXEC, 0);
    if (::dup2(start.extra, kExtraDescriptor) < 0 || ::fcntl(kExtraDescriptor, F_SETFD, 0) != 0) {
      failed = "attach the input";
    }
  }
  if (failed == nullptr) {
    ::execve(start.executable, start.arguments.data(), start.environment.data());
    failed = "";
  }
  send_packet(channel, {ReaperMessage::kNotStarted, self, 0, errno}, failed);
  ::_exit(kCannotStart);
}

[[gnu::noinline]] pid_t start_child(const ChildStart& start, const ReaperPlan& plan, int channel) {
  // The raw clone skips libuv's fork handlers, whose descriptors are closed here.
  const pid_t pid = plan.may_stop_children
                        ? static_cast<pid_t>(::syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
                        : ::vfork();
  if (pid == 0) run_child(start, plan, channel);
  return pid;
}

/// Leads the terminal's session for as long as the child lives, and leaves its remains to the
/// reaper.
[[noreturn]] void lead_terminal(const ChildStart& start, const ReaperPlan& plan, int channel,
                                int report) {
  const int terminal = start.streams[1];
  const bool leads = ::setsid() >= 0 && ::ioctl(terminal, TIOCSCTTY, 0) == 0 &&
                     send_packet(channel, {ReaperMessage::kLeads});
  const pid_t child = leads ? start_child(start, plan, channel) : -1;
  const int answer = child > 0 ? child : -errno;
  if (::write(report, &answer, sizeof answer) != sizeof answer || child < 0) ::_exit(0);
  close_between(0, static_cast<unsigned>(terminal) - 1);
  close_between(static_cast<unsigned>(terminal) + 1, ~0U);
  siginfo_t ending{};
  while (::waitid(P_PID, static_cast<id_t>(child), &ending, WEXITED | WNOWAIT) != 0 &&
         errno == EINTR) {
  }
  // A leader's exit sends SIGHUP to the foreground group, which is now this process alone.
  ::tcsetpgrp(terminal, ::getpid());
  ::_exit(0);
}

pid_t start_child_under_leader(const ChildStart& start, const ReaperPlan& plan, int channel) {
  auto report = make_pipe();
  if (!report) return -1;
  const auto leader = static_cast<pid_t>(::syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  if (leader == 0) lead_terminal(start, plan, channel, report->write.get());
  if (leader < 0) return -1;
  report->write.reset();
  int answer = 0;
  if (::read(report->read.get(), &answer, sizeof answer) != sizeof answer) answer = -ECHILD;
  if (answer < 0) errno = -answer;
  return std::max(answer, -1);
}

Fd open_socket(int domain, int type) {
  return Fd(::socket(domain, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

Fd open_terminal() { return Fd(::open("/dev/ptmx", O_RDWR | O_CLOEXEC | O_NOCTTY)); }

class ReaperServer {
 public:
  ReaperServer(const ReaperPlan& plan, int channel, Fd child_signals)
      : plan_(plan), channel_(channel), child_signals_(std::move(child_signals)) {}

  /// Returns once retake has let go and the tree is gone, and says whether retake said goodbye.
  bool serve() {
    while (channel_ >= 0 || has_children_) {
      pollfd watched[] = {{channel_, POLLIN, 0}, {child_signals_.get(), POLLIN, 0}};
      ::poll(watched, 2, -1);
      if (watched[1].revents != 0) reap();
      if (watched[0].revents != 0) take_request();
      if (killing_ && has_children_) kill_tree();
    }
    return dismissed_;
  }

 private:
  void take_request() {
    ReaperPacket packet;
    const ReadResult receipt = receive_packet(channel_, packet);
    if (receipt == ReadResult::kNothingYet) return;
    const ReaperMessage& request = packet.message;
    if (receipt == ReadResult::kClosed || request.kind == ReaperMessage::kQuit) {
      dismissed_ = receipt == ReadResult::kPacket;
      channel_ = -1;
      killing_ = true;
    } else if (request.kind == ReaperMessage::kOpenSocket) {
      reply_with(open_socket(request.first, request.second));
    } else if (request.kind == ReaperMessage::kOpenTerminal) {
      reply_with(open_terminal());
    } else if (request.kind == ReaperMessage::kSpawn) {
      spawn(packet);
    } else if (request.kind == ReaperMessage::kKillAll) {
      killing_ = true;
    }
  }

  void reply_with(const Fd& opened) const {
    const int descriptors[] = {opened.get()};
    send_packet(channel_, {ReaperMessage::kOpened, 0, 0, opened ? 0 : errno}, {},
                std::span(descriptors, opened ? 1 : 0));
  }

  void spawn(ReaperPacket& packet) {
    ++spawns_;
    errno = packet.message.error;
    const pid_t pid = errno == 0 ? fork_child(packet) : -1;
    if (pid < 0) {
      send_packet(channel_, {ReaperMessage::kForked, 0, 0, errno});
      reap();
      return;
    }
    spawned_.insert(pid);
    has_children_ = true;
  }

  pid_t fork_child(ReaperPacket& packet) {
    std::vector<char*> words;
    for (size_t at = 0; at < packet.text.size(); at = packet.text.find('\0', at) + 1) {
      words.push_back(&packet.text[at]);
    }
    const auto first_variable = words.begin() + 2 + packet.message.first;
    ChildStart start{
        words[0], words[1], {words.begin() + 2, first_variable}, {first_variable, words.end()}};
    start.arguments.push_back(nullptr);
    start.environment.push_back(nullptr);
    for (size_t i = 0; i < 3; ++i) start.streams[i] = packet.descriptors[i].get();
    if (plan_.hold_children) start.hold = packet.descriptors[3].get();
    if (packet.descriptors.size() > (plan_.hold_children ? 4U : 3U))
      start.extra = packet.descriptors.back().get();
    start.terminal = packet.message.second != 0;
    if (packet.message.second == 2) return start_child_under_leader(start, plan_, channel_);
    // The reaper leads the terminal's session, as a shell would. Were the target the leader, its
    // exit would send SIGHUP to children that race to call setsid or to ignore the signal.
    if (start.terminal && ::ioctl(start.streams[1], TIOCSCTTY, 0) != 0) {
      return errno == EPERM ? start_child_under_leader(start, plan_, channel_) : -1;
    }
    return start_child(start, plan_, channel_);
  }

  void reap() {
    signalfd_siginfo taken{};
    while (::read(child_signals_.get(), &taken, sizeof taken) > 0) {
    }
    // The last ending carries the news that no child is left, which spares retake a scan.
    ReaperMessage news{ReaperMessage::kEnded};
    int status = 0;
    pid_t pid = 0;
    while ((pid = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
      if (spawned_.erase(pid) == 0) continue;
      if (news.first != 0) send_packet(channel_, news);
      news = {ReaperMessage::kEnded, pid, status};
    }
    has_children_ = pid == 0;
    if (!has_children_) news.childless = tally();
    if (news.first != 0 || news.childless) send_packet(channel_, news);
  }

  ReaperMessage::Tally tally() const {
    rusage used{};
    ::getrusage(RUSAGE_CHILDREN, &used);
    const std::int64_t cpu_us = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1'000'000 +
                                used.ru_utime.tv_usec + used.ru_stime.tv_usec;
    return {spawns_, last_pid_given_out(), cpu_us, used.ru_maxrss};
  }

  void kill_tree() const {
    if ((plan_.namespaces & CLONE_NEWPID) != 0 && ::getpid() == 1) {
      ::kill(-1, SIGKILL);
    } else {
      kill_descendants();
    }
  }

  const ReaperPlan& plan_;
  int channel_;
  Fd child_signals_;
  std::set<pid_t> spawned_;
  int spawns_ = 0;
  bool has_children_ = false;
  bool killing_ = false;
  bool dismissed_ = false;
};

Result<std::string> set_up_reaper(const ReaperPlan& plan, Fd& child_signals) {
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  child_signals.reset(::signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!child_signals) return fail_errno("watch", "the run's processes");
  if (::setsid() < 0 || ::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    return fail_errno("adopt", "the run's processes");
  }
  return plan.in_reaper ? plan.in_reaper() : std::string();
}

/// What cannot be opened here, retake asks for, and so learns why.
void report_set_up(const ReaperPlan& plan, int channel, std::string_view report) {
  const Fd socket = open_socket(AF_INET, SOCK_STREAM);
  const Fd terminal = socket && plan.needs_terminal ? open_terminal() : Fd();
  const int descriptors[] = {socket.get(), terminal.get()};
  const size_t count = terminal ? 2 : socket ? 1 : 0;
  send_packet(channel, {ReaperMessage::kSetUp}, report, std::span(descriptors, count));
}

}  // namespace

void run_reaper(const ReaperPlan& plan, int channel) {
  std::vector<int> kept = plan.kept_descriptors;
  kept.push_back(channel);
  shed_inheritance(std::move(kept));

  Fd child_signals;
  const auto report = set_up_reaper(plan, child_signals);
  if (!report) {
    const Error& error = report.error();
    send_packet(channel,
                {ReaperMessage::kSetUp, static_cast<int>(error.status), 0, error.error_number},
                error.message);
    ::_exit(0);
  }
  report_set_up(plan, channel, *report);
  const bool dismissed = ReaperServer(plan, channel, std::move(child_signals)).serve();
  if (!dismissed && !plan.folder_to_remove.empty()) (void)remove_tree(plan.folder_to_remove);
  ::_exit(0);
}

}  // namespace retake::process
