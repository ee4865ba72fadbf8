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

/// A program that was named without a path is called by that name, as from a shell. But Python
/// looks that name up on the run's PATH to find its libraries, and would take those of another.
std::string argument_zero(const std::string& name, const std::string& executable) {
  if (contains(name, "/") || is_in_run_root(name)) return "";
  if (!is_python(executable)) return name;
  const auto folder_of = [](const std::string& path) {
    return real_path(parent_path(path)).value_or(path);
  };
  return folder_of(find_executable(name, kDefaultPath)) == folder_of(executable) ? name : "";
}

class Planner {
 public:
  Planner(const Scenario& scenario, const RunOptions& options, Plan plan,
          std::vector<Problem>& problems)
      : scenario_(scenario), options_(options), problems_(problems), plan_(std::move(plan)) {}

  Plan resolve() {
    find_missing_programs();
    if (!plan_.missing_programs.empty()) return std::move(plan_);
    resolve_variables();
    resolve_folders();
    resolve_programs();
    if (!options_.executable.empty() && scenario_.command.empty()) replace_only_program();
    for (size_t i = 0; i < scenario_.services.size(); ++i) add_service(i);
    for (const ShellLine& line : scenario_.setup) {
      add({.action = verb::RunSetupLine{line.run}, .input = line.input, .place = line.place});
    }
    add({verb::BeginCapture{}});
    if (!scenario_.command.empty() || scenario_.script) {
      add({.action = verb::StartTarget{},
           .input = scenario_.input,
           .place = scenario_.target_place});
    }
    for (const ShellLine& line : scenario_.shell) {
      add({.action = verb::RunShellLine{line.run}, .input = line.input, .place = line.place});
    }
    for (const Step& event : scenario_.events) add(event);
    for (size_t i = 0; scenario_.steps && i < scenario_.steps->size(); ++i)
      add((*scenario_.steps)[i]);
    for (const FileEntry& file : scenario_.files) {
      if (file.kind == FileEntry::Kind::kFrom) check_source("files", file.value, file.place);
    }
    return std::move(plan_);
  }

  Plan::PlannedStep plan(Step step) {
    if (step.input)
      check_source("stdin", step.input->from,
                   step.is<verb::StartTarget>() ? place_of("stdin") : step.place);
    std::optional<Plan::Command> command = command_of(step);
    return {std::move(step), std::move(command)};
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

  void find_missing_programs() {
    for (const std::string& name : scenario_.required_programs) {
      std::string path = name;
      for (const auto* programs : {&scenario_.programs, &options_.programs}) {
        if (const auto named = programs->find(name); named != programs->end())
          path = fill_host_folders(scenario_, named->second);
      }
      const std::string found = contains(path, "/") ? path : find_on_own_path(path);
      if (!is_in_run_root(found) && !is_runnable(found)) {
        plan_.missing_programs.push_back(name);
      } else if (find_executable(name, kDefaultPath).empty()) {
        plan_.programs[name] = found;  // Shell lines do not have retake's own PATH.
      }
    }
  }

  void add(Step step) {
    const Plan::PlannedStep& planned = plan_.steps.emplace_back(plan(std::move(step)));
    if (planned.command) plan_.commands.push_back(*planned.command);
  }

  void add_service(size_t index) {
    const Service& service = scenario_.services[index];
    add({.action = verb::StartService{index}, .place = service.place});
    const auto add_command = [&](const std::vector<std::string>& words) {
      if (!words.empty()) plan_.commands.push_back(command(Role::kService, words, service.place));
    };
    add_command(service.command);
    add_command(service.ready.command);
    if (service.health) add_command(service.health->command);
  }

  std::optional<Plan::Command> command_of(const Step& step) {
    const auto line = [&](Role role, bool is_own_shell, const std::string& text) {
      std::vector<std::string> words =
          is_own_shell ? scenario_.interpreter : std::vector<std::string>{"/bin/sh"};
      words.insert(words.end(), {"-c", text});
      return command(role, words, step.place);
    };
    if (const auto* setup = step.as<verb::RunSetupLine>())
      return line(Role::kSetup, false, setup->line);
    if (const auto* shell = step.as<verb::RunShellLine>())
      return line(Role::kShellLine, true, shell->line);
    // A script's interpreter need not be a shell.
    if (const auto* run = step.as<verb::Run>())
      return line(Role::kRunLine, !scenario_.script, run->line);
    if (step.is<verb::StartTarget>()) return target();
    const auto* start = step.as<verb::Start>();
    if (start == nullptr) return std::nullopt;
    Plan::Command started = command(Role::kStarted, start->command, step.place);
    started.environment = start->environment;
    return started;
  }

  Plan::Command target() {
    std::vector<std::string> words = scenario_.script ? scenario_.interpreter : scenario_.command;
    if (scenario_.script) {
      words.emplace_back(kScriptValue);
      words.insert(words.end(), scenario_.script_arguments.begin(),
                   scenario_.script_arguments.end());
      return command(Role::kScript, words, scenario_.target_place);
    }
    if (!options_.executable.empty()) words[0] = options_.executable;
    Plan::Command replaced = command(Role::kTarget, words, scenario_.target_place);
    replaced.called = argument_zero(scenario_.command[0], replaced.executable);
    return replaced;
  }

  /// A script or a list of lines has no one target, unless it names exactly one program.
  void replace_only_program() {
    if (scenario_.programs.size() == 1) {
      plan_.programs[scenario_.programs.begin()->first] = options_.executable;
    } else {
      refuse(scenario_.target_place,
             "--executable cannot tell which program of `script`, `shell` or `steps` to replace; "
             "use --program NAME=PATH");
    }
  }

  Plan::Command command(Role role, const std::vector<std::string>& words,
                        const SourceLocation& place) {
    const std::string name = fill_host_folders(scenario_, words[0]);
    const std::string executable = executable_for(name, place);
    return {
        role, executable, {words.begin() + 1, words.end()}, place, argument_zero(name, executable)};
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
  return Planner(scenario, options, {}, problems).resolve();
}

Plan::PlannedStep plan_step(const Scenario& scenario, const RunOptions& options, const Plan& plan,
                            const Step& step, std::vector<Problem>& problems) {
  return Planner(scenario, options,
                 {.programs = plan.programs, .working_directory = plan.working_directory}, problems)
      .plan(step);
}

bool is_python(std::string_view path) {
  std::string_view name = base_name(path);
  name = name.substr(0, name.find_first_of("0123456789"));
  return name == "python" || name == "pypy";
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
