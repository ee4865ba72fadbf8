#include "cli/suite/timings.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/os/files.h"
#include "base/path.h"
#include "report/results_json.h"

namespace retake::cli {

std::string portable_id(const std::string& path, const std::string& case_name) {
  return report::scenario_id(relative_path(absolute_path(path), absolute_path(".")), case_name);
}

Result<Timings> read_timings(const std::vector<std::string>& paths) {
  Timings timings;
  const auto take = [&](const report::ScenarioResult& result) {
    if (result.outcome == report::Outcome::kNotRun) return;
    timings[portable_id(result.path, result.case_name)] = result.duration_us;
  };
  for (const std::string& path : paths) {
    const auto read = read_text_file(path).and_then(
        [&](const std::string& text) { return report::read_json_report(text, path, take); });
    if (!read) return fail(Status::kBadInput, "--timings: {}", read.error().message);
  }
  return timings;
}

std::vector<std::int64_t> expected_durations(const std::vector<std::string>& ids,
                                             const Timings& timings) {
  std::vector<std::int64_t> known;
  for (const std::string& id : ids) {
    if (const auto found = timings.find(id); found != timings.end()) known.push_back(found->second);
  }
  std::sort(known.begin(), known.end());
  const std::int64_t median = known.empty() ? 0 : known[(known.size() - 1) / 2];
  std::vector<std::int64_t> durations;
  for (const std::string& id : ids) {
    const auto found = timings.find(id);
    // Those that take no time would else all go to one shard.
    durations.push_back(std::max<std::int64_t>(found != timings.end() ? found->second : median, 1));
  }
  return durations;
}

std::vector<size_t> longest_first(const std::vector<std::int64_t>& durations) {
  std::vector<size_t> order(durations.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return durations[a] > durations[b]; });
  return order;
}

std::vector<std::int64_t> balanced_shards(const std::vector<std::int64_t>& durations,
                                          std::int64_t count) {
  std::set<std::pair<std::int64_t, std::int64_t>> loads;  // The time so far, and the shard.
  for (std::int64_t shard = 1; shard <= std::min(count, std::ssize(durations)); ++shard) {
    loads.emplace(0, shard);
  }
  std::vector<std::int64_t> shards(durations.size());
  for (const size_t index : longest_first(durations)) {
    const auto [load, shard] = loads.extract(loads.begin()).value();
    shards[index] = shard;
    loads.emplace(load + durations[index], shard);
  }
  return shards;
}

}  // namespace retake::cli
