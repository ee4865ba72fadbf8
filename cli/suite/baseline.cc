#include "cli/suite/baseline.h"

#include <sys/stat.h>

#include "base/os/files.h"
#include "pty/playback.h"
#include "schemas/capture_file.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {

std::string baseline_name(const Scenario& scenario) {
  return baseline_path_of(scenario.origin.path, scenario.origin.case_name);
}

Result<std::optional<std::string>> read_baseline_text(const Scenario& scenario) {
  if (!scenario.expect.baseline) return std::nullopt;
  const std::string name = baseline_name(scenario);
  struct stat info {};
  const bool found = stat(name.c_str(), &info) == 0;
  if (!found && errno == ENOENT) return std::nullopt;
  if (found && !S_ISREG(info.st_mode)) {
    return fail(Error{format("{} is not a regular file", name), Status::kBadInput, EINVAL});
  }
  return read_text_file(name);
}

Result<Capture> parse_baseline(const Scenario& scenario, const std::string& text) {
  RETAKE_ASSIGN(Capture capture, parse_capture(text, baseline_name(scenario)));
  pty::draw_missing_terminal(capture);
  return capture;
}

Result<std::optional<Baseline>> read_baseline(const Scenario& scenario) {
  RETAKE_ASSIGN(auto text, read_baseline_text(scenario));
  if (!text) return std::nullopt;
  RETAKE_ASSIGN(Capture capture, parse_baseline(scenario, *text));
  return Baseline{std::move(*text), std::move(capture)};
}

}  // namespace retake::cli
