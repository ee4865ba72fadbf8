#include "process/trace/remote/handover.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "base/os/files.h"
#include "process/proc_files.h"

namespace retake::process::trace {
namespace {

/// In the last argument, it marks a call that retake has a thread make while nobody listens yet.
constexpr std::uint32_t kOwnCallMark = 0x7E7A4E51;
constexpr unsigned kWaitKillableFlag = 1U << 5;  // SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 5.19
constexpr const char* kHandoverSocket = "handover";

Filter letting_own_calls_pass(const Filter& rest) {
  Filter filter{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, args[5])},
                {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, kOwnCallMark},
                {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}};
  filter.insert(filter.end(), rest.begin(), rest.end());
  return filter;
}

sockaddr_un handover_address(const std::string& folder) {
  sockaddr_un address{AF_UNIX};
  format("{}/{}", folder, kHandoverSocket).copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

Fd copy_descriptor(pid_t pid, int fd) {
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  return Fd(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), fd, 0)));
}

}  // namespace

Handover::Handover(Tracer& tracer, Loop& loop, FilterCompiler compile)
    : tracer_(tracer), loop_(loop), compile_(std::move(compile)) {
  for (const auto request : {PTRACE_TRACEME, PTRACE_ATTACH, PTRACE_SEIZE}) {
    tracer.trap("ptrace", [this](Call& call) { on_ptrace(call); }, {argument_is(0, request)});
  }
  // LeakSanitizer asks for that, lest a debugger take its helper.
  tracer.trap("clone",
              [](Call& call) {
                if (!call.thread.handed_over)
                  call.new_arguments[0] &= ~std::uint64_t{CLONE_UNTRACED};
              },
              {argument_has(0, CLONE_UNTRACED)});
}

void Handover::set_folder(std::string host, std::string seen) {
  host_folder_ = std::move(host);
  seen_folder_ = std::move(seen);
}

TracedThread* Handover::find_by_inner_id(pid_t inner_id) const {
  for (TracedThread* thread : tracer_.threads()) {
    if (inner_pid_of(thread->id).value_or(thread->id) == inner_id) return thread;
  }
  return nullptr;
}

void Handover::on_ptrace(Call& call) {
  TracedThread* wanted =
      call[0] == PTRACE_TRACEME ? &call.thread : find_by_inner_id(call.integer(1));
  if (wanted == nullptr || wanted->handed_over || staying_.contains(wanted->id)) return;
  call.again = true;
  if (!leaving_.insert(wanted->id).second) return;
  tracer_.announce_handover(*wanted);
  tracer_.at_rest(*wanted, [this, id = wanted->id](TracedThread* thread) {
    leaving_.erase(id);
    if (thread != nullptr) hand_over(*thread);
    for (const Postponed& one : std::exchange(postponed_, {})) {
      answer(*one.listener, one.notification);
    }
  });
}

void Handover::hand_over(TracedThread& thread) {
  Fd fd = add_listener(thread);
  if (fd) {
    Listener& listener = listeners_.emplace_back(Listener{std::move(fd), {}, *thread.process});
    listener.watch = FdWatch(loop_, listener.fd.get(), FdWatch::kReadable,
                             [this, &listener](unsigned) { receive(listener); });
    return tracer_.release(thread);
  }
  tracer_.give_up({thread.process->command, "retake could not share it with another tracer"});
  // There the outer tracer's notifications outrank the stops.
  if (tracer_.is_nested()) return tracer_.release(thread);
  staying_.insert(thread.id);
}

Fd Handover::add_listener(const TracedThread& thread) {
  const Filter filter =
      letting_own_calls_pass(compile_(tracer_.handled_calls(), SECCOMP_RET_USER_NOTIF));
  RemoteCalls remote(thread);
  if (thread.process->unfiltered) remote.call("prctl", {PR_SET_NO_NEW_PRIVS, 1});
  std::int64_t fd =
      remote.load_filter(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | kWaitKillableFlag);
  if (fd == -EINVAL) fd = remote.load_filter(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);
  if (fd < 0) return {};
  Fd listener = copy_descriptor(thread.process->pid, static_cast<int>(fd));
  if (!listener) listener = have_sent(remote, static_cast<int>(fd));
  remote.call("close", {static_cast<std::uint64_t>(fd), 0, 0, 0, 0, kOwnCallMark});
  return listener;
}

