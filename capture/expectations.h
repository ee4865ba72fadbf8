#pragma once

#include <vector>

#include "capture/observation.h"
#include "capture/plan/run_layout.h"
#include "normalize/normalizer.h"
#include "schemas/problem.h"

namespace retake::capture {

/// One text that a program showed. No match spans two.
struct OutputText {
  enum class Source { kStdout, kStderr, kTerminal };
  Source source = Source::kTerminal;
  std::string text;
  bool is_earlier = false;  ///< It is searched, but a message shows what the run ended with.
};

/// What an `expect` looks at.
struct CheckedOutput {
  Exit exit;
  std::vector<OutputText> normalized;
  std::vector<OutputText> raw;  ///< `regex` and `json` may also fit these.
  bool cut = false;
};

/// A Problem for each of the checks that does not hold. For `files`, the workspace and the reaper
/// must still exist.
std::vector<Problem> run_checks(const Checks& checks, const CheckedOutput& output,
                                const Limits& limits, const RunLayout& layout,
                                const normalize::Normalizer& normalizer);

/// The texts of the whole run, where one of the checks would look at them.
std::vector<OutputText> raw_texts_for(const Checks& checks, const Observation& observation);
/// The top-level `expect`, on all that the run's programs and lines showed.
std::vector<Problem> check_expectations(const Scenario& scenario, const Capture& capture,
                                        const std::vector<OutputText>& raw, const RunLayout& layout,
                                        const normalize::Normalizer& normalizer);

/// The title, and the last lines of the text under it.
std::string last_lines(std::string_view title, std::string_view text);

}  // namespace retake::capture
