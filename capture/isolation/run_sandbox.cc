#include "capture/isolation/run_sandbox.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/isolation/approval.h"
#include "capture/isolation/container.h"
#include "capture/kept_parts.h"
#include "capture/machine/show_machine.h"
#include "process/descendants.h"
#include "sandbox/connection_gate.h"
#include "sandbox/jail.h"
#include "sandbox/limits/limiter.h"

namespace retake::capture {
namespace {

using sandbox::SandboxLevel;

sandbox::TreeLister tree_lister(const process::Reaper& reaper) {
  return [pid = reaper.pid()](size_t most) { return process::descendants_of(pid, most); };
}

}  // namespace

struct RunSandbox::State : Approval {
  Result<std::unique_ptr<process::Reaper>> start(Loop& loop, SandboxLevel strength,
                                                 const Needs& needs);
  Result<std::unique_ptr<process::Reaper>> start_tightest(Loop& loop, const Needs& needs);
  void open_gate(Loop& loop);
  bool is_full() const { return jail && jail->strength() == SandboxLevel::kFull; }
  sandbox::Jail::Kept* kept() const {
    return options.kept_parts != nullptr ? &options.kept_parts->sandbox : nullptr;
  }
  /// How retake reaches a path of the full sandbox.
  std::string through_reaper(std::string_view path) const {
    return format("/proc/{}/root{}", reaper->pid(), path);
  }

