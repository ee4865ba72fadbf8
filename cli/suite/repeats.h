#pragma once

#include <string>
#include <vector>

#include "capture/run.h"
#include "cli/suite/pin_search.h"
#include "report/flakiness.h"

// The runs that come before an expected output is written, for `test -u`, `review` and `record`.

namespace retake::cli {

/// Those of the stored pins that apply. None does where the scenario names a real folder or the
/// host's network, as what a seed gives is no secret.
Pins pins_that_apply(const Scenario& scenario, const Pins& stored);

/// The capture carries the pins.
capture::RunResult run_with_pins(const Scenario& scenario, const capture::RunOptions& options,
                                 const Pins& pins);

/// Why a run must not be repeated unasked, as in "it uses the host's network". Empty where it may.
/// `run` is null before the first.
std::string outside_effects_of(const Scenario& scenario, const capture::RunOptions& options,
                               const Capture* run);

/// Whether two runs would have the same expected output.
bool runs_are_alike(const Scenario& scenario, const Capture& a, const Capture& b);

struct RepeatSettings {
  capture::RunOptions options;  ///< They must keep the run offline.
  Pins earlier;
  std::int64_t least_runs = 1;
  bool needs_seed = false;
};

/// search_pins with real runs, of which one took `run_nanoseconds`.
SearchResult repeat_and_pin(const Scenario& scenario, const RepeatSettings& settings, Samples known,
                            std::int64_t run_nanoseconds);
/// The same, after a first run with these pins.
SearchResult run_and_pin(const Scenario& scenario, const RepeatSettings& settings,
                         const Pins& pins);

report::Variation variation_between(const Scenario& scenario, const std::vector<Capture>& runs);
/// One line, for a search that found only runs that differ.
std::string variation_summary(const SearchResult& found);
/// What varies between these runs and what to do about it, for a terminal.
std::string variation_report(const Scenario& scenario, const std::vector<Capture>& runs);

/// The first place where `seen` is unlike the steady run, though all other runs agree there.
/// With `values_only`, it must also be no more than a generated value that differs.
std::optional<std::string> unexplained_difference(const Scenario& scenario, const Capture& seen,
                                                  const SearchResult& found, bool values_only);

/// "`random_seed: 1` and `clock: 2020-01-01T00:00:00Z`"
std::string pins_text(const Pins& pins);

/// What a user should know of a run that becomes the expected output: its pins, those that went,
/// and where readiness was guessed. One line each.
std::vector<std::string> notes_on_written(const Capture& capture, const Pins& earlier);
/// For a result of outside_effects_of.
std::string note_on_single_run(const std::string& outside_effects);
/// For SearchResult::date_unchecked.
std::string note_on_unchecked_date(const Problem& cause);

}  // namespace retake::cli
