#include "replay/request_gate.h"

#include <algorithm>
#include <vector>

namespace retake::replay {

namespace {
/// A process that computes all the while must not stop the others' requests for good.
constexpr Nanos kGatePatience = 3 * kSecond;
constexpr Nanos kGatePatienceWhenBusy = 2 * kMillisecond;
/// A client that has made this many requests one by one is spared the wait from then on.
constexpr size_t kLoneRoundsToTrust = 1000;
}  // namespace

void RequestGate::admit(Responder& responder) {
  const bool is_trusted = lone_rounds_ >= kLoneRoundsToTrust && waiting_.empty() &&
                          !responder.request().is_http2 && hooks_.open_connections() == 1;
  if (is_trusted || responder.client_has_left()) return hooks_.serve(responder);
  if (waiting_.empty()) {
    holding_since_ = clock_.now();
    next_look_ = clock_.after(0, [this] { look(); });
  }
  waiting_.push_back(&responder);
  responder.while_waiting([this, &responder] {
    waiting_.remove(&responder);
    hooks_.serve(responder);
  });
}

void RequestGate::look() {
  if (waiting_.empty()) return;
  const bool is_idle = hooks_.is_idle();
  const Nanos held = clock_.now() - holding_since_;
  if (is_idle || held >= (always_busy_ ? kGatePatienceWhenBusy : kGatePatience)) {
    always_busy_ = !is_idle;
    return release();
  }
  next_look_ =
      clock_.after(std::clamp(held / 4, 20 * kMicrosecond, 5 * kMillisecond), [this] { look(); });
}

void RequestGate::release() {
  if (waiting_.empty()) return;
  lone_rounds_ = waiting_.size() == 1 ? lone_rounds_ + 1 : 0;
  std::vector<std::pair<std::string, Responder*>> round;
  for (Responder* const responder : waiting_) {
    round.emplace_back(waiting_.size() > 1 ? hooks_.sort_key(responder->request()) : "", responder);
    responder->while_waiting(nullptr);
  }
  waiting_.clear();
  std::stable_sort(round.begin(), round.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  for (const auto& [key, responder] : round) hooks_.serve(*responder);
}

}  // namespace retake::replay