/// Containers tend to refuse pidfd_getfd.
Fd Handover::have_sent(RemoteCalls& remote, int fd) const {
  const Fd folder(::open(host_folder_.c_str(), O_PATH | O_CLOEXEC));
  const Fd ours(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const sockaddr_un here = handover_address(format("/proc/self/fd/{}", folder.get()));
  if (::bind(ours.get(), reinterpret_cast<const sockaddr*>(&here), sizeof here) != 0) return {};

  struct Rights {
    size_t size = CMSG_LEN(sizeof(int));
    int level = SOL_SOCKET;
    int type = SCM_RIGHTS;
    int fd = -1;
  } rights{.fd = fd};
  static_assert(sizeof rights == CMSG_SPACE(sizeof(int)));
  msghdr message{};
  message.msg_name = reinterpret_cast<void*>(remote.put(handover_address(seen_folder_)));
  message.msg_namelen = sizeof(sockaddr_un);
  message.msg_control = reinterpret_cast<void*>(remote.put(rights));
  message.msg_controllen = sizeof rights;
  const auto theirs = static_cast<std::uint64_t>(
      remote.call("socket", {AF_UNIX, SOCK_DGRAM, 0, 0, 0, kOwnCallMark}));
  remote.call("sendmsg", {theirs, remote.put(message), 0, 0, 0, kOwnCallMark});
  remote.call("close", {theirs, 0, 0, 0, 0, kOwnCallMark});
  ::unlinkat(folder.get(), kHandoverSocket, 0);

  rights.fd = -1;
  message = {};
  message.msg_control = &rights;
  message.msg_controllen = sizeof rights;
  (void)::recvmsg(ours.get(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  return Fd(rights.fd);
}

void Handover::receive(Listener& listener) {
  // Receiving blocks whatever the descriptor's flags, so it follows a poll.
  pollfd waiting{listener.fd.get(), POLLIN, 0};
  if (::poll(&waiting, 1, 0) != 1) return;
  if ((waiting.revents & POLLIN) == 0) {
    if ((waiting.revents & POLLHUP) == 0) return;
    std::erase_if(postponed_, [&](const Postponed& one) { return one.listener == &listener; });
    listeners_.remove_if([&](const Listener& one) { return &one == &listener; });
    return;
  }
  seccomp_notif notification{};
  if (::ioctl(listener.fd.get(), SECCOMP_IOCTL_NOTIF_RECV, &notification) != 0) return;
  ++activity_;
  answer(listener, notification);
}

void Handover::answer(const Listener& listener, const seccomp_notif& notification) {
  TracedThread thread{static_cast<pid_t>(notification.pid),
                      std::make_shared<TracedProcess>(listener.process)};
  thread.handed_over = true;
  const std::string status = read_file(thread.proc_path("status")).value_or("");
  thread.process->pid = static_cast<pid_t>(proc_field(status, "Tgid").value_or(thread.id));
  thread.process->scratch = 0;
  thread.process->unfiltered = false;
  auto command = command_line_of(thread.id);
  if (!thread.process->command || *thread.process->command != command) {
    thread.process->command = std::make_shared<const std::vector<std::string>>(std::move(command));
  }

  Call::Arguments arguments;
  std::copy_n(notification.data.args, arguments.size(), arguments.begin());
  Call call{thread, notification.data.nr, arguments};
  if (is_native_call(notification.data.arch, notification.data.nr)) {
    tracer_.run_handlers(call);
  } else {
    tracer_.give_up({thread.process->command, "it makes 32-bit system calls"});
  }
  if (call.again) return postponed_.push_back({&listener, notification});
  CallReturn outcome{.thread = thread,
                     .result = call.answer.value_or(0),
                     .unseen = !call.answer,
                     .answered = call.answer.has_value()};
  // The continuations of a changed call would take its result for that of the change.
  if (call.answer || !call.is_changed()) {
    for (const auto& continuation : call.continuations) continuation(outcome);
  }
  seccomp_notif_resp response{notification.id};
  if (!call.answer) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  if (call.answer) response.val = outcome.result;
  ::ioctl(listener.fd.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace retake::process::trace
