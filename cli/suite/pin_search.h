#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "schemas/capture.h"
#include "schemas/problem.h"

// Finds the least that must be pinned for a scenario's runs to be alike, today and at another date.

namespace retake::cli {

/// One run. It has a capture only where it had no problem, and neither where it was cancelled.
struct Trial {
  std::optional<Capture> capture;
  std::vector<Problem> problems;
};

struct PinSearch {
  /// The capture must carry the pins.
  std::function<Trial(const Pins&)> run;
  /// The same with a date that stands still during work.
  std::function<Trial(const Pins&)> run_as_if_instant;
  std::function<bool(const Capture&, const Capture&)> alike;

  bool has_seed = false;  ///< The scenario's own keys.
  bool has_clock = false;
  bool has_schedule = false;
  /// Otherwise what varies is still found, and nothing is pinned.
  bool may_pin = true;
  bool needs_seed = false;  ///< Whether or not the runs are alike without one.
  /// Pins that were needed before. Their values are kept, and they go only after more runs.
  Pins earlier;
  std::int64_t runs = 2;  ///< How many must be alike, beside the one at another date.
  std::int64_t now = 0;   ///< Seconds since 1970.
};

/// Runs that were made with the same pins.
struct Samples {
  Capture first;
  std::int64_t alike = 1;         ///< How many are as `first`, itself included.
  std::vector<Capture> variants;  ///< Those that are not.
};

struct SearchResult {
  /// With its pins. Absent where nothing makes the runs alike.
  std::optional<Capture> steady;
  /// Where there is none: runs that differ, with as much pinned as could be, or else the problems
  /// of a run that failed. Both are empty after a cancellation.
  std::vector<Capture> varying;
  std::vector<Problem> problems;
  /// A run of each other outcome that was seen on the way.
  std::vector<Capture> others;
  /// Why `steady` was not tried at another date, where it should have been.
  std::optional<Problem> date_unchecked;
};

/// `known` are runs that passed already.
SearchResult search_pins(const PinSearch& search, Samples known);

/// More for a quick scenario, since a variation with few values can hide in few runs.
std::int64_t runs_to_agree(std::int64_t run_nanoseconds);

}  // namespace retake::cli
