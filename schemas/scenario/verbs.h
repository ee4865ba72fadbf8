#pragma once

#include <span>
#include <string_view>

#include "schemas/document/shape.h"
#include "schemas/steps.h"

namespace retake {

/// A row of the table of verbs. The reader, the JSON Schema, the manual, the policy, the recorder
/// and the MCP server all follow from it.
struct Verb {
  enum class Needs { kNothing, kProgram, kTerminal };
  Field field;
  Permit permit;
  Needs needs;
  /// Takes a value that was checked against the field's shape.
  Action (*read)(const Json& value);
};

std::span<const Verb> all_verbs();
/// Null where there is no such verb.
const Verb* verb_named(std::string_view key);
/// A step for the target. `value` is in the one spelling that a check leaves.
Step make_step(std::string_view key, Json value);

extern const Shape kStepShape;

}  // namespace retake
