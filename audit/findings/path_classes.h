#pragma once

#include <string>
#include <string_view>

#include "audit/findings/rules.h"

namespace retake::audit {

/// A normalized path in the spelling of effects: "x" in the audited folder and "~/x" in the run's
/// HOME. Any other stays as it is.
std::string short_path(std::string_view path);

bool is_in_audited_folder(std::string_view short_form);

/// Whether the removal of secrets hid part of the path. A scenario chooses its own secrets, so the
/// path could be any.
bool is_masked(std::string_view path);

/// The rule that a write to this path breaks by what the file is for, or null.
const Rule* rule_guarding(std::string_view short_form);
/// Where well-behaved tools keep caches, logs and temporary files.
bool is_scratch(std::string_view short_form);

}  // namespace retake::audit
