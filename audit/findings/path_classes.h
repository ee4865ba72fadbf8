#pragma once

#include <string_view>

#include "audit/findings/rules.h"

// What a file is for, by its path in the spelling of Place::path.

namespace retake::audit {

/// The rule that a write to this path breaks, or null.
const Rule* rule_in_repository(std::string_view path);
const Rule* rule_outside_repository(std::string_view path);

/// Where well-behaved tools keep caches, logs and temporary files, outside the repository.
bool is_scratch(std::string_view path);
/// The code of an installed package.
bool is_dependency(std::string_view path);
/// What a build makes again, given that git ignores it.
bool is_build_output(std::string_view path);
bool is_database(std::string_view path);

bool is_scenario_file(std::string_view path);
/// A test, or its data.
bool is_test_path(std::string_view path);
/// A file that changes how tests run merely by being there.
bool is_loaded_by_test_runner(std::string_view path);

}  // namespace retake::audit
