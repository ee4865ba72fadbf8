#include "capture/isolation/sandbox_paths.h"

#include <algorithm>
#include <cstdlib>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::capture {
namespace {

using sandbox::follow_path;
using sandbox::is_within_any;
using CommandRole = Plan::Command::Role;

/// What `sandbox.read` leaves visible, so that programs start at all.
constexpr std::string_view kSystemPaths =
    "/usr /bin /sbin /lib /lib32 /lib64 /etc/ld.so.cache /etc/alternatives /etc/ssl/openssl.cnf "
    "/etc/ssl/certs /etc/resolv.conf /etc/nsswitch.conf /etc/hosts /etc/services /etc/gai.conf";

/// The run has its own of each of these folders, so what it needs of the host's must be shown.
bool is_in_private_folder(std::string_view path) {
  return is_within(path, "/tmp") || is_within(path, "/dev/shm") || is_within(path, "/run");
}

/// The path on the host that a path of the scenario names, or "" for one in the run's own root.
std::string path_on_host(const RunDescription& run, std::string_view written) {
  const std::string text = fill_host_values(run.scenario, run.plan, written);
  if (text.empty() || is_in_run_root(text)) return "";
  return join_path(run.scenario.origin.folder, text);
}

/// Under `sandbox`, `~` is the user's own home: the run's is always there, and writable.
std::vector<std::string> sandbox_paths(const RunDescription& run,
                                       const std::vector<std::string>& written) {
  std::vector<std::string> paths;
  for (const std::string& text : written) {
    if (text == "~" || text.starts_with("~/")) {
      if (const char* home = std::getenv("HOME")) paths.push_back(home + text.substr(1));
    } else if (std::string path = path_on_host(run, text); !path.empty()) {
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

std::vector<std::string> writable_paths(const RunDescription& run) {
  std::vector<std::string> paths = sandbox_paths(run, run.scenario.sandbox.write);
  paths.insert(paths.end(), run.options.allow_write.begin(), run.options.allow_write.end());
  return paths;
}

std::vector<std::string> readable_paths(const RunDescription& run) {
  return sandbox_paths(run, run.scenario.sandbox.read.value_or(std::vector<std::string>{}));
}

void add_files_read(const RunDescription& run, sandbox::PolicyRequest& request) {
  const auto add = [&](const std::string& written, bool copied) {
    const std::string path = path_on_host(run, written);
    if (path.empty()) return;
    const std::string real = follow_path(path).real;
    request.read.insert(real);
    if (copied) request.copied.insert(real);
  };
  const Scenario& scenario = run.scenario;
  for (const FileEntry& entry : scenario.files) {
    if (entry.kind == FileEntry::Kind::kFrom) add(entry.value, true);
  }
  for (const Plan::PlannedStep& planned : run.plan.steps) {
    if (planned.step.input) add(planned.step.input->from, false);
  }
  for (const HttpRoute& route : scenario.replay.http) add(route.body_file, false);
  add(scenario.replay.cassette, false);
  add(scenario.replay.descriptor_set, false);
}

/// The scenario of an audit may come from the audited folder.
Result<> check_audit_is_tight(const RunDescription& run, const sandbox::PolicyRequest& request) {
  const SandboxSettings& settings = run.scenario.sandbox;
  const auto outside = [&](const std::string& root) {
    return request.working_directory.empty() || !is_within(root, request.working_directory);
  };
  const char* key = nullptr;
  if (!settings.write.empty()) key = "sandbox.write";
  if (std::any_of(request.roots.begin(), request.roots.end(), outside)) key = "filesystem_roots";
  if (settings.seccomp == SandboxSettings::Seccomp::kPermissive) key = "sandbox.seccomp";
  for (const std::string& credential : sandbox::credential_paths()) {
    const bool is_read = sandbox::holds_any(credential, request.read);
    if (is_read || is_within_any(credential, request.copied)) key = "a path to a credential";
  }
  if (key == nullptr) return {};
  return fail(Status::kRefused,
              "an audited scenario cannot loosen the sandbox with {}; only --allow-write can", key);
}

/// Adds the links on the way to `path`, and returns where it leads, or "" where that is nothing.
std::string trace_into(const std::string& path, sandbox::FileRules& view) {
  sandbox::ResolvedPath trail = follow_path(path);
  if (!trail.exists) return "";
  for (auto& link : trail.links) {
    if (!is_within_any(link.first, view.hidden)) view.links.insert(link);
  }
  return std::move(trail.real);
}

void add_hidden(const RunDescription& run, const sandbox::PolicyRequest& request,
                sandbox::FileRules& view) {
  // A credential is shown to a scenario that names it.
  std::set<std::string> named = sandbox::resolve_roots(readable_paths(run));
  named.insert(request.written.begin(), request.written.end());
  named.insert(view.throwaway.stand_ins.begin(), view.throwaway.stand_ins.end());
  for (const std::string& path : sandbox::credential_paths()) {
    if (!named.contains(path)) view.hidden.insert(path);
  }
  std::vector<std::string> more = sandbox_paths(run, run.scenario.sandbox.hide);
  for (const Policy* policy : run.options.policies) {
    more.insert(more.end(), policy->blocked_roots.begin(), policy->blocked_roots.end());
    view.hidden.merge(sandbox::blocked_program_files(*policy));
  }
  for (const std::string& path : more) {
    if (auto real = real_path(path)) view.hidden.insert(std::move(*real));
  }
}

void add_writable(const RunDescription& run, sandbox::FileRules& view) {
  std::vector<std::string> folders = run.plan.roots;
  folders.push_back(run.plan.working_directory);
  for (const std::string& folder : folders) {
    if (folder.empty() || is_in_run_root(folder)) continue;
    const std::string real = trace_into(folder, view);
    if (!real.empty() && !run.options.audit) view.writable.insert(real);
  }
  for (const std::string& path : writable_paths(run)) {
    const std::string real = trace_into(path, view);
    if (real.empty()) continue;
    view.writable.insert(real);
    view.shared.insert(real);
  }
}

void add_guarded(const RunDescription& run, sandbox::FileRules& view) {
  const Scenario::Origin& origin = run.scenario.origin;
  std::vector<std::string> files = policy_paths("");
  files.insert(files.end(),
               {origin.path, origin.baseline_path, path_on_host(run, run.scenario.replay.cassette),
                join_path(origin.project_folder, "retake.yaml")});
  for (const Policy* policy : run.options.policies) {
    files.insert(files.end(), {policy->path, policy->audit_log});
  }
  for (const std::string& file : files) {
    const auto real = file.empty() ? Result<std::string>("/") : real_path(file);
    if (real && !is_folder(*real) && !is_within(*real, "/dev") && !is_within(*real, "/proc")) {
      view.guarded.insert(*real);
    }
  }
}

/// The private /tmp cannot show the whole of the host's, so it shows the entries that `text` names
/// after `prefix`.
void show_named_entries(std::string_view text, std::string_view prefix, sandbox::FileRules& view) {
  for (size_t at = text.find(prefix); at != std::string_view::npos; at = text.find(prefix, at)) {
    at += prefix.size();
    const std::string_view name = text.substr(at, text.find_first_of("/\\\"' ;:|&)<>", at) - at);
    if (!name.empty()) show_in_view(join_path("/tmp", name), view);
  }
}

/// With its folder, where its libraries and data may be, or with the whole prefix above a `bin`. A
/// program in a hidden folder still starts.
void show_program(const std::string& path, sandbox::FileRules& view) {
  const std::string real = trace_into(path, view);
  if (real.empty()) return;
  view.readable.insert(real);
  if (view.narrowed) return;
  for (const std::string& place : {path, real}) {
    if (!is_in_private_folder(place)) continue;
    const std::string folder = parent_path(place);
    show_in_view(folder, view);
    if (base_name(folder) == "bin") show_in_view(parent_path(folder), view);
  }
}

void show_programs(const RunDescription& run, sandbox::FileRules& view) {
  std::set<std::string> programs;
  for (const auto& [name, path] : run.plan.programs) programs.insert(path);
  for (const Plan::Command& command : run.plan.commands) {
    programs.insert(command.executable);
    const auto is_operand = [](const std::string& word) { return !word.starts_with('-'); };
    const auto first = std::find_if(command.arguments.begin(), command.arguments.end(), is_operand);
    const bool runs_file = first != command.arguments.end() && is_in_private_folder(*first) &&
                           !view.narrowed && sandbox::is_interpreter(command.executable);
    if (runs_file && !is_within_any(follow_path(*first).real, view.hidden)) programs.insert(*first);
  }
  for (const std::string& path : programs) {
    if (!path.starts_with('/')) continue;
    show_program(path, view);
    if (!is_in_private_folder(path) || !run.scenario.sandbox.image.empty()) continue;
    const std::vector<std::string> shebang = sandbox::shebang_of(path);
    if (!shebang.empty() && shebang[0].starts_with('/')) show_program(shebang[0], view);
  }
}

void show_scenario_needs(const RunDescription& run, sandbox::FileRules& view) {
  const Scenario::Origin& origin = run.scenario.origin;
  for (const auto& [folder, value] : {std::pair(origin.folder, "{{scenario_dir}}/"),
                                      std::pair(origin.project_folder, "{{project_dir}}/")}) {
    if (folder == "/tmp") show_named_entries(to_json(run.scenario.document), value, view);
    if (!folder.empty()) show_in_view(folder, view);
  }
  // NixOS keeps its programs there, and systemd-resolved the name servers.
  show_in_view("/run/current-system", view);
  if (run.scenario.host_network) show_in_view("/etc/resolv.conf", view);
  for (const auto* variables : {&run.scenario.environment, &run.plan.inherited}) {
    for (const auto& [name, value] : *variables) {
      if (!name.ends_with("PATH")) continue;
      for (const std::string_view entry : split(value, ':')) {
        if (is_in_private_folder(entry)) show_in_view(std::string(entry), view);
      }
    }
  }
}

void show_listed(const RunDescription& run, sandbox::FileRules& view) {
  for (const std::string& path : readable_paths(run)) {
    const std::string real = trace_into(path, view);
    if (real == "/tmp") {
      for (const std::string& name : list_folder(real).value_or(std::vector<std::string>{})) {
        show_in_view(join_path(real, name), view);
      }
    } else if (is_within(real, "/proc") || is_within(real, "/dev")) {
      show_in_view(path, view);
    } else if (!real.empty()) {
      view.readable.insert(real);
    }
  }
}

}  // namespace

sandbox::Command command_to_judge(const Scenario& scenario, const Plan::Command& command) {
  sandbox::Command judged{is_in_run_root(command.executable) ? "" : command.executable,
                          command.arguments};
  if (command.role == CommandRole::kScript) {
    judged.inline_key = "script";
    judged.source = scenario.script.value_or("");
  }
  if (command.role == CommandRole::kSetup) judged.inline_key = "setup";
  if (command.role == CommandRole::kShellLine) judged.inline_key = "shell";
  if (command.role == CommandRole::kRunLine) judged.inline_key = "run";
  return judged;
}

Result<sandbox::PolicyRequest> make_request(const RunDescription& run) {
  const Scenario& scenario = run.scenario;
  for (const std::string& path : scenario.sandbox.hide) {
    if (!sandbox_paths(run, {path}).empty()) continue;
    return fail(Status::kBadInput,
                "sandbox.hide: {} lies in the run's own root; hide takes paths of the host",
                printable(path));
  }
  sandbox::PolicyRequest request{.working_directory = run.plan.working_directory,
                                 .mode_flag = run.options.sandbox_mode,
                                 .host_network_flag = run.options.allow_host_network,
                                 .records_network = run.options.record_network,
                                 .audit = run.options.audit};
  for (const std::string& root : run.plan.roots) {
    if (!is_in_run_root(root)) request.roots.insert(follow_path(root).real);
  }
  request.written = sandbox::resolve_roots(writable_paths(run));
  request.read = sandbox::resolve_roots(readable_paths(run));
  add_files_read(run, request);
  if (run.options.policies.empty() && scenario.sandbox.image.empty() && !run.options.audit) {
    return request;
  }

  for (const Plan::Command& command : run.plan.commands) {
    request.commands.push_back(command_to_judge(scenario, command));
  }
  for (const auto& [name, path] : run.plan.programs) {
    if (!is_in_run_root(path)) request.commands.push_back({path});
  }
  std::vector variables{&scenario.environment, &run.plan.inherited};
  for (const Service& service : scenario.services) variables.push_back(&service.environment);
  for (const Plan::PlannedStep& planned : run.plan.steps) {
    if (planned.command) variables.push_back(&planned.command->environment);
  }
  for (const auto* some : variables) {
    for (const auto& [name, value] : *some) request.variables.insert(name);
  }
  request.variables.insert(scenario.inherit_environment.begin(),
                           scenario.inherit_environment.end());
  request.variables.insert(run.options.pass_environment.begin(),
                           run.options.pass_environment.end());
  if (run.options.audit) RETAKE_TRY(check_audit_is_tight(run, request));
  return request;
}

sandbox::FileRules make_view(const RunDescription& run, const sandbox::PolicyRequest& request) {
  sandbox::FileRules view;
  const std::vector<std::string> listed = readable_paths(run);
  view.narrowed = run.scenario.sandbox.read && !sandbox::resolve_roots(listed).contains("/");
  view.shares_scratch =
      !view.narrowed &&
      std::none_of(run.options.policies.begin(), run.options.policies.end(),
                   [](const Policy* policy) { return policy->allowed_write_paths.has_value(); });
  if (run.options.audit) view.throwaway.folders = {run.plan.working_directory};
  if (run.options.throwaway != nullptr) view.throwaway = *run.options.throwaway;
  add_hidden(run, request, view);
  add_writable(run, view);
  add_guarded(run, view);
  show_programs(run, view);
  show_listed(run, view);
  if (!view.narrowed) {
    show_scenario_needs(run, view);
  } else if (run.scenario.sandbox.image.empty()) {
    for (const std::string_view path : split(kSystemPaths, ' '))
      show_in_view(std::string(path), view);
  }
  return view;
}

void show_in_view(const std::string& path, sandbox::FileRules& view) {
  std::string real = trace_into(path, view);
  // These are the sandbox's own.
  const bool replaced = real == "/tmp" || real == "/dev/shm" || real == "/run" ||
                        is_within(real, "/proc") ||
                        (is_within(real, "/dev") && !is_within(real, "/dev/shm"));
  if (real.empty() || replaced || is_within_any(real, view.hidden)) return;
  view.readable.insert(std::move(real));
}

}  // namespace retake::capture
