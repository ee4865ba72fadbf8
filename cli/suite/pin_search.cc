#include "cli/suite/pin_search.h"

#include <algorithm>

#include "base/os/clock.h"
#include "report/flakiness.h"

namespace retake::cli {
namespace {

/// A fixed date gives everyone the same baseline, and lies before the times of a checkout's files.
constexpr const char* kPinnedClock = "2020-01-01T00:00:00Z";
/// Changes every field of a date, the day of the week and the half of the day included.
constexpr std::int64_t kSecondsToOtherDate = ((400 * 24 + 12) * 60 + 23) * 60 + 31;
/// Before a pin is dropped, a run with a forced switch is trusted, or an exit is ruled out.
constexpr std::int64_t kRunsInDoubt = 6;

/// Elapsed times do so, while a program that the virtual clock sends another way does not.
bool differ_in_values_only(const Capture& a, const Capture& b) {
  const report::Variation variation = report::find_variation({&a, &b});
  return std::all_of(variation.items.begin(), variation.items.end(),
                     [](const auto& item) { return item.fixed; }) &&
         std::all_of(variation.fixes.begin(), variation.fixes.end(), [](const auto& fix) {
           return fix.kind == report::SuggestedFix::Kind::kPreset ||
                  fix.kind == report::SuggestedFix::Kind::kPattern;
         });
}

class PinSearcher {
 public:
  PinSearcher(const PinSearch& search, Samples known)
      : search_(search),
        exits_{known.first.exit},
        today_(utc_text(search.now) + "Z"),
        known_(std::move(known)) {
    for (const Capture& variant : known_->variants) exits_.push_back(variant.exit);
  }

  SearchResult run() {
    for (const Pins& pins : candidates()) {
      if (try_pins(pins) || cancelled_) break;
    }
    if (cancelled_) return {};
    if (known_) result_.others.push_back(std::move(known_->first));
    if (result_.steady) keep_as_others(std::exchange(result_.varying, {}));
    if (result_.steady || !result_.varying.empty()) result_.problems.clear();
    return std::move(result_);
  }

 private:
  /// From the least to the most.
  std::vector<Pins> candidates() const {
    std::vector<Pins> all(1);
    if (!search_.may_pin || search_.has_schedule) return all;
    Pins most;
    if (!search_.has_seed) most.random_seed = search_.earlier.random_seed.value_or(1);
    if (!search_.has_clock) most.clock = search_.earlier.clock.value_or(kPinnedClock);
    for (const Pins& pins :
         {Pins{.random_seed = most.random_seed}, Pins{.clock = most.clock}, most}) {
      if (std::find(all.begin(), all.end(), pins) == all.end()) all.push_back(pins);
    }
    most.schedule = search_.earlier.schedule.value_or(0);
    all.push_back(most);
    if (search_.needs_seed) std::erase_if(all, [](const Pins& pins) { return !pins.random_seed; });
    return all;
  }

  bool try_pins(Pins pins) {
    std::optional<Samples> samples = first_samples(pins);
    // At a date long past, a certificate is not valid yet.
    if (!samples && pins.clock && pins.clock != today_) {
      pins.clock = today_;
      samples = first_samples(pins);
    }
    if (!samples) return false;
    if (repeats_agree(*samples) && holds_at_another_date(*samples)) {
      result_.steady = std::move(samples->first);
      return true;
    }
    samples->variants.insert(samples->variants.begin(), std::move(samples->first));
    if (samples->variants.size() > 1) std::swap(samples->variants, result_.varying);
    keep_as_others(std::move(samples->variants));
    return false;
  }

  std::optional<Samples> first_samples(const Pins& pins) {
    if (known_ && known_->first.pins == pins) return std::exchange(known_, std::nullopt);
    Trial trial = run_with(pins);
    if (trial.capture && comes_without_pins(trial.capture->exit))
      return Samples{std::move(*trial.capture)};
    note_failure(std::move(trial));
    return std::nullopt;
  }

  /// Pins choose one of the program's own results, and must not make a new one.
  bool comes_without_pins(const Exit& exit) {
    const auto is_seen = [&] { return std::count(exits_.begin(), exits_.end(), exit) > 0; };
    while (!is_seen() && !cancelled_ && runs_for_exits_++ < kRunsInDoubt) run_with({});
    return is_seen();
  }

