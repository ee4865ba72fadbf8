#pragma once

#include <optional>
#include <string>

#include "compare/compare.h"
#include "schemas/text_test.h"

namespace retake::compare {

/// How a run stands to the output that its text test holds.
struct TextOutcome {
  bool skipped = false;  ///< cram's shell exited with 80.
  bool matches = true;
  /// The file with this run's output, in which all that still holds is as it was written.
  std::string updated;
  /// The index of a line whose command never ran, in which case `updated` is no whole account.
  std::optional<size_t> not_run;
};

TextOutcome judge_cram(const TextTest& test, const Capture& capture);
TextOutcome judge_page(const TextTest& test, const Capture& capture);

}  // namespace retake::compare
