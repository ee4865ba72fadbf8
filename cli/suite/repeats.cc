#include "cli/suite/repeats.h"

#include <algorithm>
#include <ctime>
#include <set>

#include "base/os/clock.h"
#include "base/text.h"
#include "cli/interrupts.h"
#include "cli/suite/host_folders.h"
#include "cli/suite/text_test.h"
#include "compare/compare.h"
#include "report/diff_text.h"

namespace retake::cli {
namespace {

std::string declared_outside_effects(const Scenario& scenario) {
  if (scenario.host_network) return "it uses the host's network";
  const std::vector<std::string> folders = real_folders_of(scenario, false);
  return folders.empty() ? "" : format("it may change the real folder {}", folders.front());
}

bool is_unconfined(const Capture& run, const char* what) {
  if (!run.evidence) return false;
  const auto found = run.evidence->enforcement.find(what);
  return found != run.evidence->enforcement.end() &&
         found->second.level == Enforcement::Level::kNotEnforced;
}

/// Without a sandbox, only the tracer can show that a run kept to its own folders.
std::string observed_outside_effects(const Capture& run) {
  const bool open_files = is_unconfined(run, "filesystem");
  const bool open_network = is_unconfined(run, "network");
  if (!open_files && !open_network) return "";
  if (run.observe == Observe::kSample) return "it is neither confined nor traced";
  // No access lists what is done there.
  if (open_files && run.evidence->resources.contains("names_in_tmp")) {
    return "it is not confined, and wrote in /tmp";
  }
  for (const Access& access : run.accesses) {
    if (access.refused || access.kind == "listen") continue;
    if (access.kind == "connect" || access.kind == "send" ? open_network : open_files) {
      return format("it is not confined, and reached {}", access.target);
    }
  }
  return "";
}

/// A program that hangs under a pin should not cost each try its whole time-out.
Scenario with_short_deadline(Scenario scenario, Nanos run_time) {
  constexpr std::int64_t kLeastMs = 10'000;
  constexpr std::int64_t kSlowdown = 10;
  scenario.timeout_ms =
      std::min(scenario.timeout_ms, std::max(kLeastMs, kSlowdown * run_time / kMillisecond));
  return scenario;
}

Trial trial_of(const Scenario& scenario, capture::RunResult run) {
  if (run.cancelled_by != 0) return {};
  Trial trial{.problems = std::move(run.problems)};
  // A text test has its own rules for exit statuses.
  if (text_format_of(scenario.origin.path)) run.unexpected_exits.clear();
  for (const auto* more : {&run.unscripted, &run.unexpected_exits}) {
    trial.problems.insert(trial.problems.end(), more->begin(), more->end());
  }
  if (trial.problems.empty()) trial.capture = std::move(run.capture);
  return trial;
}

std::vector<const Capture*> addresses_of(const std::vector<Capture>& runs) {
  std::vector<const Capture*> addresses;
  addresses.reserve(runs.size());
  for (const Capture& run : runs) addresses.push_back(&run);
  return addresses;
}

std::string note_on_guesses(const std::vector<StepRecord>& steps) {
  const auto was_guessed = [](const StepRecord& step) { return !step.guessed.empty(); };
  const auto first = std::find_if(steps.begin(), steps.end(), was_guessed);
  if (first == steps.end()) return "";
  const auto more = std::count_if(first + 1, steps.end(), was_guessed);
  return format("readiness was guessed at `{}`{}{}, since {}; a `wait` for some text makes it sure",
                first->step, first->line > 0 ? format(" in line {}", first->line) : "",
                more > 0 ? " and " + count_of(more, "later step") : "", first->guessed);
}

}  // namespace

Pins pins_that_apply(const Scenario& scenario, const Pins& stored) {
  if (stored.empty() || !declared_outside_effects(scenario).empty()) return {};
  return pins_left_to(scenario, stored);
}

capture::RunResult run_with_pins(const Scenario& scenario, const capture::RunOptions& options,
                                 const Pins& pins) {
  if (pins.empty()) return capture::run_scenario(scenario, options);
  capture::RunResult run = capture::run_scenario(with_pins(scenario, pins), options);
  if (run.capture) run.capture->pins = pins;
  return run;
}

std::string outside_effects_of(const Scenario& scenario, const capture::RunOptions& options,
                               const Capture* run) {
  if (std::string why = declared_outside_effects(scenario); !why.empty()) return why;
  if (!options.allow_write.empty()) return format("it may write to {}", options.allow_write[0]);
  return run != nullptr ? observed_outside_effects(*run) : "";
}

bool runs_are_alike(const Scenario& scenario, const Capture& a, const Capture& b) {
  if (!text_format_of(scenario.origin.path)) {
    return compare::compare(a, b, scenario.ignore).differences.empty();
  }
  const auto changes = compare_text_runs(scenario, a, b);
  return changes && changes->differences.empty();
}

SearchResult repeat_and_pin(const Scenario& scenario, const RepeatSettings& settings, Samples known,
                            std::int64_t run_nanoseconds) {
  capture::RunOptions options = settings.options;
  options.follow = nullptr;
  const Scenario hurried = with_short_deadline(scenario, run_nanoseconds);
  using HostSpeed = capture::RunOptions::HostSpeed;
  const auto run_at = [&](HostSpeed speed, const Pins& pins) -> Trial {
    if (interrupt_pending()) return {};
    options.host_speed = speed;
    const bool is_as_written = pins.empty() && speed != HostSpeed::kInstant;
    return trial_of(scenario, run_with_pins(is_as_written ? scenario : hurried, options, pins));
  };
  bool is_slow = false;
  const auto run = [&](const Pins& pins) {
    is_slow = !is_slow;
    return run_at(is_slow ? HostSpeed::kSlow : HostSpeed::kReal, pins);
  };
  return search_pins(
      {.run = run,
       .run_as_if_instant = [&](const Pins& pins) { return run_at(HostSpeed::kInstant, pins); },
       .alike = [&](const Capture& a, const Capture& b) { return runs_are_alike(scenario, a, b); },
       .has_seed = scenario.random_seed.has_value(),
       .has_clock = scenario.clock.has_value(),
       .has_schedule = scenario.schedule.has_value(),
       .may_pin = scenario.observe != Observe::kSample,
       .needs_seed = settings.needs_seed,
       .earlier = settings.earlier,
       .runs = std::max(settings.least_runs, runs_to_agree(run_nanoseconds)),
       .now = std::time(nullptr)},
      std::move(known));
}

SearchResult run_and_pin(const Scenario& scenario, const RepeatSettings& settings,
                         const Pins& pins) {
  if (interrupt_pending()) return {};
  const Nanos started = monotonic_now();
  Trial first = trial_of(scenario, run_with_pins(scenario, settings.options, pins));
  if (!first.capture) return {.problems = std::move(first.problems)};
  return repeat_and_pin(scenario, settings, {std::move(*first.capture)}, monotonic_now() - started);
}

report::Variation variation_between(const Scenario& scenario, const std::vector<Capture>& runs) {
  return report::find_variation(addresses_of(runs), scenario.ignore);
}

std::string variation_summary(const SearchResult& found) {
  const Pins& tried = found.varying.front().pins;
  return tried.empty() ? "varies from run to run"
                       : format("varies from run to run, even with {}", pins_text(tried));
}

std::string variation_report(const Scenario& scenario, const std::vector<Capture>& runs) {
  if (text_format_of(scenario.origin.path)) {
    const auto changes = compare_text_runs(scenario, runs[0], runs[1]);
    if (!changes) return changes.error().message + "\n";
    return report::diff_text(*changes) +
           "If that is no change in behaviour, write such a line as a pattern that ends in "
           "` (re)` or ` (glob)`.\n";
  }
  const std::string text = report::variation_text(variation_between(scenario, runs));
  return text.empty() ? report::diff_text(compare::compare(runs[0], runs[1], scenario.ignore))
                      : text;
}

std::optional<std::string> unexplained_difference(const Scenario& scenario, const Capture& seen,
                                                  const SearchResult& found, bool values_only) {
  std::vector<const Capture*> runs = addresses_of(found.others);
  runs.insert(runs.begin(), &*found.steady);
  std::set<std::string> varying;
  for (const auto& item : report::find_variation(runs, scenario.ignore).items) {
    varying.insert(item.place);
  }
  for (const auto& item : report::find_variation({runs[0], &seen}, scenario.ignore).items) {
    if (!varying.contains(item.place) || (values_only && !item.fixed)) return item.place;
  }
  return std::nullopt;
}

std::string pins_text(const Pins& pins) {
  std::vector<std::string> parts;
  const Json keys = keys_of(pins);
  for (const JsonMember& member : keys.members()) {
    parts.push_back(format("`{}: {}`", member.key, member.value.text()));
  }
  if (parts.size() < 2) return join(parts, "");
  return format("{} and {}", join({parts.begin(), parts.end() - 1}, ", "), parts.back());
}

std::vector<std::string> notes_on_written(const Capture& capture, const Pins& earlier) {
  std::vector<std::string> notes;
  if (!capture.pins.empty()) {
    notes.push_back(format("pinned {}, since runs differ otherwise", pins_text(capture.pins)));
  } else if (!earlier.empty()) {
    notes.push_back(format("no longer pins {}", pins_text(earlier)));
  }
  if (!capture.evidence) return notes;
  if (std::string note = note_on_guesses(capture.evidence->steps); !note.empty()) {
    notes.push_back(std::move(note));
  }
  return notes;
}

std::string note_on_single_run(const std::string& outside_effects) {
  return format("run only once, since {}; `retake test --repeat N` shows whether runs agree",
                outside_effects);
}

std::string note_on_unchecked_date(const Problem& cause) {
  return format("not tried at another date, since on the virtual clock: {}",
                cause.summary.substr(0, cause.summary.find('\n')));
}

}  // namespace retake::cli
