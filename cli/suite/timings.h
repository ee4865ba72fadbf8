#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"

// --timings: what scenarios took in an earlier run, for dividing and ordering this one.

namespace retake::cli {

/// The machines that share a suite may each have it at another absolute path, so this counts from
/// the current folder.
std::string portable_id(const std::string& path, const std::string& case_name);

/// Microseconds, by portable_id.
using Timings = std::map<std::string, std::int64_t>;

/// From JSON reports, of which a later one wins. An error is bad input.
Result<Timings> read_timings(const std::vector<std::string>& paths);

/// One for each id. A new scenario is taken to be like the median of the others.
std::vector<std::int64_t> expected_durations(const std::vector<std::string>& ids,
                                             const Timings& timings);

/// Indexes into `durations`. Equal ones keep their order.
std::vector<size_t> longest_first(const std::vector<std::int64_t>& durations);

/// The shard of each, from 1: from the longest down, each goes to the shard with the least so far.
std::vector<std::int64_t> balanced_shards(const std::vector<std::int64_t>& durations,
                                          std::int64_t count);

}  // namespace retake::cli
