#include "capture/run.h"

#include "cli/cassettes.h"
#include "cli/command.h"
#include "cli/one_scenario.h"
#include "cli/output.h"
#include "cli/program_use.h"
#include "cli/suite/folder_turn.h"
#include "cli/suite/host_folders.h"
#include "cli/suite/owners.h"
#include "cli/target_flags.h"
#include "schemas/capture_file.h"

namespace retake::cli {
namespace {

Result<> write_run_capture(const Capture& capture, const Arguments& arguments) {
  const std::string& path = arguments.value("--output");
  if (arguments.value("--format") != "rea-v2") {
    return write_output(path, write_capture(capture, true));
  }
  RETAKE_ASSIGN(const std::string text, write_rea_v2(capture));
  return write_output(path, text);
}

void tell_of_run(const capture::RunResult& result) {
  for (const auto& notice : result.host_notices) say("note: " + notice);
  for (const auto& note : result.notes) say("note: " + note);
  say_problems(result.unscripted);
  say_problems(result.problems);
  if (!result.kept_path.empty()) say("the run's files are kept in " + result.kept_path);
}

Result<Status> run_command(const Arguments& arguments) {
  RETAKE_ASSIGN(TargetOptions target, read_target_flags(arguments));
  RETAKE_ASSIGN(const Scenario scenario,
                load_one_scenario(arguments.operands[0], arguments.value("--case")));
  const std::string& output = arguments.value("--output");
  RETAKE_TRY(check_output_path(output));
  if (target.run.record_network || target.run.network.prune) {
    if (scenario.replay.cassette.empty()) return nothing_to_record();
    RETAKE_TRY(CassetteOwners().check_may_record(scenario));
  }
  // REA observes no more than version 1 did: of a working directory, only its declared roots.
  if (arguments.value("--format") == "rea-v2") target.run.capture_version = 1;
  target.run.keep = arguments.has("--keep");
  if (arguments.has("--follow")) target.run.follow = print_to_stderr;

  const std::set<std::string> used = program_names_of(scenario);
  std::set<std::string> unused;
  if (!arguments.has("--allow-unused-programs")) unused = unused_programs(target.run, used);
  const auto turn = FolderTurn::wait_for(real_folders_of(scenario, target.run.record_network));
  if (!turn) return fail(Status::kInconclusive, "interrupted");
  ProgramWatch watch(unused, target.run);
  capture::RunResult result = run_and_replay(scenario, target.run);
  for (const std::string& name : watch.take_names_run()) unused.erase(name);
  for (const std::string& name : unused) {
    if (result.cancelled_by == 0) result.problems.push_back(unused_program_problem(name, used));
  }
  auto written = result.capture ? write_run_capture(*result.capture, arguments) : Result<>();
  if (written && unused.empty()) written = store_cassette(result.cassette);
  tell_of_run(result);
  if (written) return result.status();
  say(written.error().message);
  return combine(result.status(), written.error().status);
}

Command describe_run() {
  Command command{
      .usage = "SCENARIO",
      .description =
          "Runs one scenario and writes its whole capture, evidence included. The capture is "
          "written whenever the target started, whatever the exit status. No baseline is read.",
      .least_operands = 1,
      .most_operands = 1,
      .flags = {{.name = "--output",
                 .value = "FILE",
                 .help = "Write the capture here, not to standard output",
                 .letter = 'o'},
                {.name = "--format",
                 .value = "FORMAT",
                 .help = "The capture's format",
                 .choices = {"capture", "rea-v2"}},
                {.name = "--case", .value = "NAME", .help = "Run this one of the file's cases"},
                {.name = "--follow",
                 .help = "Show the target's output on standard error as it comes"},
                {.name = "--keep", .help = "Keep the workspace, HOME and TMPDIR, and say where"}},
      .run = run_command};
  add_program_flags(command);
  add_recording_flags(command);
  add_target_flags(command);
  return command;
}

const CommandEntry kRunEntry("run", "Run one scenario and write its capture", describe_run);

}  // namespace
}  // namespace retake::cli
