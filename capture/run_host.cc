#include "capture/run_host.h"

#include <algorithm>
#include <csignal>

#include "base/os/files.h"
#include "base/text.h"
#include "capture/kept_parts.h"
#include "capture/plan/populate_root.h"
#include "process/descendants.h"
#include "schemas/scenario/step_text.h"

namespace retake::capture {

RunHost::RunHost(const Scenario& its_scenario, const RunOptions& its_options, Plan its_plan)
    : scenario(its_scenario),
      options(its_options),
      plan(std::move(its_plan)),
      redactions_(scenario, options, plan, layout) {}

RunHost::~RunHost() = default;

Result<> RunHost::build() {
  RETAKE_ASSIGN(network_, Network::load(scenario, options));
  RETAKE_ASSIGN(sandbox_, RunSandbox::decide(scenario, options, plan, false));
  RETAKE_ASSIGN(loop_, Loop::create());
  RETAKE_ASSIGN(real_clock_, RealClock::create(*loop_));
  const auto cancel = [this](int number) {
    cancelled_by_ = number;
    if (run_loop_) run_loop_->interrupt({ExitReason::kCancelled});
  };
  RETAKE_ASSIGN(cancellation_, SignalWatch::create(*loop_, {SIGINT, SIGTERM, SIGHUP}, cancel));
  RETAKE_ASSIGN(tracing_, Tracing::create(scenario, options, *loop_, *real_clock_));
  if (options.kept_parts != nullptr) root_ = std::move(options.kept_parts->root);
  if (!root_) {
    RETAKE_ASSIGN(root_, fsdiff::RunRoot::create());
  }
  RETAKE_TRY(start_reaper());
  RETAKE_TRY(fill_layout());
  return open_run_loop();
}

Result<> RunHost::start_reaper() {
  RunSandbox::Needs needs;
  network_->add_needs(needs);
  if (tracing_) tracing_->add_needs(needs);
  RETAKE_ASSIGN(reaper_, sandbox_->start_reaper(*loop_, root_->paths(), needs));
  if (tracing_) {
    RETAKE_ASSIGN(why_untraced_, tracing_->check_host(*reaper_));
    if (!why_untraced_.empty()) {
      // The reaper's filter would fail every call that it stops for a tracer.
      tracing_.reset();
      reaper_.reset();
      return start_reaper();
    }
  }
  reaper_->approve = [this](const process::SpawnPlan& spawn) {
    return sandbox_->approve(layout.host_path(spawn.executable),
                             {spawn.arguments.begin() + 1, spawn.arguments.end()});
  };
  if (!sandbox_->has_namespaces() && scenario.normalization.pids) process::skip_small_pids();
  return {};
}

Result<> RunHost::fill_layout() {
  const fsdiff::RunPaths& host = root_->paths();
  const fsdiff::RunPaths seen =
      sandbox_->has_namespaces() ? fsdiff::RunPaths{std::string(fsdiff::kSandboxRoot)} : host;
  layout = bare_layout(scenario, plan, host, seen, redactions_.run_id());
  layout.working_directory_view = sandbox_->working_directory_view();
  layout.reach = sandbox_->reach(seen.root, layout.working_directory);
  Clock* virtual_clock = tracing_ ? tracing_->virtual_clock() : nullptr;
  RETAKE_TRY(network_->open(*loop_, virtual_clock != nullptr ? *virtual_clock : *real_clock_,
                            *reaper_, *sandbox_, layout));
  fill_scenario_environment(scenario, plan, layout);
  for (const Plan::PlannedStep& planned : plan.steps) {
    if (planned.step.sensitive)
      redactions_.add_sensitive(layout.variables.expand(sensitive_text(planned.step)));
  }
  const std::string mounts =
      sandbox_->has_namespaces() ? format("/proc/{}/root", reaper_->pid()) : "";
  files_.emplace(scenario, options, plan, layout,
                 FileObserver::Sandbox{mounts, sandbox_->hidden_paths(),
                                       tracing_ ? tracing_->names_in_tmp() : nullptr});
  return populate_root(scenario, layout);
}

Result<pty::Pty> RunHost::open_terminal(TerminalSize size) {
  auto master = reaper_->open_terminal();
  if (!master && master.error().error_number == ENOSPC) {
    return fail(Status::kInconclusive,
                "cannot open a terminal: the host has no PTY left (see kernel.pty.max)");
  }
  if (!master) return fail(master.error());
  RETAKE_ASSIGN(pty::Pty opened, pty::Pty::adopt(std::move(*master), size));
  redactions_.add_terminal(opened.slave_path());
  return opened;
}

Result<> RunHost::open_run_loop() {
  if (scenario.stdio == Stdio::kTerminal && scenario.has_target()) {
    RETAKE_ASSIGN(terminal_, open_terminal(scenario.terminal.size));
  }
  if (tracing_) {
    RETAKE_TRY(tracing_->attach(*reaper_, *sandbox_, layout, files_->folders()));
    tracing_->on_lookup([this](const std::string& name) { network_->note_lookup(name); });
  }
  services_ = std::make_unique<Services>(scenario, *loop_, *real_clock_, *reaper_, layout);
  run_loop_ =
      std::make_unique<RunLoop>(scenario, RunLoop::Parts{*loop_, *real_clock_, *reaper_, *sandbox_,
                                                         *network_, *services_, tracing_.get()});
  sandbox_->watch_resources(*real_clock_, [this](std::string limit) {
    run_loop_->interrupt({ExitReason::kResourceLimit, std::move(limit)});
  });
  // Its settings are checked here, so that `normalizer` cannot fail later.
  if (!scenario.normalization.patterns.empty())
    RETAKE_TRY(normalize::Normalizer::create(context()));
  network_->set_normalizer([this]() -> const normalize::Normalizer& {
    if (!early_normalizer_) early_normalizer_ = normalizer();
    return *early_normalizer_;
  });
  return {};
}

Result<Program*> RunHost::start(const Plan::Command& command, Program program, ProgramIo::Setup io,
                                OutputLog& log) {
  using Role = Plan::Command::Role;
  std::vector<std::string> words{command.executable};
  words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  if (command.role == Role::kScript) {
    std::replace(words.begin(), words.end(), std::string(kScriptValue), layout.seen.script());
  }
  RETAKE_ASSIGN(process::SpawnPlan spawn, layout.spawn_plan(words, command.environment));
  if (!command.called.empty()) spawn.arguments[0] = command.called;
  spawn.needs_own_leader = io.interactive && options.capture_version > 1;
  program.role = command.role;
  program.place = command.place;
  program.host_path = layout.host_path(command.executable);
  const bool has_no_input = io.terminal == nullptr && !io.interactive && io.control < 0;
  if (options.capture_version == 1 && has_no_input && !io.input) io.input = "";
  if (tracing_ && command.role != Role::kSetup) tracing_->expect_target();
  return run_loop_->spawn(std::move(program), std::move(spawn), std::move(io), log);
}

Result<> RunHost::remove_root() {
  const bool may_keep = options.kept_parts != nullptr && !options.keep &&
                        sandbox_->protects_root() && reaper_->childless();
  if (!may_keep || !root_->renew()) return root_->remove();
  options.kept_parts->root = std::move(root_);
  return {};
}

fsdiff::Snapshot RunHost::snapshot_files() {
  return files_->snapshot([this] { return fsdiff::filter_of(normalizer()); });
}

normalize::Normalizer RunHost::normalizer() const {
  normalize::RunValues whole = context();
  if (auto made = normalize::Normalizer::create(whole)) return std::move(*made);
  // Only an error about the bad pattern itself is normalized by this one.
  whole.settings = {};
  return normalize::Normalizer::create(std::move(whole)).value();
}

normalize::RunValues RunHost::context() const {
  normalize::RunValues context = redactions_.values();
  if (!run_loop_) return context;

  context.secrets.merge(network_->secrets());
  for (const int port : network_->ports()) context.ports.insert(port);
  redactions_.add_paths(context);
  context.pids = run_loop_->spawned_pids();
  context.pids_are_exact = sandbox_->has_namespaces();
  // The reaper is made before small pids are skipped.
  if (!context.pids_are_exact && reaper_->pid() >= process::kSmallestPid) {
    context.pids.insert(reaper_->pid());
  }
  context.first_pid = run_loop_->first_pid();
  if (reaper_->childless()) {
    context.last_pid = reaper_->last_inner_pid();
  } else if (context.pids_are_exact) {
    context.last_pid = context.first_pid + 5000;  // The namespace tells only the reaper.
  } else {
    context.last_pid = process::last_pid_given_out();
  }
  return context;
}

}  // namespace retake::capture
