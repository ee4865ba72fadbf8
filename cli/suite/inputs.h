#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "capture/run_options.h"
#include "schemas/scenario.h"

namespace retake::cli {

/// The files and folders of the host that a scenario's result depends on, as far as it names them:
/// its own file and defaults, fixtures, cassette and programs. They need not exist.
std::set<std::string> input_paths_of(const Scenario& scenario, const capture::RunOptions& options);

/// A number that changes with the file, or with anything in the folder but `left_out` and what
/// retake, git and Python keep there.
std::uint64_t change_stamp_of(const std::string& path, const std::set<std::string>& left_out);

}  // namespace retake::cli
