#pragma once

#include <map>
#include <string>
#include <vector>

#include "capture/run_options.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

namespace retake::capture {

/// What a scenario will start and touch on the host, resolved before any side effect. The policy
/// judges these paths, and the run uses no others. `{{scenario_dir}}` and `{{project_dir}}` are
/// filled in; a path that starts with another `{{...}}` value, or `~`, lies in the run's own root.
struct Plan {
  struct Command {
    enum class Role { kTarget, kScript, kShellLine, kSetup, kService, kStarted, kRunLine };
    Role role = Role::kTarget;
    std::string executable;  ///< Absolute, or in the run's own root. Links are not resolved.
    std::vector<std::string> arguments;  ///< Without argument 0; for a line, "-c" and its text.
    SourceLocation place;
    std::string called;  ///< Argument 0, where that is not the executable.
    std::map<std::string, std::string> environment;  ///< Beyond the scenario's.

    bool is_target() const { return role != Role::kSetup && role != Role::kService; }
  };

  struct PlannedStep {
    Step step;
    std::optional<Command> command;  ///< What it starts.
  };

  /// The services, `setup`, the target in any of its forms, and `events` or `steps`, in their
  /// order.
  std::vector<PlannedStep> steps;
  std::vector<Command> commands;              ///< Those of the steps, and the services' checks.
  std::vector<std::string> missing_programs;  ///< Of `requires`. With any, nothing else is planned.
  std::map<std::string, std::string> programs;   ///< Name to absolute path.
  std::string working_directory;                 ///< Real path; empty for a fresh workspace.
  std::vector<std::string> roots;                ///< `filesystem_roots`, in order.
  std::map<std::string, std::string> inherited;  ///< `inherit_environment` and --pass-env.
};

/// Stands for the stored `script` among a command's arguments.
inline constexpr std::string_view kScriptValue = "{{script_file}}";

/// Finds every problem at once.
Plan make_plan(const Scenario& scenario, const RunOptions& options, std::vector<Problem>& problems);

/// For a step that comes while the run goes on.
Plan::PlannedStep plan_step(const Scenario& scenario, const RunOptions& options, const Plan& plan,
                            const Step& step, std::vector<Problem>& problems);

/// Empty where retake's own PATH has no such program.
std::string find_on_own_path(std::string_view name);
/// Whether the file has the name of a Python interpreter, such as `python3.12`.
bool is_python(std::string_view path);
/// Fills in `{{scenario_dir}}` and `{{project_dir}}` with the real folders.
std::string fill_host_folders(const Scenario& scenario, std::string_view text);
/// The same, and also a real working directory and the variables that the scenario gives or
/// inherits.
std::string fill_host_values(const Scenario& scenario, const Plan& plan, std::string_view text);
/// Whether a path that went through fill_host_folders lies in the run's own root.
bool is_in_run_root(std::string_view path);

}  // namespace retake::capture
