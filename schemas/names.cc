#include "schemas/names.h"

#include "base/text.h"

namespace retake {
namespace {

constexpr std::string_view kDimensionNames[] = {"terminal", "exit", "filesystem", "protocol",
                                                "process",  "shim", "access"};
constexpr std::string_view kExitReasonNames[] = {
    "exited", "stopped", "timeout", "idle_timeout", "step_failed", "resource_limit", "cancelled"};
constexpr std::string_view kSandboxModeNames[] = {"off", "preferred", "required"};

template <typename Enum, size_t N>
std::optional<Enum> value_named(const std::string_view (&names)[N], std::string_view name) {
  for (size_t i = 0; i < N; ++i) {
    if (equals_ignoring_case(names[i], name)) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(Dimension dimension) {
  return kDimensionNames[static_cast<int>(dimension)];
}
std::string_view name_of(ExitReason reason) { return kExitReasonNames[static_cast<int>(reason)]; }
std::string_view name_of(SandboxMode mode) { return kSandboxModeNames[static_cast<int>(mode)]; }

std::string limit_in_words(std::string_view limit) {
  if (limit == kLimitOfTerminal) return "a fixed limit of retake's terminal";
  return limit == "unknown" ? "a limit" : format("limits.{}", limit);
}

std::optional<Dimension> dimension_named(std::string_view name) {
  return value_named<Dimension>(kDimensionNames, name);
}

std::optional<ExitReason> exit_reason_named(std::string_view name) {
  return value_named<ExitReason>(kExitReasonNames, name);
}

std::optional<SandboxMode> sandbox_mode_named(std::string_view name) {
  return value_named<SandboxMode>(kSandboxModeNames, name);
}

Ignored ignored_named(const std::vector<std::string>& names) {
  Ignored ignored;
  for (const std::string& name : names) {
    if (const auto dimension = dimension_named(name)) ignored.dimensions.push_back(*dimension);
    if (equals_ignoring_case(name, "styles")) ignored.styles = true;
    if (equals_ignoring_case(name, "step_screens")) ignored.step_screens = true;
    if (equals_ignoring_case(name, "erased")) ignored.erased = true;
  }
  return ignored;
}

std::string to_string(const SourceLocation& place) {
  if (place.line == 0) return place.file;
  if (place.column == 0) return format("{}:{}", place.file, place.line);
  return format("{}:{}:{}", place.file, place.line, place.column);
}

}  // namespace retake
