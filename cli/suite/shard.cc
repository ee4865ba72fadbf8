#include "cli/suite/shard.h"

#include <cstdlib>

#include "base/os/files.h"
#include "base/sha256.h"
#include "base/text.h"

namespace retake::cli {
namespace {

constexpr std::int64_t kMostShards = 1'000'000;

bool has_variable(const char* name) {
  const char* value = getenv(name);
  return value != nullptr && *value != '\0';
}

Result<std::int64_t> shard_variable(const char* name, std::optional<std::int64_t> otherwise = {}) {
  if (!has_variable(name)) {
    if (otherwise) return *otherwise;
    return fail(Status::kBadInput, "--shard auto: {} is not set; give the count as --shard auto/N",
                name);
  }
  const auto number = parse_integer(getenv(name));
  if (number && *number >= 0 && *number <= INT32_MAX) return *number;
  return fail(Status::kBadInput, "--shard auto: {} is '{}', which is no index or count", name,
              getenv(name));
}

Result<report::Shard> slurm_shard(std::optional<std::int64_t> count) {
  RETAKE_ASSIGN(const auto id, shard_variable("SLURM_ARRAY_TASK_ID"));
  RETAKE_ASSIGN(const auto first, shard_variable("SLURM_ARRAY_TASK_MIN", 0));
  RETAKE_ASSIGN(const auto tasks, shard_variable("SLURM_ARRAY_TASK_COUNT", count));
  if (tasks <= 1) return report::Shard{1, tasks};
  RETAKE_ASSIGN(const auto last, shard_variable("SLURM_ARRAY_TASK_MAX", first + tasks - 1));
  RETAKE_ASSIGN(const auto step,
                shard_variable("SLURM_ARRAY_TASK_STEP", (last - first) / (tasks - 1)));
  if (step <= 0 || last != first + (tasks - 1) * step || id < first || (id - first) % step != 0) {
    return fail(Status::kBadInput,
                "--shard auto: the {} indexes of this Slurm array, {} to {}, are not evenly "
                "spaced; submit a range such as --array=1-{}",
                tasks, first, last, tasks);
  }
  return report::Shard{(id - first) / step + 1, tasks};
}

Result<report::Shard> indexed_shard(const char* index_name, std::int64_t first,
                                    const char* count_name, std::optional<std::int64_t> count) {
  RETAKE_ASSIGN(const auto index, shard_variable(index_name));
  RETAKE_ASSIGN(const auto total, shard_variable(count_name, count));
  return report::Shard{index - first + 1, total};
}

/// The scheduler nearest to the test comes first: Bazel may run in a GitLab job in a Kubernetes
/// pod.
Result<report::Shard> scheduler_shard(std::optional<std::int64_t> count) {
  if (has_variable("TEST_SHARD_INDEX")) {
    // Bazel fails a test that does not answer that it has sharded.
    if (has_variable("TEST_SHARD_STATUS_FILE")) {
      RETAKE_TRY(write_file(getenv("TEST_SHARD_STATUS_FILE"), ""));
    }
    return indexed_shard("TEST_SHARD_INDEX", 0, "TEST_TOTAL_SHARDS", count);
  }
  if (has_variable("SLURM_ARRAY_TASK_ID")) return slurm_shard(count);
  if (has_variable("CI_NODE_INDEX")) {
    return indexed_shard("CI_NODE_INDEX", 1, "CI_NODE_TOTAL", count);
  }
  if (has_variable("JOB_COMPLETION_INDEX")) {
    return indexed_shard("JOB_COMPLETION_INDEX", 0, "JOB_COMPLETIONS", count);
  }
  // A GitLab job without `parallel`, and a Bazel test without `shard_count`.
  if (shard_variable("CI_NODE_TOTAL") == 1 || has_variable("TEST_SRCDIR")) {
    return report::Shard{1, 1};
  }
  return fail(Status::kBadInput,
              "--shard auto finds no shard in the environment: none of SLURM_ARRAY_TASK_ID, "
              "JOB_COMPLETION_INDEX, CI_NODE_INDEX and TEST_SHARD_INDEX is set");
}

}  // namespace

Result<report::Shard> read_shard(std::string_view text) {
  const auto parts = split(text, '/');
  const bool automatic = equals_ignoring_case(parts[0], "auto");
  const auto index = parse_integer(parts[0]);
  const auto count = parts.size() == 2 ? parse_integer(parts[1]) : std::nullopt;
  if (!(count && (index || automatic)) && !(automatic && parts.size() == 1)) {
    return fail(Status::kBadInput, "--shard takes I/N, auto or auto/N, not '{}'", text);
  }
  RETAKE_ASSIGN(const report::Shard shard,
                (automatic ? scheduler_shard(count) : report::Shard{*index, *count}));
  if (count && shard.count != *count) {
    return fail(Status::kBadInput, "--shard {}: the scheduler says that there are {} shards", text,
                shard.count);
  }
  if (shard.index < 1 || shard.index > shard.count || shard.count > kMostShards) {
    return fail(Status::kBadInput,
                "--shard: there is no shard {}/{}; I counts from 1 to N, and N is at most {}",
                shard.index, shard.count, kMostShards);
  }
  return shard;
}

bool belongs_to_shard(std::string_view key, const report::Shard& shard) {
  const auto hash = parse_integer(sha256_hex(key).substr(0, 12), 16);
  return *hash % shard.count == shard.index - 1;
}

}  // namespace retake::cli
