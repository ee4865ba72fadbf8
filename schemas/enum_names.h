#pragma once

#include <optional>
#include <string_view>

#include "schemas/capture.h"

// The words that reports use for a capture's values, which are those of its file.

namespace retake {

std::string_view name_of(Finding::Severity severity);
std::optional<Finding::Severity> severity_named(std::string_view name);
std::string_view name_of(Enforcement::Level level);
std::string_view name_of(FileType type);
std::string_view name_of(EventOutcome outcome);
/// "exited with code 3", "ended by SIGINT", or "ended by retake (timeout)".
std::string exit_words(const Exit& exit);
/// "created", "modified" or "deleted".
std::string_view status_word(const FileEffect& effect);

}  // namespace retake
