#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "base/os/clock.h"
#include "schemas/policy.h"

namespace retake::cli::mcp {

/// Holds one server to the policies' Serving keys.
class CallLimits {
 public:
  explicit CallLimits(std::vector<const Policy*> policies) : policies_(std::move(policies)) {}

  /// Counts `runs` runs that take their turns beside `active` others, or refuses them all.
  Result<> admit(std::int64_t runs, std::int64_t active, Nanos now, int minute_of_day);

 private:
  struct Start {
    Nanos time;
    std::int64_t runs;
  };

  Result<> judge(const Policy& policy, std::int64_t runs, std::int64_t active, Nanos now) const;
  std::int64_t started_since(Nanos time) const;

  std::vector<const Policy*> policies_;
  std::deque<Start> last_hour_;
  std::int64_t total_ = 0;
};

/// Minutes since local midnight.
int local_minute_of_day();

}  // namespace retake::cli::mcp
