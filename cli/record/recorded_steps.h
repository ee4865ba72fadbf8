#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "schemas/scenario.h"

namespace retake::cli {

/// What a person did, on its way to becoming a scenario's steps.
struct RecordedSteps {
  struct Secret {
    std::string variable;
    std::string value;
  };

  /// As they were taken, with text as it was typed.
  std::vector<Step> steps;
  std::vector<Secret> secrets;

  /// Gives the value a variable, unless it has one.
  void add_secret(const std::string& value);
  /// Text for a scenario, with a reference in place of each secret in it.
  std::string written(std::string_view text) const;
  /// `steps` as a person would write them: text joined, keys in lists.
  Json written_steps() const;
};

}  // namespace retake::cli
