#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schemas/capture.h"
#include "schemas/scenario.h"

namespace retake::cli {

/// A baseline that was stored with a secret in it, as it may be shown.
struct CleanedBaseline {
  std::string text;
  Capture capture;
  std::string warning;  ///< Says where the secret is, and not what.
};

/// Nothing where `baseline_text` holds no secret. A value also counts where `actual_text`, of the
/// same scenario, has a secret's placeholder in its place: the secret may have changed since.
std::optional<CleanedBaseline> clean_baseline(const Scenario& scenario,
                                              const std::vector<std::string>& passed_variables,
                                              const std::string& baseline_text,
                                              const std::string& actual_text);

}  // namespace retake::cli
