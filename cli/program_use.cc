#include "cli/program_use.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "base/text.h"
#include "schemas/document/checker.h"
#include "schemas/slips.h"

namespace retake::cli {

std::set<std::string> program_names_of(const Scenario& scenario) {
  std::set<std::string> names = command_names_of(scenario);
  for (const auto& [name, path] : scenario.programs) names.insert(name);
  return names;
}

std::set<std::string> unused_programs(const capture::RunOptions& options,
                                      const std::set<std::string>& used) {
  std::set<std::string> names;
  for (const auto& [name, path] : options.programs) {
    if (!used.contains(name)) names.insert(name);
  }
  return names;
}

Result<> refuse_misspelt_programs(const capture::RunOptions& options,
                                  const std::set<std::string>& used) {
  for (const std::string& name : unused_programs(options, used)) {
    for (const std::string& meant : used) {
      if (!is_misspelling(name, meant) || options.programs.contains(meant)) continue;
      return fail(to_error({unused_program_problem(name, used)}));
    }
  }
  return {};
}

Problem unused_program_problem(const std::string& name, const std::set<std::string>& used) {
  return {Status::kBadInput, format("--program {}: no selected scenario uses that name{}", name,
                                    suggestion(name, {used.begin(), used.end()}))};
}

ProgramWatch::ProgramWatch(const std::set<std::string>& names, capture::RunOptions& options) {
  if (names.empty()) return;
  events_.reset(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  for (const std::string& name : names) {
    watches_[name] = inotify_add_watch(events_.get(), options.programs.at(name).c_str(), IN_ACCESS);
  }
  // A policy reads each program, which is no run of it.
  options.before_start = [this] { take_names_run(); };
}

std::set<std::string> ProgramWatch::take_names_run() {
  std::set<int> seen{-1};
  // Events of a watched file carry no name, so all have one size.
  for (inotify_event event{}; events_ && read(events_.get(), &event, sizeof event) > 0;) {
    seen.insert(event.wd);
  }
  std::set<std::string> names;
  for (const auto& [name, watch] : watches_) {
    if (seen.contains(watch)) names.insert(name);
  }
  return names;
}

}  // namespace retake::cli
