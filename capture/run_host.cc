#include "capture/run_host.h"

#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "base/encoding.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/plan/populate_root.h"
#include "normalize/variables.h"
#include "process/descendants.h"
#include "pty/width.h"
#include "schemas/scenario/step_text.h"

namespace retake::capture {

RunHost::RunHost(const Scenario& its_scenario, const RunOptions& its_options, Plan its_plan)
    : scenario(its_scenario),
      options(its_options),
      plan(std::move(its_plan)),
      run_id_("run-" + to_hex(random_bytes(16))) {}

RunHost::~RunHost() = default;

Result<> RunHost::build() {
  RETAKE_ASSIGN(network, Network::load(scenario, options));
  RETAKE_ASSIGN(run_sandbox, RunSandbox::decide(scenario, options, plan, false));
  RETAKE_ASSIGN(loop, Loop::create());
  RETAKE_ASSIGN(real_clock, RealClock::create(*loop));
  const auto cancel = [this](int number) {
    cancelled_by = number;
    if (run_loop) run_loop->interrupt({ExitReason::kCancelled});
  };
  RETAKE_ASSIGN(cancellation, SignalWatch::create(*loop, {SIGINT, SIGTERM, SIGHUP}, cancel));
  RETAKE_ASSIGN(tracing, Tracing::create(scenario, options, *loop, *real_clock));
  RETAKE_ASSIGN(workspace, fsdiff::RunRoot::create());
  RETAKE_TRY(start_reaper());
  RETAKE_TRY(fill_layout());
  return open_run_loop();
}

Result<> RunHost::start_reaper() {
  RunSandbox::Needs needs;
  network->add_needs(needs);
  if (tracing) tracing->add_needs(needs);
  RETAKE_ASSIGN(reaper, run_sandbox->start_reaper(*loop, workspace->paths(), needs));
  reaper->approve = [this](const process::SpawnPlan& spawn) {
    return run_sandbox->approve(layout.host_path(spawn.executable),
                                {spawn.arguments.begin() + 1, spawn.arguments.end()});
  };
  if (!run_sandbox->has_namespaces() && scenario.normalization.pids) process::skip_small_pids();
  return {};
}

Result<> RunHost::fill_layout() {
  const fsdiff::RunPaths& host = workspace->paths();
  const fsdiff::RunPaths seen =
      run_sandbox->has_namespaces() ? fsdiff::RunPaths{std::string(fsdiff::kSandboxRoot)} : host;
  layout = bare_layout(scenario, plan, host, seen, run_id_);
  layout.working_directory_view = run_sandbox->working_directory_view();
  layout.reach = run_sandbox->reach(seen.root, layout.working_directory);
  Clock* virtual_clock = tracing ? tracing->virtual_clock() : nullptr;
  RETAKE_TRY(network->open(*loop, virtual_clock != nullptr ? *virtual_clock : *real_clock, *reaper,
                           *run_sandbox, layout));
  fill_scenario_environment(scenario, plan, layout);
  for (const Plan::PlannedStep& planned : plan.steps) {
    if (planned.step.sensitive)
      observation.sensitive.push_back(layout.variables.expand(sensitive_text(planned.step)));
  }
  const std::string mounts =
      run_sandbox->has_namespaces() ? format("/proc/{}/root", reaper->pid()) : "";
  files_.emplace(scenario, options, plan, layout,
                 FileObserver::Sandbox{mounts, run_sandbox->hidden_paths()});
  return populate_root(scenario, layout);
}

Result<pty::Pty> RunHost::open_terminal(TerminalSize size) {
  auto master = reaper->open_terminal();
  if (!master && master.error().error_number == ENOSPC) {
    return fail(Status::kInconclusive,
                "cannot open a terminal: the host has no PTY left (see kernel.pty.max)");
  }
  if (!master) return fail(master.error());
  RETAKE_ASSIGN(pty::Pty opened, pty::Pty::adopt(std::move(*master), size));
  terminal_paths_.push_back(opened.slave_path());
  return opened;
}

Result<> RunHost::open_run_loop() {
  if (scenario.stdio == Stdio::kTerminal && scenario.has_target()) {
    RETAKE_ASSIGN(terminal, open_terminal(scenario.terminal.size));
  }
  if (tracing) RETAKE_TRY(tracing->attach(*reaper, *run_sandbox, layout, files_->folders()));
  services = std::make_unique<Services>(scenario, *loop, *real_clock, *reaper, layout);
  run_loop =
      std::make_unique<RunLoop>(scenario, RunLoop::Parts{*loop, *real_clock, *reaper, *run_sandbox,
                                                         *network, *services, tracing.get()});
  run_sandbox->watch_resources(*real_clock, [this](std::string limit) {
    run_loop->interrupt({ExitReason::kResourceLimit, std::move(limit)});
  });
  // Its settings are checked here, so that `normalizer` cannot fail later.
  if (!scenario.normalization.patterns.empty())
    RETAKE_TRY(normalize::Normalizer::create(context()));
  network->set_normalizer([this]() -> const normalize::Normalizer& {
    if (!early_normalizer_) early_normalizer_ = normalizer();
    return *early_normalizer_;
  });
  return {};
}

void RunHost::hash_executable() {
  for (const Plan::Command& command : plan.commands) {
    if (!command.is_target()) continue;
    const std::string path = layout.host_path(command.executable);
    struct stat info {};
    if (::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode)) {
      executable_sha256 = sha256_of_file(path).value_or("");
    }
    return;
  }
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
  program.role = command.role;
  program.place = command.place;
  program.host_path = layout.host_path(command.executable);
  if (tracing && command.role != Role::kSetup) tracing->expect_target();
  return run_loop->spawn(std::move(program), std::move(spawn), std::move(io), log);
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
  normalize::RunValues context{scenario.normalization};
  context.secrets = options.more_secrets;
  for (const std::string& name : scenario.secret_aliases) {
    for (const auto* known :
         {&scenario.environment, &plan.inherited, &layout.variables.environment}) {
      if (const auto found = known->find(name); found != known->end()) {
        context.secrets[name] = found->second;
      }
    }
  }
  for (const std::string& text : observation.sensitive) {
    for (const std::string_view line : split(text, '\n')) {
      if (!trim(line).empty()) context.sensitive.emplace_back(trim(line));
    }
  }
  context.run_id = run_id_;
  context.stored = observation.stored;
  context.character_width = pty::character_width;
  context.scenario_text = to_json(scenario.document);
  context.as_version_1 = options.capture_version == 1;
  context.scenario_is_stored = !options.audit;
  normalize::add_secret_variables(plan.inherited, layout.variables.environment, context);
  if (!run_loop) return context;