  const Scenario& scenario;
  const RunOptions& options;
  Plan plan;
  sandbox::FileRules view;
  std::optional<sandbox::Limiter> limiter;
  std::optional<sandbox::Jail> jail;
  std::optional<sandbox::BaselineGuard> baseline;
  std::optional<sandbox::ConnectionGate> gate;
  FdWatch gate_watch;
  process::Reaper* reaper = nullptr;
  std::string why_no_namespaces;
  std::set<int> allowed_ports;
  bool lacks_tracer_filter = false;
  bool traced = false;
};

Result<std::unique_ptr<RunSandbox>> RunSandbox::decide(const Scenario& scenario,
                                                       const RunOptions& options, const Plan& plan,
                                                       bool only_checking) {
  if (needs_container(scenario)) {
    return fail(Status::kRefused, "sandbox.image needs a container, and this run has none");
  }
  RETAKE_ASSIGN(Approval verdict, judge_run({scenario, options, plan}, only_checking));
  std::unique_ptr<State> state(new State{std::move(verdict), scenario, options, plan});
  return std::unique_ptr<RunSandbox>(new RunSandbox(std::move(state)));
}

RunSandbox::RunSandbox(std::unique_ptr<State> state) : state_(std::move(state)) {}

RunSandbox::~RunSandbox() { undo_tampering(); }

std::int64_t RunSandbox::timeout_ms() const { return state_->decision.timeout_ms; }
std::int64_t RunSandbox::longest_ms() const { return state_->decision.longest_ms; }

Result<> RunSandbox::approve(const std::string& executable,
                             const std::vector<std::string>& arguments) {
  for (const Policy* policy : state_->options.policies) {
    if (auto allowed = sandbox::check_command(*policy, {executable, arguments}); !allowed) {
      return fail(state_->log_refusal(std::move(allowed.error())));
    }
  }
  return {};
}

Result<> RunSandbox::approve(const Plan::Command& command) {
  for (const Policy* policy : state_->options.policies) {
    Result<> allowed = sandbox::check_command(*policy, command_to_judge(state_->scenario, command));
    for (const auto& [name, value] : command.environment) {
      if (allowed) allowed = sandbox::check_variable(*policy, name);
    }
    if (!allowed) return fail(state_->log_refusal(std::move(allowed.error())));
  }
  return {};
}

Result<std::unique_ptr<process::Reaper>> RunSandbox::start_reaper(Loop& loop,
                                                                  const fsdiff::RunPaths& host,
                                                                  const Needs& needs) {
  State& state = *state_;
  RETAKE_TRY(make_writable_paths(state.request));
  sandbox::Limiter& limiter = state.limiter.emplace(state.decision.resources);
  if (state.decision.mode != SandboxMode::kOff || is_container_worker()) {
    state.view = make_view({state.scenario, state.options, state.plan}, state.request);
    for (const std::string& path : needs.visible_paths) show_in_view(path, state.view);
    state.view.replaced_files = needs.replaced_files;
  }
  state.view.host_root = host.root;
  state.view.seen_root = fsdiff::kSandboxRoot;
  state.view.tmp_bytes = limiter.tmp_bytes();
  if (is_container_worker()) state.view.writable.insert({"/tmp", "/dev/shm"});
  state.baseline = guard_baseline(state.scenario, state.view);

  RETAKE_ASSIGN(auto reaper, state.start_tightest(loop, needs));
  state.reaper = reaper.get();
  state.jail->take_report(reaper->set_up_report(), reaper->pid());
  limiter.set_tree(
      {reaper->pid(), tree_lister(*reaper),
       state.is_full() ? state.through_reaper(state.view.seen_root + "/tmp") : host.tmp(),
       state.is_full()});
  if (state.jail->gate_channel() >= 0) state.open_gate(loop);
  return reaper;
}

Result<std::unique_ptr<process::Reaper>> RunSandbox::State::start_tightest(Loop& loop,
                                                                           const Needs& needs) {
  // The engine has made the namespaces. The fallback keeps the target from the worker.
  if (is_container_worker()) return start(loop, SandboxLevel::kFallback, needs);
  if (decision.mode == SandboxMode::kOff) return start(loop, SandboxLevel::kNone, needs);
  auto full = start(loop, SandboxLevel::kFull, needs);
  if (!full && jail && !jail->joined_namespaces().empty()) {
    kept()->network.reset();  // A host may allow new namespaces and yet forbid setns.
    full = start(loop, SandboxLevel::kFull, needs);
  }
  if (full && (jail->has_seccomp() || decision.mode != SandboxMode::kRequired)) return full;
  why_no_namespaces = full ? "this kernel has no seccomp filters" : full.error().message;
  if (decision.mode != SandboxMode::kRequired) return start(loop, SandboxLevel::kFallback, needs);
  return fail(log_refusal(
      {format("the full sandbox is required, and is not available: {}; `retake doctor` says how to "
              "get it",
              why_no_namespaces),
       Status::kRefused}));
}

Result<std::unique_ptr<process::Reaper>> RunSandbox::State::start(Loop& loop, SandboxLevel strength,
                                                                  const Needs& needs) {
  lacks_tracer_filter = strength == SandboxLevel::kNone && needs.traced &&
                        !needs.tracer_is_required && ::geteuid() != 0 &&
                        ::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0;
  const RunMachine machine = machine_of(scenario, options);
  sandbox::Jail::Plan guards{strength,
                             view,
                             !scenario.host_network,
                             host_name_of(machine),
                             {scenario.sandbox.seccomp,
                              {},
                              needs.traced && !lacks_tracer_filter,
                              needs.tracer_rules,
                              needs.tracer_is_required}};
  if (strength == SandboxLevel::kFull) {
    guards.view = view_with_machine(std::move(guards.view), machine, guards.own_network);
    if (machine.user) guards.user_id = user_id_of(machine);
  } else if (needs.without_namespaces) {
    RETAKE_ASSIGN(auto stand_ins, plan_stand_ins(view, machine, strength));
    guards.filter.tracer_rules = needs.without_namespaces(std::move(stand_ins));
  }
  traced = needs.traced;
  RETAKE_ASSIGN(jail, sandbox::Jail::prepare(std::move(guards), kept()));
  process::ReaperPlan start;
  start.namespaces = jail->namespaces();
  start.joined_namespaces = jail->joined_namespaces();
  start.kept_descriptors = jail->kept_descriptors();
  start.kept_descriptors.push_back(limiter->cgroup_door());
  start.in_reaper = [this] { return jail->enter_in_reaper(); };
  start.in_child_before_exec = [this, &needs]() -> const char* {
    if (needs.tracer_in_child) {
      if (const char* failed = needs.tracer_in_child()) return failed;
    }
    if (!scenario.machine.is_host && !options.audit) limiter->set_usual_limits_in_child();
    if (const char* failed = limiter->apply_in_child(is_full())) return failed;
    return jail->enter_in_child();
  };
  start.needs_terminal = scenario.stdio == Stdio::kTerminal && scenario.has_target();
  start.hold_children = needs.traced;
  start.may_stop_children =
      needs.traced && (strength != SandboxLevel::kFull || needs.tracer_is_required);
  if (strength != SandboxLevel::kFull) start.folder_to_remove = view.host_root;
  return process::Reaper::start(loop, start);
}

void RunSandbox::State::open_gate(Loop& loop) {
  std::set<std::string> folders = view.shared;
  folders.insert(sandbox::follow_path(view.host_root).real);
  gate.emplace(sandbox::ConnectionGate::Rules{!scenario.host_network, std::move(folders),
                                              tree_lister(*reaper)});
  if (!gate->receive_listener(jail->gate_channel())) return;
  gate_watch = FdWatch(loop, gate->listener(), FdWatch::kReadable, [this](unsigned) {
    // It hangs up when the reaper has gone, and would then be ready for ever.
    if (!gate->serve() && gate->has_hung_up()) gate_watch.reset();
  });
}

bool RunSandbox::has_namespaces() const { return state_->is_full(); }

bool RunSandbox::protects_root() const {
  const sandbox::FileRules& view = state_->view;
  return state_->is_full() && view.throwaway.folders.empty() &&
         !sandbox::is_within_any(sandbox::follow_path(view.host_root).real, view.writable);
}

bool RunSandbox::lacks_tracer_filter() const { return state_->lacks_tracer_filter; }

bool RunSandbox::has_own_network() const {
  return state_->is_full() && !state_->scenario.host_network;
}

std::string RunSandbox::working_directory_view() const {
  if (state_->view.throwaway.folders.empty()) return "";
  return state_->through_reaper(state_->plan.working_directory);
}

SafeReader RunSandbox::reach(const std::string& run_root,
                             const std::string& working_directory) const {
  std::set<std::string> judged = state_->request.read;
  judged.insert(state_->request.roots.begin(), state_->request.roots.end());
  if (state_->is_full()) {
    return SafeReader(
        {state_->through_reaper(""), run_root, working_directory, judged, &state_->view});
  }
  // The host's /tmp may be a link.
  return SafeReader(
      {"", sandbox::follow_path(run_root).real, working_directory, judged, &state_->view});
}

std::vector<std::string> RunSandbox::hidden_paths() const {
  return {state_->view.hidden.begin(), state_->view.hidden.end()};
}

std::vector<std::string> RunSandbox::given_paths() const {
  std::vector<std::string> paths = writable_paths();
  paths.insert(paths.end(), state_->view.readable.begin(), state_->view.readable.end());
  // Without a sandbox there is no view.
  const Scenario::Origin& origin = state_->scenario.origin;
  for (const std::string& folder : {origin.folder, origin.project_folder}) {
    if (!folder.empty() && !is_within("/tmp", folder)) paths.push_back(folder);
  }
  return paths;
}

std::vector<std::string> RunSandbox::writable_paths() const {
  return {state_->request.written.begin(), state_->request.written.end()};
}

const std::set<int>& RunSandbox::allowed_ports() const { return state_->allowed_ports; }

void RunSandbox::allow_port(int port) {
  state_->allowed_ports.insert(port);
  if (state_->gate) state_->gate->allow_port(port);
}

bool RunSandbox::poll() { return state_->gate && state_->gate->serve(); }

int RunSandbox::judge_connection(pid_t thread, std::string_view address) const {
  return state_->gate ? state_->gate->judge(thread, address) : 0;
}

std::vector<std::string> RunSandbox::notices() const {
  if (is_container_worker()) return {};
  std::vector<std::string> notices = state_->decision.notices;
  if (!state_->jail || state_->jail->strength() != SandboxLevel::kFallback) return notices;
  std::vector<std::string> missing{"runs share the host's network, /tmp and pids"};
  const std::vector<std::string> gaps = state_->jail->gaps();
  missing.insert(missing.end(), gaps.begin(), gaps.end());
  notices.push_back(format(
      "the full sandbox is not available ({}), so the fallback without namespaces is used: {}. "
      "`retake doctor` says how to get the rest",
      state_->why_no_namespaces, join(missing, "; ")));
  return notices;
}

void RunSandbox::watch_resources(Clock& real_clock, std::function<void(std::string)> on_limit) {
  state_->limiter->watch(real_clock, std::move(on_limit));
}

std::optional<std::string> RunSandbox::limit_passed(std::optional<int> signal) {
  return state_->limiter->last_look(signal, state_->reaper->usage().peak_memory_kb);
}

std::optional<Problem> RunSandbox::undo_tampering() {
  return restore_baseline(std::exchange(state_->baseline, std::nullopt));
}

void RunSandbox::log(std::string_view event, const std::map<std::string, std::string>& details) {
  if (state_->log.empty()) return;
  Json members = Json::object();
  if (event == "start") {
    members.set("sandbox", sandbox::name_of(state_->jail->strength()));
    members.set("keeper_pid", state_->reaper->pid());
  }
  for (const auto& [key, value] : details) members.set(key, value);
  // The run has started by now, and is better ended in order than dropped.
  (void)state_->log.write(event, members);
}

void RunSandbox::describe(Evidence& evidence) const {
  if (!state_->jail) return;
  state_->limiter->describe(evidence);
  describe_machine(state_->scenario.machine, state_->is_full(), state_->traced, evidence);
  if (is_container_worker()) {
    Evidence inside;
    state_->jail->describe(inside);
    evidence.enforcement.merge(inside.enforcement);
    return;
  }
  state_->jail->describe(evidence);
  if (state_->jail->strength() == SandboxLevel::kFallback) {
    evidence.limitations.push_back(
        format("The full sandbox was not available: {}.", state_->why_no_namespaces));
  }
}

}  // namespace retake::capture
