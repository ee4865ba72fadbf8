#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "report/results.h"

namespace retake::cli {

/// What a worker answers.
struct TestAnswer {
  report::ScenarioResult result;  ///< Not run, where a signal cancelled it.
  std::string colored_diff;
  std::vector<std::string> host_notices;
  std::vector<std::string> programs_run;  ///< Of TestOptions::watched_programs.
};

std::string encode_answer(const TestAnswer& answer);
Result<TestAnswer> decode_answer(std::string_view text);

}  // namespace retake::cli
