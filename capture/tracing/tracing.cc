#include "capture/tracing/tracing.h"

#include <algorithm>
#include <csignal>

#include "base/os/files.h"
#include "base/os/signals.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/machine/machine_files.h"
#include "capture/machine/seeded_node.h"
#include "capture/tracing/lookups.h"
#include "capture/tracing/trace_report.h"
#include "process/trace/blind_spots.h"
#include "process/trace/control/new_children.h"
#include "process/trace/control/paced_time.h"
#include "process/trace/control/randomness.h"
#include "process/trace/control/virtual_time.h"
#include "process/trace/escape_guards.h"
#include "process/trace/machine/machine.h"
#include "process/trace/ptrace_check.h"
#include "process/trace/record/write_log.h"
#include "process/trace/remote/handover.h"
#include "process/trace/remote/late_filter.h"
#include "process/trace/schedule/scheduler.h"
#include "replay/shims/wire.h"
#include "sandbox/files/file_rules.h"
#include "sandbox/seccomp_filter.h"

namespace retake::capture {
namespace {

/// The scenario's keys that need the tracer, for a message.
std::string tracing_keys_of(const Scenario& scenario) {
  std::vector<std::string> keys;
  if (scenario.observe == Observe::kTrace) keys.emplace_back("`observe: trace`");
  if (scenario.schedule) keys.emplace_back("`schedule`");
  if (scenario.clock && !scenario.schedule) keys.emplace_back("`clock`");
  if (scenario.random_seed && !scenario.schedule) keys.emplace_back("`random_seed`");
  return join(keys, " and ");
}

void add_seed_variables(const Scenario& scenario, std::map<std::string, std::string>& environment) {
  // Go draws its map order from the thread that a goroutine happens to run on.
  if (!scenario.schedule) environment.try_emplace("GOMAXPROCS", "1");
  // bash seeds $RANDOM from its pid, uid and build. It expands this name of a file before a script,
  // which seeds it from getrandom instead.
  environment.try_emplace("BASH_ENV", "/nonexistent/$((RANDOM=${SRANDOM:-1}))");
}

bool wants_paced_time(const Scenario& scenario, const RunOptions& options) {
  if (!scenario.steps || scenario.clock || options.driver != nullptr ||
      options.capture_version == 1)
    return false;
  const auto starts = [](const Step& step) { return step.is<verb::Start>(); };
  return scenario.has_target() ||
         std::any_of(scenario.steps->begin(), scenario.steps->end(), starts);
}

process::trace::Filter compile_rules(const std::vector<SyscallRule>& calls, std::uint32_t action) {
  std::vector<sandbox::FilterRule> rules;
  rules.reserve(calls.size());
  for (const SyscallRule& call : calls) rules.push_back({call, action});
  return sandbox::SeccompFilter(rules, std::nullopt).program();
}

bool may_have_terminal(const Scenario& scenario, const RunOptions& options) {
  const auto starts = [](const Step& step) { return step.is<verb::Start>(); };
  return (scenario.stdio == Stdio::kTerminal && scenario.has_target()) ||
         options.driver != nullptr ||
         (scenario.steps && std::any_of(scenario.steps->begin(), scenario.steps->end(), starts));
}

process::trace::Places places_of(const Scenario& scenario, const RunOptions& options,
                                 const RunSandbox& run_sandbox, const RunLayout& layout,
                                 const std::vector<std::string>& observed) {
  process::trace::Places places{observed,
                                run_sandbox.hidden_paths(),
                                options.watched_reads,
                                layout.seen.tmp(),
                                run_sandbox.given_paths(),
                                run_sandbox.writable_paths(),
                                scenario.observe != Observe::kTrace};
  places.given.push_back(layout.seen.root);
  if (!places.attempts_only) return places;
  // An attempt must show whether or not this host has the file, and whether or not it is hidden.
  for (std::string& path : sandbox::credential_places()) {
    if (!process::trace::is_within_any(path, observed)) places.hidden.push_back(std::move(path));
  }
  return places;
}

}  // namespace

Observe observed_level(const Scenario& scenario, const RunOptions& options) {
  const bool is_too_new = scenario.observe == Observe::kEffects && options.capture_version == 1;
  return is_too_new ? Observe::kSample : scenario.observe;
}

struct Tracing::State {
  State(const Scenario& traced, const RunOptions& run_options)
      : scenario(traced),
        options(run_options),
        tracer(!tracing_keys_of(traced).empty(), fsdiff::runs_in_sandbox()),
        guards(tracer, run_options.audit) {}

