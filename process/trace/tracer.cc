#include "process/trace/tracer.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/os/clock.h"
#include "base/os/files.h"
#include "process/proc_files.h"
#include "process/trace/start_stack.h"

namespace retake::process::trace {
namespace {

constexpr int kCallStopSignal = SIGTRAP | 0x80;
constexpr int kTraceOptions = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                              PTRACE_O_TRACEEXEC | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD |
                              PTRACE_O_EXITKILL;

bool condition_holds(const SyscallRule::Condition& condition, const Call& call) {
  const std::uint64_t value = call[condition.argument];
  return condition.test == SyscallRule::Condition::Test::kNotEqual
             ? value != condition.value
             : (value & condition.mask) == condition.value;
}

std::optional<__ptrace_syscall_info> call_info_of(pid_t thread) {
  __ptrace_syscall_info info{};
  if (::ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info) <= 0) return std::nullopt;
  return info;
}

pid_t event_message_of(pid_t thread) {
  unsigned long message = 0;
  ::ptrace(PTRACE_GETEVENTMSG, thread, 0, &message);
  return static_cast<pid_t>(message);
}

void put_call(Registers& registers, long number, const Call::Arguments& arguments) {
  registers.set_call_number(number);
  for (unsigned i = 0; i < arguments.size(); ++i) registers.set_argument(i, arguments[i]);
}

/// The kernel drops an ignored signal unless its receiver is traced. Calls that never restart by
/// themselves, such as epoll_wait, would then fail with an EINTR that they otherwise never see.
void hide_ignored_signal(const TracedThread& thread, int signal) {
  auto registers = Registers::load(thread.id);
  const auto call = registers ? registers->interrupted_call() : std::nullopt;
  if (!call || *call == SYS_close || *call == SYS_connect) return;
  if (thread.disposition(signal) != TracedThread::Disposition::kIgnore) return;
  registers->set_result(kRestartUnlessHandled);
  registers->store();
}

}  // namespace

struct Tracer::Tracee {
  TracedThread thread;
  std::uint32_t children = 0;
  bool job_stopped = false;
  std::optional<Call> call;  ///< The call whose exit is awaited.
};

Tracer::Tracer() = default;

Tracer::~Tracer() {
  std::set<pid_t> left;
  for (const auto& entry : tracees_) left.insert(entry.first);
  for (const auto& [id, status] : unannounced_) {
    if (WIFSTOPPED(status)) left.insert(id);
  }
  for (const pid_t id : left) ::kill(id, SIGKILL);
  int status = 0;
  while (!left.empty()) {
    const pid_t id = ::waitpid(-1, &status, 0);
    if (id < 0 && errno != EINTR) return;
    if (id < 0) continue;
    if (WIFSTOPPED(status)) {
      ::kill(id, SIGKILL);
      left.insert(id);
    } else {
      left.erase(id);
    }
    // A thread that execs gives up its id without a report.
    std::erase_if(left, [](pid_t other) { return ::kill(other, 0) != 0; });
  }
}

void Tracer::trap(std::string_view name, Handler handler, Conditions conditions) {
  rules_.push_back({std::string(name), conditions});
  handle(name, std::move(handler), std::move(conditions));
}

void Tracer::handle(std::string_view name, Handler handler, Conditions conditions) {
  if (const long number = call_number(name); number >= 0) {
    traps_[number].push_back({std::move(conditions), std::move(handler)});
  }
}

void Tracer::refuse(std::string_view name, int error_number, Conditions conditions) {
  rules_.push_back({std::string(name), std::move(conditions), error_number});
}

Result<> Tracer::seize(pid_t pid, bool recorded) {
  if (::ptrace(PTRACE_SEIZE, pid, 0, kTraceOptions) != 0) {
    return fail_errno("trace", "the target");
  }
  add_tracee(pid, nullptr, CloneKind::kSpawn, recorded);
  return {};
}

bool Tracer::poll() {
  // A busy tree soon stops again, and waking a tracer that sleeps takes longer than the stop
  // itself. On a loaded host the spin would only delay the tree.
  constexpr Nanos kSpin = 300 * kMicrosecond;
  constexpr Nanos kLongestTurn = 2 * kMillisecond;
  if (!handle_waiting_stops()) return false;
  const Nanos start = monotonic_now();
  for (Nanos last_stop = start, now = start;; now = monotonic_now()) {
    if (now - start > kLongestTurn) {
      ::kill(::getpid(), SIGCHLD);  // The signal for stops still waiting may be used up.
      break;
    }
    if (handle_waiting_stops()) {
      last_stop = monotonic_now();
    } else if (now - last_stop > kSpin || !spare_cpu_.exists()) {
      break;
    }
  }
  adopt_orphans();
  return true;
}

/// waitpid favours the same threads every time, so all are collected before any goes on.
bool Tracer::handle_waiting_stops() {
  std::vector<std::pair<pid_t, int>> reports;
  int status = 0;
  for (pid_t id = 0; (id = ::waitpid(-1, &status, WNOHANG)) > 0;) reports.emplace_back(id, status);
  for (const auto& report : reports) dispatch(report.first, report.second);
  stops_ += reports.size();
  return !reports.empty();
}

