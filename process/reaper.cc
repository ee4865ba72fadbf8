#include "process/reaper.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/os/clock.h"
#include "process/descendants.h"
#include "process/reaper_channel.h"
#include "process/reaper_main.h"

namespace retake::process {
namespace {

/// Only a reaper that was stopped from within, or a process that cannot be killed, takes this long.
constexpr Nanos kReaperPatience = 30 * kSecond;

Failure reaper_gone() {
  return fail(Status::kInconclusive, "the process that keeps the run's processes has died");
}

struct ReaperStart {
  const ReaperPlan& plan;
  int channel;
  pid_t pid = -1;
};

void fork_reaper(ReaperStart& start, std::uint64_t more_flags) {
  start.pid =
      static_cast<pid_t>(::syscall(SYS_clone, start.plan.namespaces | more_flags, 0, 0, 0, 0));
  if (start.pid == 0) run_reaper(start.plan, start.channel);
}

int join_and_fork_reaper(void* argument) {
  auto& start = *static_cast<ReaperStart*>(argument);
  for (const int fd : start.plan.joined_namespaces) {
    if (::setns(fd, 0) != 0) return 0;
  }
  fork_reaper(start, CLONE_PARENT);
  return 0;
}

/// There is no way back out of a user namespace, so a child that borrows retake's memory, errno
/// included, joins it and makes the reaper as its sibling. The reaper's copy of the small stack
/// grows on down into the rest of the real one, of which the sanitizer must not have moved it out.
[[gnu::noinline, gnu::no_sanitize_address]] void fork_reaper_in_joined_namespaces(
    ReaperStart& start) {
  alignas(16) char stack[16 << 10];
  const pid_t child =
      ::clone(join_and_fork_reaper, std::end(stack), CLONE_VM | CLONE_VFORK | CLONE_FILES, &start);
  if (child > 0) ::waitpid(child, nullptr, __WALL);
}

pid_t clone_reaper(const ReaperPlan& plan, int channel) {
  // The reaper takes no signal for as long as it lives, starting before its first instruction.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, &before);
  ReaperStart start{plan, channel};
  if (plan.joined_namespaces.empty()) {
    fork_reaper(start, 0);
  } else {
    fork_reaper_in_joined_namespaces(start);
  }
  const int cause = errno;
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
  errno = cause;
  return start.pid;
}

/// Reaps what has ended, and says whether this process still has a child or a tracee.
bool reap_available() {
  pid_t reaped = 0;
  while ((reaped = ::waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) {
  }
  return reaped == 0;
}

}  // namespace

Result<std::unique_ptr<Reaper>> Reaper::start(Loop& loop, const ReaperPlan& plan) {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    return fail_errno("create", "a socket pair");
  }
  Fd ours(ends[0]);
  Fd theirs(ends[1]);
  const int on = 1;
  ::setsockopt(ours.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  // Should a target kill the reaper, the orphans come to retake and not to init.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);

  const pid_t pid = clone_reaper(plan, theirs.get());
  if (pid < 0) return fail_errno("create", plan.namespaces != 0 ? "namespaces" : "a process");
  theirs.reset();
  std::unique_ptr<Reaper> reaper(new Reaper(pid, std::move(ours)));
  reaper->hold_children_ = plan.hold_children;
  RETAKE_ASSIGN(ReaperPacket reply, reaper->await_reply());
  if (reply.message.first != 0) {
    return fail(Error{reply.text, static_cast<Status>(reply.message.first), reply.message.error});
  }
  reaper->set_up_report_ = std::move(reply.text);
  if (reply.message.error != 0) reply.descriptors.clear();
  reply.descriptors.resize(2);
  reaper->first_tcp_socket_ = std::move(reply.descriptors[0]);
  reaper->first_terminal_ = std::move(reply.descriptors[1]);
  reaper->watch_ = FdWatch(loop, reaper->channel_.get(), FdWatch::kReadable,
                           [self = reaper.get()](unsigned) { self->poll(); });
  return reaper;
}

Reaper::Reaper(pid_t pid, Fd channel)
    : pid_(pid),
      process_(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))),
      channel_(std::move(channel)) {}

Reaper::~Reaper() {
  dismiss();
  // A traced process must be reaped here before the reaper can reap it, so this waits for any
  // child.
  const Nanos deadline = monotonic_now() + kReaperPatience;
  const bool orderly = childless_ && !lost_;
  while (reap_available() && monotonic_now() < deadline) {
    if (!orderly) kill_descendants();
    pollfd ended{orderly ? process_.get() : -1, POLLIN, 0};
    if (::poll(&ended, 1, 1) > 0) process_.reset();
  }
}

void Reaper::dismiss() {
  if (channel_) send_packet(channel_.get(), {ReaperMessage::kQuit});
  watch_.reset();
  channel_.reset();
}

Result<Fd> Reaper::open_socket(int domain, int type) {
  if (domain == AF_INET && type == SOCK_STREAM && first_tcp_socket_)
    return std::move(first_tcp_socket_);
  return ask_for_descriptor({ReaperMessage::kOpenSocket, domain, type}, "a socket");
}

Result<Fd> Reaper::open_terminal() {
  if (first_terminal_) return std::move(first_terminal_);
  return ask_for_descriptor({ReaperMessage::kOpenTerminal}, "/dev/ptmx");
}

