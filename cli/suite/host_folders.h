#pragma once

#include <string>
#include <vector>

#include "schemas/scenario.h"

namespace retake::cli {

/// The places outside its own root that a scenario observes or may write, with links resolved.
std::vector<std::string> real_folders_of(const Scenario& scenario, bool records_network);

/// With links resolved. Empty where it has none on the host.
std::string cassette_of(const Scenario& scenario);

/// Whether `path` is one of `folders`, lies in one or holds one.
bool overlaps_any(const std::string& path, const std::vector<std::string>& folders);

/// Absolute, with the links resolved in the part of it that exists.
std::string resolved_place(const std::string& path);

}  // namespace retake::cli
