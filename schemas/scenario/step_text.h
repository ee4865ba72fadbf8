#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "schemas/steps.h"

namespace retake {

/// "Enter", "ctrl+c", "Shift+Tab", "q". The error suggests a name.
Result<Key> parse_key(std::string_view text);
/// "Ctrl+Alt+Shift+NAME", which parse_key reads back.
std::string to_string(const Key& key);

/// One short printable line, such as `press: Enter`. It never holds text marked sensitive.
std::string describe(const Step& step);

/// What `sensitive` keeps out of every artifact, as written. Empty where the step has no such text.
std::string sensitive_text(const Step& step);

/// Text as a scenario must write it, so that nothing in it is filled in.
std::string literal_in_scenario(std::string_view text);

}  // namespace retake