void Tracer::dispatch(pid_t id, int status) {
  const auto found = tracees_.find(id);
  if (found == tracees_.end()) {
    unannounced_[id] = status;
    return;
  }
  Tracee& tracee = *found->second;
  if (!WIFSTOPPED(status)) return on_end(tracee, status);
  const int signal = WSTOPSIG(status);
  const int event = status >> 16;
  tracee.job_stopped = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
  switch (event) {
    case 0: return signal == kCallStopSignal ? on_call_exit(tracee) : on_signal(tracee, signal);
    case PTRACE_EVENT_SECCOMP: return on_call_entry(tracee);
    case PTRACE_EVENT_EXEC: return on_exec(id);
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
    case PTRACE_EVENT_CLONE: return on_fork(tracee, event);
    default: return resume(tracee);
  }
}

void Tracer::resume(const Tracee& tracee, int signal) {
  const auto request = tracee.job_stopped ? PTRACE_LISTEN
                       : tracee.call      ? PTRACE_SYSCALL
                                          : PTRACE_CONT;
  ::ptrace(request, tracee.thread.id, 0, signal);
}

Tracer::Tracee& Tracer::add_tracee(pid_t id, Tracee* parent, CloneKind birth, bool recorded) {
  Tracee& tracee = *(tracees_[id] = std::make_unique<Tracee>());
  TracedThread& thread = tracee.thread;
  thread.id = id;
  if (parent == nullptr) {
    thread.process = std::make_shared<TracedProcess>(TracedProcess{id, recorded});
    thread.lineage = {recorded ? 1U : 0U, spawns_[recorded ? 1 : 0]++};
  } else {
    thread.process = parent->thread.process;
    if (birth != CloneKind::kThread) {
      thread.process = std::make_shared<TracedProcess>(*thread.process);
      thread.process->pid = id;
    }
    thread.lineage = parent->thread.lineage;
    thread.lineage.push_back(parent->children++);
  }
  for (Observer* observer : observers_) {
    observer->on_birth(thread, parent != nullptr ? &parent->thread : nullptr, birth);
  }
  return tracee;
}

void Tracer::on_fork(Tracee& parent, int event) {
  const pid_t id = event_message_of(parent.thread.id);
  if (id > 0 && !tracees_.contains(id)) {
    // The event tells only the child's exit signal, which need not agree with its being a thread.
    const bool is_thread = ::syscall(SYS_tgkill, parent.thread.process->pid, id, 0) == 0;
    const CloneKind kind_of_fork =
        event == PTRACE_EVENT_VFORK ? CloneKind::kVfork : CloneKind::kFork;
    add_tracee(id, &parent, is_thread ? CloneKind::kThread : kind_of_fork, false);
  }
  resume(parent);
  if (auto early = unannounced_.extract(id)) dispatch(id, early.mapped());
}

/// A parent that is killed in the middle of a fork never reports it.
void Tracer::adopt_orphans() {
  std::vector<pid_t> orphans;
  for (const auto& [id, status] : unannounced_) {
    if (!WIFSTOPPED(status)) continue;
    const std::string text = read_file(format("/proc/{}/status", id)).value_or("");
    const auto parent = static_cast<pid_t>(proc_field(text, "PPid").value_or(0));
    if (proc_field(text, "Tgid") == id && !tracees_.contains(parent)) orphans.push_back(id);
  }
  for (const pid_t id : orphans) {
    add_tracee(id, nullptr, CloneKind::kSpawn, true);
    dispatch(id, unannounced_.extract(id).mapped());
  }
}

void Tracer::on_exec(pid_t id) {
  Tracee& tracee = *tracees_.at(id);
  // A thread other than the leader takes the leader's id, and the leader dies without a report.
  abandon_call(tracee);
  if (const pid_t former = event_message_of(id); former != id && tracees_.contains(former)) {
    on_end(*tracees_.at(former), 0);
  }
  TracedThread& thread = tracee.thread;
  auto registers = Registers::load(id);
  const bool is_32_bit = !registers && errno == ENOEXEC;
  auto stack = registers ? StartStack::read(thread, *registers) : std::nullopt;
  thread.process->scratch = 0;
  thread.process->command = std::make_shared<const std::vector<std::string>>(
      stack ? stack->arguments() : command_line_of(id));
  if (is_32_bit) {
    give_up({thread.process->command, "it is a 32-bit program", "Use a 64-bit build of it"});
  }
  // One that was killed meanwhile has no registers, and runs no program.
  if (stack || Registers::load(id)) {
    for (Observer* observer : observers_) observer->on_exec(thread, stack ? &*stack : nullptr);
  }
  if (stack && !stack->store(thread, *registers) && errno != ESRCH) {
    give_up({thread.process->command, "its stack cannot be written", "Raise its `ulimit -s`"});
  }
  resume(tracee);
}

void Tracer::abandon_call(Tracee& tracee) {
  if (!tracee.call) return;
  CallReturn outcome{tracee.thread, -EINTR, true};
  for (const auto& continuation : tracee.call->continuations) continuation(outcome);
  tracee.call.reset();
}

