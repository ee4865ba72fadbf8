#include "cli/suite/baseline.h"

#include "base/files.h"
#include "pty/playback.h"
#include "schemas/capture_file.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {

std::string baseline_name(const Scenario& scenario) {
  return baseline_path_of(scenario.origin.path, scenario.origin.case_name);
}

Result<std::optional<Baseline>> read_baseline(const Scenario& scenario) {
  if (!scenario.expect.baseline) return std::nullopt;
  const std::string name = baseline_name(scenario);
  auto text = read_text_file(name);
  if (!text && text.error().error_number == ENOENT) return std::nullopt;
  if (!text) return fail(text.error());
  RETAKE_ASSIGN(Capture capture, parse_capture(*text, name));
  pty::draw_missing_terminal(capture);
  return Baseline{std::move(*text), std::move(capture)};
}

}  // namespace retake::cli
