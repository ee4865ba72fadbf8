#include <algorithm>
#include <map>

#include "base/os/files.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/reporting/suite_reporter.h"
#include "report/results_json.h"

namespace retake::cli {
namespace {

struct ReportPart {
  std::string path;
  report::SuiteResult heading;
};

struct MergedResult {
  std::string report_path;
  report::ScenarioResult result;
};

std::string shard_label(const ReportPart& part) {
  const auto& shard = part.heading.shard;
  return shard ? format("shard {}/{}", shard->index, shard->count) : "no shard";
}

Result<> check_none_missing(const std::map<std::int64_t, std::string>& seen, std::int64_t count) {
  constexpr size_t kMostNamed = 20;
  std::vector<std::string> missing;
  for (std::int64_t index = 1; index <= count && missing.size() <= kMostNamed; ++index) {
    if (seen.contains(index)) continue;
    missing.push_back(missing.size() == kMostNamed ? "..." : format("{}/{}", index, count));
  }
  if (missing.empty()) return {};
  return fail(Status::kBadInput, "missing the report of shard {}", join(missing, ", "));
}

Result<> check_shards(const std::vector<ReportPart>& parts) {
  const ReportPart& first = parts.front();
  const auto count_in = [](const ReportPart& part) {
    return part.heading.shard ? part.heading.shard->count : 0;
  };
  std::map<std::int64_t, std::string> seen;
  for (const ReportPart& part : parts) {
    if (count_in(part) != count_in(first)) {
      return fail(Status::kBadInput, "{} is {}, but {} is {}", first.path, shard_label(first),
                  part.path, shard_label(part));
    }
    if (!part.heading.shard) continue;
    if (const auto [earlier, is_new] = seen.emplace(part.heading.shard->index, part.path);
        !is_new) {
      return fail(Status::kBadInput, "{} is repeated: in {} and in {}", shard_label(part),
                  earlier->second, part.path);
    }
    if (part.heading.shard->suite != first.heading.shard->suite) {
      return fail(Status::kBadInput,
                  "{} and {} are shards of different selections; give each shard the same "
                  "scenarios, paths, filters and timings",
                  first.path, part.path);
    }
  }
  return check_none_missing(seen, count_in(first));
}

void add_texts_once(std::vector<std::string>& all, const std::vector<std::string>& more) {
  all.insert(all.end(), more.begin(), more.end());
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
}

/// Shards run side by side, so the whole takes as long as the slowest.
report::SuiteResult merged_heading(const std::vector<ReportPart>& parts) {
  report::SuiteResult whole{.started_at = parts.front().heading.started_at};
  for (const auto& [path, heading] : parts) {
    whole.started_at = std::min(whole.started_at, heading.started_at);
    whole.duration_us = std::max(whole.duration_us, heading.duration_us);
    whole.interrupted |= heading.interrupted;
    add_texts_once(whole.host_notices, heading.host_notices);
    add_texts_once(whole.orphaned_baselines, heading.orphaned_baselines);
  }
  return whole;
}

Result<Status> merge_command(const Arguments& arguments) {
  RETAKE_ASSIGN(const ReportFiles reports, ReportFiles::read(arguments));
  std::vector<ReportPart> parts;
  std::map<std::pair<std::string, std::string>, MergedResult> results;
  std::string repeated;
  for (const auto& path : arguments.operands) {
    const auto take = [&](report::ScenarioResult result) {
      MergedResult& slot = results[{result.path, result.case_name}];
      if (!slot.report_path.empty()) {
        repeated = format("{} is repeated: in {} and in {}", result.id(), slot.report_path, path);
      }
      slot = {path, std::move(result)};
    };
    RETAKE_ASSIGN(const std::string text, read_text_file(path));
    RETAKE_ASSIGN(auto heading, report::read_json_report(text, path, take));
    parts.push_back({path, std::move(heading)});
  }
  RETAKE_TRY(check_shards(parts));
  if (!repeated.empty()) return fail(Status::kBadInput, "{}", repeated);

  SuiteReporter board(results.size(), merged_heading(parts), reports, true);
  size_t index = 0;
  for (auto& [key, merged] : results) board.add(index++, {std::move(merged.result)});
  return board.finish();
}

Command describe_merge() {
  return {.usage = "REPORT.json...",
          .description =
              "Joins the JSON reports of a suite's shards, and exits as one run of the whole suite "
              "would. A missing or repeated shard is an error.",
          .least_operands = 1,
          .most_operands = kAnyNumber,
          .flags = {ReportFiles::flag()},
          .run = merge_command};
}

const CommandEntry kMergeEntry("merge", "Join the JSON reports of shards", describe_merge);

}  // namespace
}  // namespace retake::cli
