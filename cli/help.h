#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace retake::cli {

inline constexpr std::string_view kTagline = "record and replay tests for terminal programs";

/// What each exit status means, from 0 up.
inline constexpr std::string_view kStatusMeanings[] = {
    "Passed. The target's own exit code is data, and never becomes retake's.",
    "Failed: a difference, a missing baseline, a failed step or expectation, a finding.",
    "Bad usage or input, or a selection that matches no scenario.",
    "Refused by policy, or required isolation is not available. Nothing was started.",
    "Inconclusive: truncated, not observed, interrupted, not started, or a fault in retake."};

std::string general_help();
std::string command_help(const CommandEntry& entry, const Command& command);
/// "retake run [FLAGS] SCENARIO"
std::string usage_line(const CommandEntry& entry, const Command& command);
std::vector<std::string_view> help_paragraphs(const CommandEntry& entry, const Command& command);
/// The flag's help, with its choices and whether it can be repeated.
std::string flag_explanation(const Flag& flag);

}  // namespace retake::cli