Result<Fd> Reaper::ask_for_descriptor(const ReaperMessage& request, const std::string& name) {
  RETAKE_ASSIGN(ReaperPacket reply, ask(request, {}, {}));
  if (reply.message.error != 0) return fail_errno("open", name, reply.message.error);
  return std::move(reply.descriptors.at(0));
}

Result<Reaper::Child> Reaper::spawn(const SpawnPlan& plan,
                                    std::function<void(const ExitStatus&)> on_end) {
  if (approve) RETAKE_TRY(approve(plan));
  std::string words;
  bool has_nul = false;
  const auto add = [&](const std::string& word) {
    has_nul = has_nul || word.find('\0') != std::string::npos;
    words.append(word) += '\0';
  };
  add(plan.executable);
  add(plan.folder);
  for (const std::string& word : plan.arguments) add(word);
  for (const std::string& word : plan.environment) add(word);
  if (has_nul) return fail(Status::kBadInput, "an argument or a variable holds a NUL byte");

  std::vector<int> descriptors{plan.input, plan.output, plan.error};
  Pipe hold;
  if (hold_children_) {
    RETAKE_ASSIGN(hold, make_pipe());
    descriptors.push_back(hold.read.get());
  }
  if (plan.extra >= 0) descriptors.push_back(plan.extra);
  terminal_leader_ = pid_;
  ++spawns_;
  childless_ = false;
  const ReaperMessage request{
      ReaperMessage::kSpawn, static_cast<int>(plan.arguments.size()),
      plan.output_is_controlling_terminal ? 1 + int{plan.needs_own_leader} : 0};
  RETAKE_ASSIGN(const ReaperPacket reply, ask(request, words, descriptors));
  if (reply.message.error != 0) return fail_errno("start", plan.executable, reply.message.error);
  if (on_fork) RETAKE_TRY(on_fork(reply.sender));
  if (hold.write) RETAKE_TRY(write_all(hold.write.get(), "!", "to a new process"));
  running_[reply.message.first] = {plan.executable, std::move(on_end), {}};
  return Child{reply.sender, reply.message.first,
               plan.output_is_controlling_terminal ? terminal_leader_ : reply.sender};
}

void Reaper::kill_all() {
  if (!lost_ && channel_) send_packet(channel_.get(), {ReaperMessage::kKillAll});
}

Result<ReaperPacket> Reaper::ask(const ReaperMessage& request, std::string_view text,
                                 const std::vector<int>& descriptors) {
  if (lost_) return reaper_gone();
  if (!send_packet(channel_.get(), request, text, descriptors)) {
    return fail_errno("reach", "the process that keeps the run's processes");
  }
  auto reply = await_reply();
  // News that came first is delivered from the loop, which a writable channel wakes at once.
  if (!ended_.empty()) watch_.set_events(FdWatch::kReadable | FdWatch::kWritable);
  return reply;
}

Result<ReaperPacket> Reaper::await_reply() {
  for (;;) {
    pollfd readable{channel_.get(), POLLIN, 0};
    const bool in_time = ::poll(&readable, 1, kReaperPatience / kMillisecond) != 0;
    ReaperPacket packet;
    const ReadResult receipt =
        in_time ? receive_packet(channel_.get(), packet) : ReadResult::kClosed;
    if (receipt == ReadResult::kClosed) {
      lost_ = true;
      return reaper_gone();
    }
    if (receipt == ReadResult::kNothingYet) continue;
    if (packet.message.kind < ReaperMessage::kNotStarted) return packet;
    take_news(packet);
  }
}

bool Reaper::poll() {
  ReaperPacket packet;
  bool any = !ended_.empty();
  while (channel_ && !lost_) {
    const ReadResult receipt = receive_packet(channel_.get(), packet);
    if (receipt == ReadResult::kNothingYet) break;
    any = true;
    lost_ = receipt == ReadResult::kClosed;
    if (!lost_) take_news(packet);
  }
  watch_.set_events(lost_ ? FdWatch::kNone : FdWatch::kReadable);
  for (const Spawned& spawned : std::exchange(ended_, {})) {
    if (spawned.on_end) spawned.on_end(spawned.ending);
  }
  return any;
}

void Reaper::take_news(const ReaperPacket& packet) {
  const ReaperMessage& news = packet.message;
  if (news.kind == ReaperMessage::kLeads) terminal_leader_ = packet.sender;
  if (const auto& tally = news.childless) {
    childless_ = tally->spawns == spawns_;  // Otherwise it crossed a request to spawn.
    last_inner_pid_ = tally->last_pid;
    usage_ = {tally->cpu_us, tally->peak_memory_kb};
  }
  const auto found = running_.find(news.first);
  if (found == running_.end()) return;
  Spawned& spawned = found->second;
  if (news.kind == ReaperMessage::kNotStarted) {
    const std::string action = packet.text.empty() ? "run" : packet.text + " for";
    spawned.ending.not_started = fail_errno(action, spawned.executable, news.error).value();
    return;
  }
  if (WIFEXITED(news.second)) {
    spawned.ending.code = WEXITSTATUS(news.second);
  } else {
    spawned.ending.signal = WTERMSIG(news.second);
  }
  ended_.push_back(std::move(spawned));
  running_.erase(found);
}

}  // namespace retake::process
