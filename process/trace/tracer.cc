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

bool all_hold(const Tracer::Conditions& conditions, const Call& call) {
  return std::all_of(conditions.begin(), conditions.end(),
                     [&](const auto& condition) { return condition_holds(condition, call); });
}

/// The stops at an entry and at a filter give the number and the arguments in the same places.
Call call_from(TracedThread& thread, const __ptrace_syscall_info& info) {
  Call::Arguments arguments;
  std::copy_n(info.entry.args, arguments.size(), arguments.begin());
  const bool is_native = is_native_call(info.arch, info.entry.nr);
  return {thread, is_native ? static_cast<long>(info.entry.nr) : -1, arguments, info.stack_pointer};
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
/// `last_frame` is the stack pointer at the last signal that the thread was left to notice.
void hide_ignored_signal(const TracedThread& thread, int signal, Address& last_frame) {
  auto registers = Registers::load(thread.id);
  if (!registers) return;
  const Address earlier_frame = std::exchange(last_frame, registers->stack_pointer());
  const auto call = registers->interrupted_call();
  if (!call || *call == SYS_close || *call == SYS_connect) return;
  if (thread.disposition(signal) != TracedThread::Disposition::kIgnore) return;
  last_frame = earlier_frame;
  registers->restart_interrupted_call(earlier_frame == registers->stack_pointer());
  registers->store();
}

}  // namespace

struct Tracer::Tracee {
  TracedThread thread;
  std::uint32_t children = 0;
  bool job_stopped = false;
  Address last_signal_frame = 0;
  std::optional<Call> call;      ///< The call whose exit is awaited.
  bool handled_at_step = false;  ///< The present call, which a filter may yet stop as well.
  std::vector<std::function<void(TracedThread*)>> tasks_at_rest;
};

Tracer::Tracer(bool required, bool in_sandbox)
    : required_(required),
      nested_(in_sandbox ||
              proc_field(read_file("/proc/self/status").value_or(""), "TracerPid").value_or(0) !=
                  0) {}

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
  stop_at({std::string(name), conditions});
  handle(name, std::move(handler), std::move(conditions));
}

void Tracer::handle(std::string_view name, Handler handler, Conditions conditions) {
  if (const long number = call_number(name); number >= 0) {
    handled_calls_.push_back({std::string(name), conditions});
    traps_[number].push_back({std::move(conditions), std::move(handler)});
  }
}

void Tracer::stop_at(SyscallRule rule) {
  filter_stops_.emplace(call_number(rule.name), rule.conditions);
  rules_.push_back(std::move(rule));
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
  constexpr Nanos kTimeToWake = 40 * kMicrosecond;
  constexpr Nanos kLongestTurn = 2 * kMillisecond;
  if (!handle_waiting_stops()) return false;
  const Nanos start = monotonic_now();
  for (Nanos last_stop = start, last_look = start, now = start;; now = monotonic_now()) {
    if (now - start > kLongestTurn) {
      ::kill(::getpid(), SIGCHLD);  // The signal for stops still waiting may be used up.
      break;
    }
    if (handle_waiting_stops()) {
      last_stop = last_look = monotonic_now();
    } else if (now - last_stop > kSpin) {
      break;
    } else if (now - last_look > kTimeToWake || last_look == last_stop) {
      if (!spare_cpu_.exists() || (last_look != last_stop && is_asleep())) break;
      last_look = now + 1;
    }
  }
  adopt_orphans();
  return true;
}

/// A large tree is taken to be at work.
bool Tracer::is_asleep() const {
  constexpr size_t kMostLookedAt = 4;
  const auto sleeps = [](const auto& entry) { return kernel_state_of(entry.first) == 'S'; };
  return tracees_.size() <= kMostLookedAt && std::all_of(tracees_.begin(), tracees_.end(), sleeps);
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
    case 0: return signal == kCallStopSignal ? on_call_stop(tracee) : on_signal(tracee, signal);
    case PTRACE_EVENT_SECCOMP: return on_filter_stop(tracee);
    case PTRACE_EVENT_STOP: return on_rest(id);
    case PTRACE_EVENT_EXEC: return on_exec(id);
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
    case PTRACE_EVENT_CLONE: return on_fork(tracee, event);
    default: return resume(tracee);
  }
}

void Tracer::at_rest(const TracedThread& thread, std::function<void(TracedThread*)> task) {
  tracees_.at(thread.id)->tasks_at_rest.push_back(std::move(task));
  interrupt(thread.id);
}

void Tracer::on_rest(pid_t id) {
  for (const auto& task : std::exchange(tracees_.at(id)->tasks_at_rest, {})) {
    task(tracees_.contains(id) ? &tracees_.at(id)->thread : nullptr);
  }
  if (tracees_.contains(id)) resume(*tracees_.at(id));
}

void Tracer::announce_handover(TracedThread& thread) {
  for (Observer* observer : observers_) observer->on_handover(thread);
}

void Tracer::release(TracedThread& thread) {
  // One that is being killed cannot be let go, and its ending is still to be collected.
  if (::ptrace(PTRACE_DETACH, thread.id, 0, 0) == 0) on_end(*tracees_.at(thread.id), 0);
}

