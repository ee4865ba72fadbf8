#include "process/trace/schedule/order.h"

#include <algorithm>
#include <utility>

namespace retake::process::trace {

Order::Order(std::int64_t number) {
  // A race shows at one depth and hides at another, so the numbers take turns at four.
  constexpr std::uint64_t kChangeRates[] = {4, 0, 1, 2};
  if (number == 0) return;
  random_.emplace(number);
  change_rate_ = kChangeRates[static_cast<std::uint64_t>(number) % std::size(kChangeRates)];
}

void Order::add(pid_t thread) {
  const size_t place = random_ ? (*random_)() % (threads_.size() + 1) : threads_.size();
  threads_.insert(threads_.begin() + static_cast<std::ptrdiff_t>(place), thread);
}

void Order::remove(pid_t thread) {
  const auto found = std::find(threads_.begin(), threads_.end(), thread);
  if (found == threads_.end()) return;
  if (static_cast<size_t>(found - threads_.begin()) < first_) --first_;
  threads_.erase(found);
  if (first_ == threads_.size()) first_ = 0;
}

std::optional<pid_t> Order::pick(const std::function<bool(pid_t)>& can_run) {
  for (size_t i = 0; i < threads_.size(); ++i) {
    const size_t place = (first_ + i) % threads_.size();
    const pid_t thread = threads_[place];
    if (!can_run(thread)) continue;
    if (!random_) first_ = place;
    if (std::exchange(running_, thread) != thread) calls_in_turn_ = 0;
    return thread;
  }
  return std::nullopt;
}

void Order::count_call(pid_t thread, bool contended) {
  if (thread == running_ && ++calls_in_turn_ >= kCallsPerTurn) return yield(thread);
  if (!random_ || !contended) return;
  // PCT spreads its change points over a run of known length. The length is not known here, so
  // their density falls with the calls made, which gives each order of magnitude an equal share.
  constexpr std::uint64_t kHeadStart = 8;
  if ((*random_)() % (kHeadStart + contended_calls_++) < change_rate_) yield(thread);
}

void Order::yield(pid_t thread) {
  const auto found = std::find(threads_.begin(), threads_.end(), thread);
  if (found == threads_.end()) return;
  calls_in_turn_ = 0;
  if (random_) {
    std::rotate(found, found + 1, threads_.end());
  } else {
    first_ = static_cast<size_t>(found - threads_.begin() + 1) % threads_.size();
  }
}

}  // namespace retake::process::trace