void Tracer::on_end(Tracee& tracee, int status) {
  abandon_call(tracee);
  for (Observer* observer : observers_) observer->on_end(tracee.thread, status);
  tracees_.erase(pid_t{tracee.thread.id});
}

void Tracer::on_signal(Tracee& tracee, int signal) {
  for (Observer* observer : observers_) {
    if (observer->on_signal(tracee.thread, signal)) return resume(tracee);
  }
  hide_ignored_signal(tracee.thread, signal);
  resume(tracee, signal);
}

bool Tracer::run_handlers(Call& call) {
  const auto found = traps_.find(call.number);
  if (found == traps_.end()) return false;
  bool handled = false;
  for (const Trap& trap : found->second) {
    const auto holds = [&](const auto& condition) { return condition_holds(condition, call); };
    if (!std::all_of(trap.conditions.begin(), trap.conditions.end(), holds)) continue;
    trap.handler(call);
    handled = true;
  }
  return handled;
}

void Tracer::on_call_entry(Tracee& tracee) {
  constexpr std::uint32_t kErrnoBits = 0xFFF;
  const auto info = call_info_of(tracee.thread.id);
  if (!info) {
    if (errno != ESRCH) give_up({nullptr, "this kernel is too old", "Use Linux 5.3 or later"});
    if (errno != ESRCH) ::kill(tracee.thread.id, SIGKILL);
    return;
  }
  Call::Arguments arguments;
  std::copy_n(info->seccomp.args, arguments.size(), arguments.begin());
  Call call{tracee.thread, static_cast<long>(info->seccomp.nr), arguments, info->stack_pointer};
  if (!is_native_call(info->arch, info->seccomp.nr)) {
    call.number = call.new_number = -1;
    call.answer = -ENOSYS;
    for (Observer* observer : observers_) observer->on_refusal(call);
  } else if ((info->seccomp.ret_data & kTraceDataRefused) != 0) {
    run_handlers(call);
    call.answer = -static_cast<std::int64_t>(info->seccomp.ret_data & kErrnoBits);
    for (Observer* observer : observers_) observer->on_refusal(call);
  } else if (!run_handlers(call)) {
    call.answer = -ENOSYS;  // The thread's own filter asked for a tracer, and it has none.
  }

  if (call.answer) {
    CallReturn outcome{tracee.thread, *call.answer};
    for (const auto& continuation : call.continuations) continuation(outcome);
    auto registers = Registers::load(tracee.thread.id);
    // A call that cannot be skipped must not run.
    if (!registers) return void(::kill(tracee.thread.id, SIGKILL));
    registers->skip_call(outcome.result);
    registers->store();
  } else if (call.is_changed() || !call.continuations.empty()) {
    if (auto registers = call.is_changed() ? Registers::load(tracee.thread.id) : std::nullopt) {
      put_call(*registers, call.new_number, call.new_arguments);
      registers->store();
    }
    tracee.call.emplace(std::move(call));
  }
  resume(tracee);
}

void Tracer::on_call_exit(Tracee& tracee) {
  const auto info = call_info_of(tracee.thread.id);
  if (!info || !tracee.call || info->op != PTRACE_SYSCALL_INFO_EXIT) return resume(tracee);
  const Call call = std::move(*tracee.call);
  tracee.call.reset();
  CallReturn outcome{tracee.thread, info->exit.rval};
  for (const auto& continuation : call.continuations) continuation(outcome);
  const bool changed = call.is_changed() || outcome.result != info->exit.rval || outcome.repeat;
  if (auto registers = changed ? Registers::load(tracee.thread.id) : std::nullopt) {
    put_call(*registers, call.number, call.arguments);
    registers->set_result(outcome.result);
    if (outcome.repeat) registers->repeat_call(call.number);
    registers->store();
  }
  resume(tracee);
}

bool Tracer::is_job_stopped(pid_t thread) const {
  const auto found = tracees_.find(thread);
  return found != tracees_.end() && found->second->job_stopped;
}

void Tracer::interrupt(pid_t thread) { ::ptrace(PTRACE_INTERRUPT, thread, 0, 0); }

std::vector<TracedThread*> Tracer::threads() const {
  std::vector<TracedThread*> all;
  all.reserve(tracees_.size());
  for (const auto& entry : tracees_) all.push_back(&entry.second->thread);
  return all;
}

void Tracer::give_up(Untraceable why) {
  if (!untraceable_) untraceable_ = std::move(why);
}

SyscallRule::Condition argument_is(unsigned index, std::uint32_t value, std::uint32_t mask) {
  return {index, SyscallRule::Condition::Test::kMaskedEquals, value, mask};
}

SyscallRule::Condition argument_has(unsigned index, std::uint32_t flag) {
  return argument_is(index, flag, flag);
}

SyscallRule::Condition argument_is_set(unsigned index) {
  return {index, SyscallRule::Condition::Test::kNotEqual, 0};
}

}  // namespace retake::process::trace