  bool repeats_agree(Samples& samples) {
    while (samples.variants.empty() && samples.alike < runs_needed(samples.first)) {
      Trial trial = run_with(samples.first.pins);
      if (!trial.capture) {
        for (Problem& problem : trial.problems) problem.summary += " (when repeated)";
        note_failure(std::move(trial));
        return false;
      }
      if (search_.alike(samples.first, *trial.capture)) {
        ++samples.alike;
      } else {
        samples.variants.push_back(std::move(*trial.capture));
      }
    }
    return samples.variants.empty();
  }

  std::int64_t runs_needed(const Capture& capture) const {
    const Pins& earlier = search_.earlier;
    const Pins& pins = capture.pins;
    const bool in_doubt = (earlier.random_seed && !pins.random_seed) ||
                          (earlier.clock && !pins.clock) || (earlier.schedule && !pins.schedule) ||
                          (capture.evidence && capture.evidence->has_forced_switch());
    return std::max(search_.runs, in_doubt ? kRunsInDoubt : 0);
  }

  /// Only the virtual clock can give another date, and it changes more than that. So a difference
  /// is laid to the date only after a run on that clock at today's.
  bool holds_at_another_date(Samples& samples) {
    if (search_.has_clock || samples.first.pins.clock) return true;
    Pins pins = samples.first.pins;
    pins.clock = utc_text(search_.now + kSecondsToOtherDate) + ".517Z";
    Trial later = run_with(pins);
    if (later.capture && search_.alike(samples.first, *later.capture)) return true;
    pins.clock = today_;
    Trial present = run_with(pins);
    if (cancelled_) return false;
    if (!present.capture) {
      result_.date_unchecked = std::move(present.problems.front());
      return true;
    }
    if (!later.capture) {
      for (Problem& problem : later.problems) problem.summary += " (at another date)";
      note_failure(std::move(later));
      return false;
    }
    if (search_.alike(*present.capture, *later.capture) &&
        !differ_in_values_only(samples.first, *later.capture) &&
        !comes_on_a_quick_host(samples.first.pins, *present.capture)) {
      return true;
    }
    samples.variants.push_back(std::move(*later.capture));
    return false;
  }

  /// Then it is this host's slowness that the virtual clock took away, as where a notice is gone by
  /// the time of a snapshot.
  bool comes_on_a_quick_host(const Pins& pins, const Capture& on_the_clock) const {
    const Trial quick = search_.run_as_if_instant(pins);
    return quick.capture && search_.alike(*quick.capture, on_the_clock);
  }

  Trial run_with(const Pins& pins) {
    if (cancelled_) return {};
    Trial trial = search_.run(pins);
    cancelled_ = !trial.capture && trial.problems.empty();
    if (trial.capture && pins.empty()) exits_.push_back(trial.capture->exit);
    return trial;
  }

  /// The first has the fewest pins, so it is the scenario's own.
  void note_failure(Trial trial) {
    if (result_.problems.empty()) result_.problems = std::move(trial.problems);
  }

  void keep_as_others(std::vector<Capture> captures) {
    std::move(captures.begin(), captures.end(), std::back_inserter(result_.others));
  }

  const PinSearch& search_;
  std::vector<Exit> exits_;  ///< Of the known runs, and of those with no pin.
  const std::string today_;
  std::optional<Samples> known_;  ///< Until a candidate takes them.
  SearchResult result_;
  std::int64_t runs_for_exits_ = 0;
  bool cancelled_ = false;
};

}  // namespace

SearchResult search_pins(const PinSearch& search, Samples known) {
  return PinSearcher(search, std::move(known)).run();
}

std::int64_t runs_to_agree(std::int64_t run_nanoseconds) {
  constexpr Nanos kTimeForRepeats = 250 * kMillisecond;
  constexpr Nanos kSlowRun = 2 * kSecond;
  constexpr std::int64_t kMostRuns = 7;
  return std::clamp<std::int64_t>(1 + kTimeForRepeats / std::max<Nanos>(run_nanoseconds, 1),
                                  run_nanoseconds < kSlowRun ? 3 : 2, kMostRuns);
}

}  // namespace retake::cli
