#include "capture/plan/plan.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/plan/run_layout.h"

namespace retake::capture {
namespace {

class Planner {
 public:
  Planner(const Scenario& scenario, const RunOptions& options, std::vector<Problem>& problems)
      : scenario_(scenario), options_(options), problems_(problems) {}

  Plan resolve() {
    resolve_variables();
    resolve_folders();
    resolve_programs();
    add_target();
    for (const ShellLine& line : scenario_.setup) add_line(Role::kSetup, line);
    for (const Service& service : scenario_.services) {
      add_command(Role::kService, service.command, service.place);
      add_command(Role::kService, service.ready.command, service.place);
      if (service.health) add_command(Role::kService, service.health->command, service.place);
    }
    for (const FileEntry& file : scenario_.files) {
      if (file.kind == FileEntry::Kind::kFrom) check_source("files", file.value, file.place);
    }
    if (scenario_.input) check_source("stdin", scenario_.input->from, place_of("stdin"));
    return std::move(plan_);
  }

 private:
  using Role = Plan::Command::Role;

  void refuse(SourceLocation place, std::string summary, Status status = Status::kBadInput) {
    problems_.push_back({status, std::move(summary), "", std::move(place)});
  }

  SourceLocation place_of(std::string_view key) const {
    for (const JsonMember& member : scenario_.document.members()) {
      if (member.key == key) return {scenario_.origin.path, member.line, member.column};
    }
    return {scenario_.origin.path};
  }

  std::string real_folder(std::string_view key, const std::string& path) {
    if (is_folder(path)) return real_path(path).value_or(path);
    refuse(place_of(key), format("{}: there is no folder {}", key, path));
    return path;
  }

  void resolve_working_directory() {
    const std::string path = fill_host_values(scenario_, plan_, scenario_.working_directory);
    if (path.empty() || clean_path(path) == "{{workspace}}") return;
    if (is_in_run_root(path)) {
      return refuse(place_of("working_directory"),
                    format("working_directory: {} is not a folder of the host; leave the key out "
                           "for a fresh workspace, and use `cd` in `script` or `shell`",
                           printable(scenario_.working_directory)));
    }
    plan_.working_directory =
        real_folder("working_directory", join_path(scenario_.origin.folder, path));
  }

  void resolve_folders() {
    resolve_working_directory();
    for (const std::string& written : scenario_.filesystem_roots) {
      std::string root = fill_host_values(scenario_, plan_, written);
      if (!is_in_run_root(root)) {
        const bool fresh = plan_.working_directory.empty();
        root = join_path(fresh ? "{{workspace}}" : plan_.working_directory, root);
      }
      // A root may be one that the target creates.
      plan_.roots.push_back(is_in_run_root(root) ? root
                                                 : real_path(root).value_or(clean_path(root)));
    }
  }

  void resolve_variables() {
    for (const auto* names : {&scenario_.inherit_environment, &options_.pass_environment}) {
      for (const std::string& name : *names) {
        if (const char* value = std::getenv(name.c_str())) plan_.inherited[name] = value;
      }
    }
    for (const std::string& name : scenario_.secret_aliases) {
      const auto inherited = plan_.inherited.find(name);
      if (!scenario_.environment.contains(name) &&
          (inherited == plan_.inherited.end() || inherited->second.empty())) {
        refuse(place_of("secret_aliases"),
               format("secret_aliases: {} has no value; set it in retake's environment", name));
      }
    }
  }

  void resolve_programs() {
    std::map<std::string, std::string> programs = scenario_.programs;
    for (const auto& [name, path] : options_.programs) programs[name] = path;
    for (const auto& [name, written] : programs) {
      const std::string path = fill_host_folders(scenario_, written);
      const bool bare = !contains(path, "/");
      const std::string found = bare ? find_on_own_path(path) : path;
      if (found.empty()) {
        refuse(place_of("programs"), format("programs.{}: {} is not on PATH", name, path));
      } else if (!is_in_run_root(found) && !is_runnable(found)) {
        refuse(place_of("programs"), format("programs.{}: {} {}", name, path,
                                            path_exists(path) ? "is not an executable file"
                                                              : "does not exist; build it"));
      }
      plan_.programs[name] = found;
    }
  }

