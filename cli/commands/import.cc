#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/import/tape_scenario.h"
#include "cli/output.h"
#include "cli/record/stabilize.h"
#include "cli/suite/owners.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

Result<> check_import_path(const std::string& path, bool force) {
  RETAKE_TRY(check_output_path(path, Stored::kScenario));
  RETAKE_TRY(check_name_is_free(path, Stored::kScenario));
  RETAKE_TRY(BaselineOwners().check_unshared(path, ""));
  if (force || !path_exists(path)) return {};
  return fail(Status::kBadInput,
              "{} exists; choose another name with -o, or replace it with --force", path);
}

Result<Status> import_command(const Arguments& arguments) {
  const std::string& tape = arguments.operands[0];
  const std::string path = arguments.has("--output") ? arguments.value("--output")
                                                     : scenario_stem(tape) + ".retake.yaml";
  const bool prints = means_standard_output(path);
  if (!prints) RETAKE_TRY(check_import_path(path, arguments.has("--force")));
  RETAKE_ASSIGN(const auto commands, read_tape(tape));
  RETAKE_ASSIGN(const ImportedTape imported,
                scenario_of_tape(commands, absolute_path(prints ? "." : parent_path(path))));
  if (const auto valid = scenario_from_json(imported.document, absolute_path(".")); !valid) {
    return fail(Status::kBadInput, "{} gives no valid scenario: {}", tape,
                to_error(valid.error()).message);
  }
  RETAKE_TRY(write_output(path, scenario_file_text(path, imported.document), Stored::kScenario));
  for (const std::string& note : imported.notes) say(note);
  if (!prints)
    say(format("wrote {0}; make its baseline with `retake test -u {0}`", shell_quote(path)));
  return Status::kPassed;
}

Command describe_import() {
  return {.usage = "FILE.tape",
          .description =
              "Turns a VHS tape into a scenario with no sleeps, and names what it dropped. Nothing "
              "is run. Start it in the folder in which you would start VHS.",
          .least_operands = 1,
          .most_operands = 1,
          .flags = {{"--output", "FILE", "The scenario to write; by default NAME.retake.yaml", 'o'},
                    {"--force", "", "Replace an existing scenario"}},
          .run = import_command};
}

const CommandEntry kImportEntry("import", "Turn a VHS tape into a scenario", describe_import);

}  // namespace
}  // namespace retake::cli
