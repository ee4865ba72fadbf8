#pragma once

#include "schemas/common.h"
#include "schemas/document/shape.h"
#include "schemas/scenario/rules.h"

// The keys of a scenario that a capture or a policy has too.

namespace retake {
namespace shape::normalizing {

inline constexpr Field kPatternFields[] = {
    {"pattern", text(pattern_rule, 1, 500), "An RE2 expression."},
    {"literal", text(nullptr, 1, 500), "Plain text, in place of `pattern`."},
    {"replacement", text(nullptr, 0, 100), "After a `pattern`, `\\1` is its first group.", "",
     true},
};
inline constexpr Shape kPattern = object(kPatternFields).with_one_of("pattern literal");
inline constexpr Shape kPreset = choice("timestamp duration uuid hex_address");
inline constexpr Shape kHeaderName = text(http_token_rule);
inline constexpr Shape kUnordered = choice("lines protocol process shim");

inline constexpr Field kFields[] = {
    {"paths", kFlag, "Replaces the run's own paths.", "true"},
    {"pids", kFlag, "Replaces its process ids.", "true"},
    {"ports", kFlag, "Replaces its ports.", "true"},
    {"time_bucket_ms", integer(1, 60'000), "Times in the evidence are rounded down to it.", "10"},
    {"patterns", list(kPattern, 32), "Replacements of your own, applied in order."},
    {"presets", one_or_list(kPreset), "Ready-made replacements."},
    {"tokens", kFlag, "Removes common shapes of tokens and keys.", "true"},
    {"headers", one_or_list(kHeaderName), "More request headers to leave out."},
    {"unordered", one_or_list(kUnordered),
     "What may come in any order: the lines of output, or a dimension's records."},
};

}  // namespace shape::normalizing

Normalization normalization_from(const Json& checked);
TerminalSize terminal_size_from(const Json& checked);
Rectangle rectangle_from(const Json& checked);
Resources resources_from(const Json& checked);

}  // namespace retake