void Tracer::resume(const Tracee& tracee, int signal) const {
  // Any stop uses up an interrupt.
  if (!tracee.tasks_at_rest.empty()) interrupt(tracee.thread.id);
  const bool steps = tracee.call || tracee.handled_at_step || tracee.thread.process->stepped ||
                     tracee.thread.process->unfiltered || nested_;
  const auto request = tracee.job_stopped ? PTRACE_LISTEN : steps ? PTRACE_SYSCALL : PTRACE_CONT;
  if (gate_ != nullptr) return gate_->resume(tracee.thread.id, request, signal);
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
    saw_threads_ |= birth == CloneKind::kThread && thread.process->recorded;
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
  if (is_32_bit && required_) {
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
  const auto tasks = std::move(tracee.tasks_at_rest);
  tracees_.erase(pid_t{tracee.thread.id});
  for (const auto& task : tasks) task(nullptr);
}

void Tracer::on_signal(Tracee& tracee, int signal) {
  for (Observer* observer : observers_) {
    if (observer->on_signal(tracee.thread, signal)) return resume(tracee);
  }
  hide_ignored_signal(tracee.thread, signal, tracee.last_signal_frame);
  resume(tracee, signal);
}

bool Tracer::run_handlers(Call& call) {
  const auto found = traps_.find(call.number);
  if (found == traps_.end()) return false;
  bool handled = false;
  for (const Trap& trap : found->second) {
    if (!all_hold(trap.conditions, call)) continue;
    trap.handler(call);
    handled = true;
  }
  return handled;
}

void Tracer::on_call_stop(Tracee& tracee) {
  const auto info = call_info_of(tracee.thread.id);
  tracee.handled_at_step = false;
  if (info && info->op == PTRACE_SYSCALL_INFO_ENTRY) {
    return on_step(tracee, call_from(tracee.thread, *info));
  }
  if (!info || !tracee.call || info->op != PTRACE_SYSCALL_INFO_EXIT) return resume(tracee);
  on_call_exit(tracee, info->exit.rval);
}

bool Tracer::is_stopped_by_filter(const Call& call) const {
  const auto [first, last] = filter_stops_.equal_range(call.number);
  return std::any_of(first, last, [&](const auto& one) { return all_hold(one.second, call); });
}

void Tracer::on_step(Tracee& tracee, Call call) {
  if (call.number < 0) {
    if (!required_) give_up({tracee.thread.process->command, "it makes 32-bit system calls"});
    return resume(tracee);
  }
  const TracedProcess& process = *tracee.thread.process;
  if (process.stepped || process.unfiltered) {
    for (Observer* observer : observers_) observer->on_step(call);
  }
  // The notifications of an outer tracer outrank the filter's stops.
  const bool stops_anyway = !nested_ && !process.unfiltered && is_stopped_by_filter(call);
  // Until its first exec a process runs retake's own code.
  if (!call.again && !stops_anyway && process.command) {
    tracee.handled_at_step = run_handlers(call);
  }
  carry_out(tracee, std::move(call));
}

void Tracer::on_filter_stop(Tracee& tracee) {
  constexpr std::uint32_t kErrnoBits = 0xFFF;
  const auto info = call_info_of(tracee.thread.id);
  if (!info) return;
  Call call = call_from(tracee.thread, *info);
  if (call.number < 0 && !required_) {
    give_up({tracee.thread.process->command, "it makes 32-bit system calls"});
  } else if (call.number < 0) {
    call.answer = -ENOSYS;
    for (Observer* observer : observers_) observer->on_refusal(call);
  } else if ((info->seccomp.ret_data & kTraceDataRefused) != 0) {
    if (!tracee.handled_at_step) run_handlers(call);
    call.answer = -static_cast<std::int64_t>(info->seccomp.ret_data & kErrnoBits);
    for (Observer* observer : observers_) observer->on_refusal(call);
  } else if (!tracee.handled_at_step && !run_handlers(call)) {
    call.answer = -ENOSYS;  // The thread's own filter asked for a tracer, and it has none.
  }
  carry_out(tracee, std::move(call));
}

void Tracer::carry_out(Tracee& tracee, Call call) {
  if (call.again) {
    if (auto registers = Registers::load(tracee.thread.id)) {
      registers->set_call_number(-1);
      registers->repeat_call(call.number);
      registers->store();
    }
  } else if (call.answer) {
    CallReturn outcome{.thread = tracee.thread, .result = *call.answer, .answered = true};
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

void Tracer::on_call_exit(Tracee& tracee, std::int64_t result) {
  const Call call = std::move(*tracee.call);
  tracee.call.reset();
  CallReturn outcome{tracee.thread, result};
  for (const auto& continuation : call.continuations) continuation(outcome);
  const bool changed = call.is_changed() || outcome.result != result || outcome.repeat;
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

bool Tracer::will_resume(pid_t thread) const {
  // A new thread that is not known yet has a parent that still waits for this tracer.
  return tracees_.contains(thread) ? !is_job_stopped(thread) : unannounced_.contains(thread);
}

void Tracer::interrupt(pid_t thread) const {
  if (gate_ != nullptr) return gate_->interrupt(thread);
  ::ptrace(PTRACE_INTERRUPT, thread, 0, 0);
}

std::vector<TracedThread*> Tracer::threads() const {
  std::vector<TracedThread*> all;
  all.reserve(tracees_.size());
  for (const auto& entry : tracees_) all.push_back(&entry.second->thread);
  return all;
}

void Tracer::give_up(Untraceable why) {
  if (!required_) {
    const bool is_named = why.command && !why.command->empty();
    note_gap(
        {Gap::Scope::kAccess, format("not all that {} did was seen: {}",
                                     is_named ? why.command->front() : "a process", why.cause)});
  } else if (!untraceable_) {
    untraceable_ = std::move(why);
  }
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
