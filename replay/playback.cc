#include "replay/playback.h"

#include <algorithm>

namespace retake::replay {

namespace {
constexpr std::int64_t kLongDelayMs = 1000;
}

void Holds::release(const std::string& name) {
  released_.insert(name);
  const auto waits_for_it = [&](const Playback* one) { return one->steps_.front().hold == name; };
  // Playing one may end others, so the list is searched afresh each time.
  for (auto next = std::find_if(held_.begin(), held_.end(), waits_for_it); next != held_.end();
       next = std::find_if(held_.begin(), held_.end(), waits_for_it)) {
    Playback* const playback = *next;
    playback->end_wait();
    playback->play();
  }
}

bool Playback::is_due() {
  Step& step = steps_.front();
  if (!step.hold.empty() && !holds_.released_.contains(step.hold)) {
    held_ = true;
    holds_.held_.push_back(this);
    return false;
  }
  if (step.delay_ms == 0 || (hurried_ && step.delay_ms < kLongDelayMs)) return true;
  delaying_ = true;
  ++holds_.delaying_;
  alarm_ = holds_.clock_.after(step.delay_ms * kMillisecond, [this] {
    end_wait();
    steps_.front().delay_ms = 0;
    play();
  });
  return false;
}

void Playback::end_wait() {
  alarm_.cancel();
  if (std::exchange(delaying_, false)) --holds_.delaying_;
  if (std::exchange(held_, false)) std::erase(holds_.held_, this);
}

void Playback::play() {
  if (playing_ || held_ || delaying_) return;
  playing_ = true;
  while (!steps_.empty() && is_due()) {
    // Taken off first, because it may add steps or stop them all.
    Step step = std::move(steps_.front());
    steps_.pop_front();
    const size_t stops = stops_;
    if (step.attempt() || stops != stops_) continue;
    steps_.push_front({.attempt = std::move(step.attempt)});
    break;
  }
  playing_ = false;
  if (hurried_) stop();
}

void Playback::play_out() {
  hurried_ = true;
  end_wait();
  play();
}

void Playback::stop() {
  end_wait();
  steps_.clear();
  ++stops_;
}

}  // namespace retake::replay
