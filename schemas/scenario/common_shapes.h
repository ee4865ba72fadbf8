#pragma once

#include "schemas/document/shape.h"
#include "schemas/scenario/rules.h"

namespace retake::shape {

inline constexpr std::int64_t kMostEntries = 10'000;
inline constexpr std::int64_t kMostArguments = 256;
inline constexpr std::int64_t kHourMs = 3'600'000;
inline constexpr std::int64_t kTenYearsMs = kHourMs * 24 * 3653;

inline constexpr Shape kWord = text(word_rule);
inline constexpr Shape kPath = text(word_rule, 1);
inline constexpr Shape kRegex = text(regex_rule);
inline constexpr Shape kSignal = text(signal_rule);
inline constexpr Shape kBase64 = text(base64_rule);
inline constexpr Shape kExitCode = integer(0, 255);
inline constexpr Shape kTimeout = integer(1, kHourMs);
/// A time on the run's own clock, which may be virtual.
inline constexpr Shape kRunTime = integer(0, kTenYearsMs).named("milliseconds");
inline constexpr Shape kCommandText = text(command_rule);
inline constexpr Shape kCommandWords = list(kWord, kMostArguments + 1, 1);
inline constexpr Shape kCommand = either(kCommandText, kCommandWords).named("command");
inline constexpr Shape kEnvironment = map(kWord, own_variable_rule);

}  // namespace retake::shape
