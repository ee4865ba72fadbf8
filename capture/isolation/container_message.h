#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "capture/run.h"
#include "schemas/policy.h"

// What retake and its copy in a container say to each other, as one line of JSON each way.

namespace retake::capture {

struct ContainerJob {
  Scenario scenario;
  /// Without `policies` and the callbacks.
  RunOptions options;
  bool follows = false;
  std::vector<Policy> policies;
  /// Variables of retake's that the run inherits or that paths count from.
  std::map<std::string, std::string> environment;
};

std::string encode_order(ContainerJob order);
/// Sets the order's variables in this process, since a policy's `~` counts from HOME.
Result<ContainerJob> decode_order(std::string_view line);
std::string encode_run_result(const RunResult& result);
Result<RunResult> decode_run_result(std::string_view line);

}  // namespace retake::capture
