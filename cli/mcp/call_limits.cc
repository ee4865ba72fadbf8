#include "cli/mcp/call_limits.h"

#include <ctime>
#include <tuple>

#include "base/text.h"

namespace retake::cli::mcp {
namespace {

constexpr Nanos kServingMinute = 60 * kSecond;
constexpr Nanos kServingHour = 60 * kServingMinute;

}  // namespace

std::int64_t CallLimits::started_since(Nanos time) const {
  std::int64_t runs = 0;
  for (const Start& start : last_hour_) runs += start.time > time ? start.runs : 0;
  return runs;
}

Result<> CallLimits::judge(const Policy& policy, std::int64_t runs, std::int64_t active,
                           Nanos now) const {
  const std::tuple<const char*, std::optional<std::int64_t>, std::int64_t, std::int64_t> budgets[] =
      {{"max_total_runs", policy.max_total_runs, total_, runs},
       {"max_runs_per_hour", policy.max_runs_per_hour, started_since(now - kServingHour), runs},
       {"max_runs_per_minute", policy.max_runs_per_minute, started_since(now - kServingMinute),
        runs},
       {"max_concurrent_runs", policy.max_concurrent_runs, active, 1}};
  for (const auto& [key, most, used, asked] : budgets) {
    if (!most || used + asked <= *most) continue;
    return fail(policy_refusal(
        policy, key,
        format("it allows {}, {} counted so far, and this call needs {}", *most, used, asked)));
  }
  return {};
}

Result<> CallLimits::admit(std::int64_t runs, std::int64_t active, Nanos now, int minute_of_day) {
  RETAKE_TRY(check_hours(policies_, minute_of_day));
  while (!last_hour_.empty() && last_hour_.front().time <= now - kServingHour) {
    last_hour_.pop_front();
  }
  for (const Policy* policy : policies_) RETAKE_TRY(judge(*policy, runs, active, now));
  last_hour_.push_back({now, runs});
  total_ += runs;
  return {};
}

int local_minute_of_day() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  return local.tm_hour * 60 + local.tm_min;
}

}  // namespace retake::cli::mcp