  context.secrets.merge(network->secrets());
  for (const int port : network->ports()) context.ports.insert(port);
  add_placeholders(context);
  context.pids = run_loop->spawned_pids();
  context.pids_are_exact = run_sandbox->has_namespaces();
  // The reaper is made before small pids are skipped.
  if (!context.pids_are_exact && reaper->pid() >= process::kSmallestPid) {
    context.pids.insert(reaper->pid());
  }
  context.first_pid = run_loop->first_pid();
  if (reaper->childless()) {
    context.last_pid = reaper->last_inner_pid();
  } else if (context.pids_are_exact) {
    context.last_pid = context.first_pid + 5000;  // The namespace tells only the reaper.
  } else {
    context.last_pid = process::last_pid_given_out();
  }
  return context;
}

/// Where two of these are the same path, the later one names it.
void RunHost::add_placeholders(normalize::RunValues& context) const {
  const auto name = [&](const std::string& path, std::string placeholder) {
    if (!is_system_folder(path)) context.paths[path] = std::move(placeholder);
  };
  const auto name_file = [&](const std::string& path, const std::string& placeholder) {
    name(real_path(path).value_or(path), placeholder);
    name(path, placeholder);
  };
  name_file(scenario.origin.project_folder, "<project-dir>");
  name_file(scenario.origin.folder, "<scenario-dir>");
  for (const fsdiff::RunPaths* paths : {&layout.host, &layout.seen}) {
    name(paths->root, "<temporary-root>");
    name(paths->scenario_link(), "<scenario-dir>");
    const bool same = scenario.origin.project_folder == scenario.origin.folder;
    name(paths->project_link(), same ? "<scenario-dir>" : "<project-dir>");
  }
  for (size_t i = 0; i < plan.roots.size(); ++i) {
    if (!is_in_run_root(plan.roots[i])) name(plan.roots[i], format("<filesystem-root-{}>", i));
  }
  name(layout.working_directory, "<working-directory>");
  for (const auto& [program, path] : plan.programs) {
    if (!is_in_run_root(path)) name_file(path, "<temporary-root>/bin/" + program);
  }
  for (const Plan::Command& command : plan.commands) {
    if (command.role != Plan::Command::Role::kTarget) continue;
    const std::string path = layout.seen_path(command.executable);
    if (!is_within(path, layout.seen.root)) name_file(path, "<executable>");
  }
  for (const std::string& path : terminal_paths_) name(path, "<terminal>");
}

}  // namespace retake::capture
