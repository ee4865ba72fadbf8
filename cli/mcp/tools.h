#pragma once

#include <string_view>

#include "base/json.h"
#include "schemas/document/shape.h"
#include "schemas/problem.h"

namespace retake::cli::mcp {

struct Tool {
  enum class Kind { kRun, kTest, kCompare, kAudit, kLiveStart, kLiveStep, kLiveStats, kLiveEnd };
  Kind kind;
  const char* name;
  const char* description;
  Shape arguments;

  bool starts_something() const { return field_named(arguments, "approved") != nullptr; }
  /// It goes to the worker of a live run, which the argument `run` names.
  bool continues_a_run() const { return field_named(arguments, "run") != nullptr; }
};

/// Null for an unknown name.
const Tool* find_tool(std::string_view name);
/// The `tools` of a `tools/list` result.
Json describe_tools();
/// The arguments in one spelling. A call that needs approval and lacks it is refused.
Checked<Json> check_arguments(const Tool& tool, Json arguments);

}  // namespace retake::cli::mcp
