#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/os/loop.h"
#include "cli/worker.h"
#include "schemas/policy.h"

namespace retake::cli::mcp {

/// Posts to the policies' `alert_webhook`, in order and from a worker, so that a slow receiver
/// holds up no call.
class Alerts {
 public:
  Alerts(Loop& loop, const std::vector<const Policy*>& policies);

  void post(Json alert);
  /// Call after each turn of the loop.
  void advance();
  bool idle() const { return !sender_ && waiting_.empty(); }

 private:
  struct Delivery {
    std::string url;
    std::string body;
  };

  Loop& loop_;
  std::vector<std::string> urls_;
  std::deque<Delivery> waiting_;
  std::optional<Worker> sender_;
  FdWatch watch_;
};

}  // namespace retake::cli::mcp
