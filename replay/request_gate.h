#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "replay/http/responder.h"

namespace retake::replay {

/// Gives requests that do not wait for each other one order. It keeps each back until every process
/// of the run is blocked, when all that can be sent without a reply has been sent, and then serves
/// them sorted. A request that waits for another's reply so comes in a later round.
class RequestGate {
 public:
  struct Hooks {
    std::function<void(Responder&)> serve;
    std::function<std::string(const Request&)> sort_key;
    /// Whether every process is blocked, with all that they sent read. It may call `admit`.
    std::function<bool()> is_idle;
    std::function<size_t()> open_connections;
  };

  RequestGate(Clock& real_clock, Hooks hooks) : clock_(real_clock), hooks_(std::move(hooks)) {}

  void admit(Responder& responder);
  bool is_holding() const { return !waiting_.empty(); }
  /// Serves what waits, without a look at the processes.
  void release();

 private:
  void look();

  Clock& clock_;
  Hooks hooks_;
  std::list<Responder*> waiting_;
  Alarm next_look_;
  Nanos holding_since_ = 0;
  size_t lone_rounds_ = 0;    ///< In a row, of one request each.
  bool always_busy_ = false;  ///< The last round ended because its patience did.
};

}  // namespace retake::replay
