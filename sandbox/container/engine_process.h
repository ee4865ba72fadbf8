#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/clock.h"

namespace retake::sandbox {

struct EngineCall {
  std::vector<std::string> words;  ///< The first is a path.
  /// Standard input stays open after this until the call ends, or is cancelled.
  std::string input;
  Nanos patience = 0;
  std::function<void(std::string_view)> on_error_output;
};

struct EngineAnswer {
  std::optional<int> code;  ///< None where it was killed.
  std::string output;
  std::string error_output;  ///< Its end.
  /// SIGINT, SIGTERM or SIGHUP where one came meanwhile, which closes standard input.
  int cancelled_by = 0;
};

/// Runs an engine's client with retake's own environment, and waits for it.
Result<EngineAnswer> call_engine(const EngineCall& call);

}  // namespace retake::sandbox