  static bool is_runnable(const std::string& path) {
    return ::access(path.c_str(), X_OK) == 0 && !is_folder(path);
  }

  void add_target() {
    if (!scenario_.command.empty()) {
      std::vector<std::string> command = scenario_.command;
      if (!options_.executable.empty()) command[0] = options_.executable;
      add_command(Role::kTarget, command, scenario_.target_place);
      return;
    }
    if (!options_.executable.empty()) replace_only_program();
    for (const ShellLine& line : scenario_.shell) add_line(Role::kShellLine, line);
    if (scenario_.script) {
      std::vector<std::string> command = scenario_.interpreter;
      command.emplace_back(kScriptValue);
      command.insert(command.end(), scenario_.script_arguments.begin(),
                     scenario_.script_arguments.end());
      add_command(Role::kScript, command, scenario_.target_place);
    }
  }

  /// A script or a list of lines has no one target, unless it names exactly one program.
  void replace_only_program() {
    if (scenario_.programs.size() == 1) {
      plan_.programs[scenario_.programs.begin()->first] = options_.executable;
    } else {
      refuse(scenario_.target_place,
             "--executable cannot tell which program of `script` or `shell` to replace; "
             "use --program NAME=PATH");
    }
  }

  void add_line(Role role, const ShellLine& line) {
    const bool own = role == Role::kShellLine;
    std::vector<std::string> command = own ? scenario_.interpreter : Scenario().interpreter;
    command.insert(command.end(), {"-c", line.run});
    add_command(role, command, line.place);
    if (line.input) check_source("stdin", line.input->from, line.place);
  }

  void add_command(Role role, const std::vector<std::string>& words, const SourceLocation& place) {
    if (words.empty()) return;
    const std::string name = fill_host_folders(scenario_, words[0]);
    plan_.commands.push_back(
        {role, executable_for(name, place), {words.begin() + 1, words.end()}, place});
  }

  std::string executable_for(const std::string& name, const SourceLocation& place) {
    if (is_in_run_root(name)) return name;
    if (contains(name, "/")) {
      const bool fresh = plan_.working_directory.empty();
      return join_path(fresh ? "{{workspace}}" : plan_.working_directory, name);
    }
    if (const auto program = plan_.programs.find(name); program != plan_.programs.end()) {
      return program->second;
    }
    std::string found = find_on_own_path(name);
    if (found.empty()) {
      refuse(
          place,
          format("cannot run {}: it is not on PATH; install it, or name it under `programs`", name),
          Status::kInconclusive);
    }
    return found;
  }

  void check_source(std::string_view key, const std::string& written, const SourceLocation& place) {
    const std::string path = fill_host_folders(scenario_, written);
    if (path.empty() || is_in_run_root(path) || ::access(path.c_str(), R_OK) == 0) return;
    refuse(place, format("{}: {}", key, fail_errno("read", path).value().message));
  }

  const Scenario& scenario_;
  const RunOptions& options_;
  std::vector<Problem>& problems_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Scenario& scenario, const RunOptions& options,
               std::vector<Problem>& problems) {
  return Planner(scenario, options, problems).resolve();
}

std::string find_on_own_path(std::string_view name) {
  const char* folders = std::getenv("PATH");
  return find_executable(name, folders != nullptr ? folders : kDefaultPath);
}

std::string fill_host_folders(const Scenario& scenario, std::string_view text) {
  if (!contains(text, "{{")) return std::string(text);
  return Variables{host_variables(scenario).values}.expand_known(text);
}

std::string fill_host_values(const Scenario& scenario, const Plan& plan, std::string_view text) {
  if (!contains(text, "{{")) return std::string(text);
  std::string filled = host_variables(scenario, plan.inherited).expand_known(text);
  if (plan.working_directory.empty()) return filled;
  return Variables{{{"workspace", plan.working_directory}}}.expand_known(filled);
}

bool is_in_run_root(std::string_view path) {
  return path.starts_with("{{") || path == "~" || path.starts_with("~/");
}

}  // namespace retake::capture
