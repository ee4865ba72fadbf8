#include "capture/readiness/horizon.h"

#include <algorithm>

namespace retake::capture {

void Horizon::restart(Cause cause, Nanos now) {
  const bool animates = animates_;
  *this = {};
  cause_ = cause;
  // What passes while other programs are looked at has passed for this one too.
  last_look_ = now;
  was_at_rest_ = true;
  animates_ = animates;
}

Horizon::Reach Horizon::reach(bool takes_keys, bool is_last) const {
  if (cause_ == Cause::kWait) return {kShort, kShort};
  if (is_last) return {kAtEnd, kUsual};
  if (cause_ == Cause::kKey) return {kKeyGap};
  // A prompt for a whole line is no splash screen, and may have a time-out for its answer.
  return {cause_ == Cause::kStart && takes_keys ? kAtStart : kUsual, kUsual};
}

Horizon::Reach Horizon::brief_reach(bool needs_no_reader) const {
  constexpr Nanos kBriefAnswer = 200 * kMillisecond;
  if (cause_ == Cause::kKey) return {};
  return {needs_no_reader ? kShort : kBriefAnswer};
}

void Horizon::look(Nanos now, bool at_rest) {
  if (last_look_ && was_at_rest_) rested_ += now - *last_look_;
  last_look_ = now;
  was_at_rest_ = at_rest;
}

Nanos Horizon::limit(const Reach& reach, size_t screen_text) {
  if (screen_text_ && *screen_text_ != screen_text) changed_after_ = rested_;
  screen_text_ = screen_text;
  const Nanos extended = animates_ || reach.after_change == 0
                             ? 0
                             : std::min(changed_after_ + reach.after_change, kLongest);
  return last_look_.value_or(0) - rested_ + std::max(reach.least, extended);
}

Nanos Horizon::end(Nanos limit) const {
  return rested_ > kShort ? limit : std::min(limit, last_look_.value_or(0) - rested_ + kShort);
}

void Horizon::finish(const Reach& reach) {
  if (reach.after_change == 0) return;
  if (changed_after_ + reach.after_change >= kLongest) animates_ = true;
  if (changed_after_ <= kShort && reach.after_change == kUsual) animates_ = false;
}

}  // namespace retake::capture