  const Scenario& scenario;
  const RunOptions& options;
  process::trace::Tracer tracer;
  process::trace::FileView view;
  process::trace::FileCalls file_calls{view};
  process::trace::EscapeGuards guards;
  std::optional<process::trace::Handover> handover;
  std::optional<process::trace::LateFilter> late_filter;
  std::optional<process::trace::Machine> machine;
  std::optional<TraceRecord> record;
  std::optional<process::trace::WriteLog> writes;
  std::optional<process::trace::NewChildren> new_children;
  std::optional<HostResolver> resolver;
  std::optional<process::trace::VirtualTime> time;
  std::optional<process::trace::PacedTime> paced_time;
  process::trace::VirtualClock* clock = nullptr;  ///< Of one of those two.
  std::optional<process::trace::Randomness> randomness;
  std::optional<process::trace::Scheduler> scheduler;
  std::unique_ptr<SignalWatch> stops;
  bool next_is_target = false;

  bool poll() { return scheduler ? scheduler->collect() : tracer.poll(); }
};

Result<std::unique_ptr<Tracing>> Tracing::create(const Scenario& scenario,
                                                 const RunOptions& options, Loop& loop,
                                                 Clock& real_clock) {
  const bool controls = scenario.clock || scenario.random_seed;
  const Observe level = observed_level(scenario, options);
  if (level == Observe::kSample && !controls) return nullptr;
  auto state = std::make_unique<State>(scenario, options);
  process::trace::Tracer& tracer = state->tracer;
  if (!tracer.is_required()) {
    state->handover.emplace(tracer, loop, compile_rules);
    process::trace::notice_blind_spots(tracer);
  }
  if (!scenario.machine.is_host) {
    const RunMachine machine = machine_of(scenario, options);
    state->machine.emplace(tracer, state->view, machine, user_id_of(machine));
  }
  if (level != Observe::kSample) {
    state->record.emplace(scenario, level == Observe::kTrace && (options.evidence || options.audit),
                          tracer, state->file_calls, state->view, compile_rules);
    if (options.capture_version > 1 && may_have_terminal(scenario, options)) {
      state->record->stderr_writes.emplace(tracer, state->file_calls, state->record->descriptors);
    }
    if (!scenario.schedule) state->new_children.emplace(tracer, state->file_calls);
    if (options.on_trace) options.on_trace(state->file_calls, state->record->accesses);
  }
  if (scenario.steps && !options.audit) state->writes.emplace(tracer, state->file_calls);
  if (scenario.clock) state->time.emplace(tracer, state->file_calls, state->view, *scenario.clock);
  if (state->time) state->clock = &state->time->clock();
  if (wants_paced_time(scenario, options))
    state->clock = &state->paced_time.emplace(tracer, real_clock).clock();
  if (state->paced_time && options.host_speed == RunOptions::HostSpeed::kSlow)
    state->clock->date_as_if_slower();
  if (state->paced_time && options.host_speed == RunOptions::HostSpeed::kInstant)
    state->clock->date_as_if_instant();
  if (scenario.random_seed) {
    state->randomness.emplace(tracer, state->file_calls, *scenario.random_seed,
                              scenario.clock.has_value(), options.capture_version > 1);
  }
  state->file_calls.trap_in(tracer);
  if (scenario.schedule) {
    const Nanos timeout = scenario.timeout_ms * kMillisecond;
    state->scheduler.emplace(
        tracer, *state->clock, *scenario.schedule,
        process::trace::Patience{timeout, timeout + scenario.grace_for_load_ms * kMillisecond});
  }
  RETAKE_ASSIGN(state->stops,
                SignalWatch::create(loop, {SIGCHLD}, [own = state.get()](int) { own->poll(); }));
  return std::unique_ptr<Tracing>(new Tracing(std::move(state)));
}

Tracing::Tracing(std::unique_ptr<State> state) : state_(std::move(state)) {}
Tracing::~Tracing() = default;

void Tracing::add_needs(RunSandbox::Needs& needs) const {
  needs.traced = true;
  needs.tracer_is_required = state_->tracer.is_required();
  needs.tracer_rules = state_->tracer.rules();
  if (state_->machine) {
    needs.without_namespaces = [&state = *state_](process::trace::StandIns::Plan plan) {
      state.machine->do_without_namespaces(std::move(plan));
      return state.tracer.rules();
    };
  }
  if (!state_->randomness) return;
  needs.tracer_in_child = []() -> const char* {
    process::trace::prepare_for_seed();
    return nullptr;
  };
}

Result<std::string> Tracing::check_host(const process::Reaper& reaper) const {
  static bool has_traced = false;  // A worker asks once.
  if (has_traced) return "";
  const auto why = sandbox::SeccompFilter::is_available()
                       ? process::trace::why_untraceable(reaper.pid())
                       : "it has no seccomp filters";
  has_traced = !why;
  if (!why || !state_->tracer.is_required()) return why.value_or("");
  return fail(Status::kRefused,
              "this host does not let retake trace the target ({}). Allow ptrace: set "
              "kernel.yama.ptrace_scope to 1, give a container `--cap-add SYS_PTRACE`, and do not "
              "run retake itself under `strace -f`. Or remove {} from the scenario",
              *why, tracing_keys_of(state_->scenario));
}

Result<> Tracing::attach(process::Reaper& reaper, const RunSandbox& run_sandbox, RunLayout& layout,
                         const std::vector<std::string>& observed) {
  State& state = *state_;
  const auto judge = [&run_sandbox](pid_t thread, std::string_view address) {
    return run_sandbox.judge_connection(thread, address);
  };
  if (state.machine) {
    state.machine->set_own_places(own_places(state.scenario, layout, run_sandbox.writable_paths()));
    state.machine->set_judge(judge, !state.record);
  }
  if (state.record) {
    state.record->files.set_places(
        places_of(state.scenario, state.options, run_sandbox, layout, observed));
    state.record->sockets.retakes_ports = run_sandbox.allowed_ports();
    if (const auto port = read_file(join_path(layout.host.shims(), replay::kShimPortFile))) {
      state.record->sockets.leave_out("tcp 127.0.0.1:" + *port);
    }
    state.record->sockets.has_own_network = run_sandbox.has_own_network();
    state.record->sockets.judge = judge;
  }
  if (run_sandbox.lacks_tracer_filter())
    state.late_filter.emplace(state.tracer, state.view, compile_rules);
  if (state.handover) state.handover->set_folder(layout.host.root, layout.seen.root);
  if (state.time) state.time->set_run_root(layout.seen.root);
  if (state.randomness) add_seed_variables(state.scenario, layout.variables.environment);
  if (state.randomness && state.options.capture_version > 1) RETAKE_TRY(seed_node(layout));
  reaper.on_fork = [&state](pid_t pid) -> Result<> {
    return state.tracer.seize(pid, std::exchange(state.next_is_target, false));
  };
  return {};
}

const std::set<std::string>* Tracing::names_in_tmp() const {
  return state_->record ? &state_->record->files.names_in_tmp() : nullptr;
}

void Tracing::on_lookup(std::function<void(const std::string&)> note) {
  State& state = *state_;
  if (!state.record || state.record->sockets.has_own_network || state.options.capture_version == 1)
    return;
  const auto resolver = [&state]() -> const HostResolver& {
    if (!state.resolver) state.resolver = HostResolver::of_this_host();
    return *state.resolver;
  };
  process::trace::SocketAccesses& sockets = state.record->sockets;
  sockets.is_name_server = [resolver](const std::string& host) {
    return resolver().is_server(host);
  };
  sockets.on_query = [&state, resolver, note = std::move(note)](
                         const process::trace::TracedThread& thread, std::string_view query) {
    const auto name = resolver().name_in(query);
    if (name && !state.scenario.host_network) note(*name);
    if (name && state.scenario.host_network && state.record->accesses.records(thread)) {
      state.record->accesses.list({"lookup", *name});
    }
  };
}

bool Tracing::saw_threads() const { return state_->tracer.saw_threads(); }
bool Tracing::labels_stderr() const { return state_->record && state_->record->stderr_writes; }

void Tracing::on_stderr(process::trace::DrawStderr draw) {
  if (labels_stderr()) state_->record->stderr_writes->draw = std::move(draw);
}

void Tracing::expect_target() { state_->next_is_target = true; }
bool Tracing::poll() { return state_->poll(); }
std::uint64_t Tracing::activity() const {
  if (state_->scheduler) return state_->scheduler->steps();
  return state_->tracer.stops() + (state_->handover ? state_->handover->activity() : 0);
}
bool Tracing::will_resume(pid_t thread) const { return state_->tracer.will_resume(thread); }

std::optional<Problem> Tracing::fault() const {
  const auto& why = state_->tracer.untraceable();
  if (!why) return std::nullopt;
  const bool is_named = why->command && !why->command->empty();
  return Problem{
      Status::kInconclusive,
      format("{} cannot be traced: {}", is_named ? why->command->front() : "the target",
             why->cause),
      format("{}, or remove {} from the scenario.", why->remedy, tracing_keys_of(state_->scenario)),
      state_->scenario.target_place};
}

bool Tracing::is_parked(pid_t thread) const {
  return state_->scheduler && state_->scheduler->is_parked(thread);
}

process::trace::Scheduler* Tracing::scheduler() {
  return state_->scheduler ? &*state_->scheduler : nullptr;
}

Clock* Tracing::virtual_clock() { return state_->clock; }

process::trace::PacedTime* Tracing::paced_time() {
  if (!state_->paced_time) return nullptr;
  if (state_->tracer.untraceable()) state_->paced_time->release();
  return &*state_->paced_time;
}

std::set<std::string> Tracing::written_under(pid_t pid) const {
  return state_->writes ? state_->writes->written_under(pid) : std::set<std::string>();
}

std::optional<Nanos> Tracing::time_left(pid_t thread) const {
  const auto* clock = state_->clock;
  const auto deadline = clock != nullptr ? clock->next_deadline_of(thread) : std::nullopt;
  return deadline ? std::optional(std::max<Nanos>(0, *deadline - clock->now())) : std::nullopt;
}

std::optional<Nanos> Tracing::next_deadline() const {
  return state_->clock != nullptr ? state_->clock->next_deadline() : std::nullopt;
}

void Tracing::fire_next_deadline() {
  if (state_->time) state_->time->jump();
}

void Tracing::note_forced_jump() {
  state_->tracer.note_gap({process::trace::Gap::Scope::kSchedule,
                           "a process stayed busy without reading the clock, so a timer was fired "
                           "at a moment that depends on the host's speed",
                           false});
}

void Tracing::stop_recording() {
  if (!state_->record) return;
  if (state_->record->processes) state_->record->processes->freeze();
  state_->record->accesses.freeze();
}

void Tracing::finish(const normalize::Normalizer& normalizer, Capture& capture) {
  using process::trace::Gap;
  State& state = *state_;
  if (state.record) {
    if (state.record->processes) {
      report_processes(*state.record->processes, state.scenario, normalizer, capture);
    }
    report_accesses(*state.record, state.scenario, normalizer, capture);
    if (state.record->accesses.witnessed_overflowed()) {
      state.tracer.note_gap(
          {Gap::Scope::kAccess, "the evidence holds only a million accesses", state.options.audit});
    }
  }
  if (const auto& why = state.tracer.untraceable()) {
    state.tracer.note_gap({Gap::Scope::kProcess, "a program could not be traced: " + why->cause});
  }
  report_gaps(state.tracer.gaps(), state.scenario, normalizer, capture);
}

}  // namespace retake::capture
