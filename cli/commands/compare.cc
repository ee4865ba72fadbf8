#include "compare/compare.h"

#include <unistd.h>

#include "cli/command.h"
#include "cli/output.h"
#include "pty/playback.h"
#include "report/diff_text.h"
#include "schemas/capture_file.h"
#include "schemas/names.h"

namespace retake::cli {
namespace {

std::string comparison_for_people(const compare::Comparison& comparison) {
  const std::string summary =
      comparison.status() == Status::kPassed ? "unchanged" : report::diff_summary(comparison);
  return report::diff_text(comparison, {.color = use_color(STDOUT_FILENO), .max_lines = 100'000}) +
         summary + '\n';
}

Result<Status> compare_command(const Arguments& arguments) {
  std::vector<Capture> captures;
  for (const auto& path : arguments.operands) {
    if (auto capture = read_capture(path)) {
      pty::draw_missing_terminal(captures.emplace_back(std::move(*capture)));
    } else {
      say(capture.error().message);
    }
  }
  if (captures.size() < 2) return Status::kBadInput;
  const auto comparison =
      compare::compare(captures[0], captures[1], ignored_named(arguments.values("--ignore")));
  RETAKE_TRY(print(arguments.has("--json") ? to_pretty_json(compare::to_json(comparison))
                                           : comparison_for_people(comparison)));
  return comparison.status();
}

Command describe_compare() {
  Flag ignore{
      .name = "--ignore", .value = "DIMENSION", .help = "Leave this out", .repeatable = true};
  for (const Dimension dimension : kDimensions) ignore.choices.emplace_back(name_of(dimension));
  ignore.choices.insert(ignore.choices.end(), {"styles", "step_screens", "erased"});
  return {.usage = "EXPECTED ACTUAL",
          .description =
              "Compares two captures or baselines, in retake's format or REA's version 2. The exit "
              "status is 0 where they behave alike, 1 where they differ, and 4 where a dimension "
              "is truncated or unknown.",
          .least_operands = 2,
          .most_operands = 2,
          .flags = {{.name = "--json", .help = "Print the comparison as JSON"}, ignore},
          .run = compare_command};
}

const CommandEntry kCompareEntry("compare", "Compare two captures or baselines", describe_compare);

}  // namespace
}  // namespace retake::cli
