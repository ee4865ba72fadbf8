#pragma once

#include <map>
#include <set>
#include <string>

#include "base/os/fd.h"
#include "capture/run_options.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

// A misspelt name in --program would leave the old program under test, so each name must be one
// that a scenario uses, or that something runs.

namespace retake::cli {

/// The entries of its `programs`, and the commands that it spells out.
std::set<std::string> program_names_of(const Scenario& scenario);

/// The names of --program that are not among `used`.
std::set<std::string> unused_programs(const capture::RunOptions& options,
                                      const std::set<std::string>& used);
/// Refuses such a name where it looks like a misspelling of a used one, which --program leaves
/// alone.
Result<> refuse_misspelt_programs(const capture::RunOptions& options,
                                  const std::set<std::string>& used);
Problem unused_program_problem(const std::string& name, const std::set<std::string>& used);

/// Sees, without a tracer, whether the files of some programs are executed during a run. Any other
/// read of such a file in that time counts too.
class ProgramWatch {
 public:
  /// It hooks into `options`, and must outlive the run that gets them.
  ProgramWatch(const std::set<std::string>& names, capture::RunOptions& options);
  ProgramWatch(const ProgramWatch&) = delete;
  ProgramWatch& operator=(const ProgramWatch&) = delete;

  /// Since the run was set up. A name that could not be watched is among them.
  std::set<std::string> take_names_run();

 private:
  Fd events_;
  std::map<std::string, int> watches_;
};

}  // namespace retake::cli
