#include "cli/cassettes.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/os/signals.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/suite/repeats.h"

namespace retake::cli {
namespace {

/// Says how a program failed, unless the scenario expects that.
std::optional<Problem> unexpected_failure(const Exit& exit, const Expectations& expect) {
  if (exit.reason != ExitReason::kExited) return std::nullopt;
  if (exit.code.value_or(0) != 0 && exit.code != expect.exit_code) {
    return Problem{.summary = format("the target exited with code {}", *exit.code),
                   .detail = format("expect: {{exit_code: {}}}", *exit.code)};
  }
  if (exit.signal && exit.signal != expect.signal) {
    return Problem{.summary = format("the target was ended by {}", signal_name(*exit.signal)),
                   .detail = format("expect: {{signal: {}}}", signal_name(*exit.signal))};
  }
  return std::nullopt;
}

/// An outage, or a target that fails early, must not cost a good cassette.
void guard_old_cassette(const Scenario& scenario, capture::RunResult& run) {
  std::optional<Problem> failure;
  for (const Exit& exit : run.cassette->exits) {
    if (!failure) failure = unexpected_failure(exit, scenario.expect);
  }
  if (!failure) return;
  run.problems.push_back(
      {.summary = format("{}, so the cassette is kept as it was", failure->summary),
       .detail = format("If that is meant, add `{}` to the scenario, or delete {}.",
                        failure->detail, run.cassette->path)});
}

bool went_well(const capture::RunResult& run) {
  return run.capture && run.problems.empty() && run.unscripted.empty() && run.cancelled_by == 0;
}

/// What went wrong after a request that did not fit is likely to follow from that request.
void blame_first_misfit(capture::RunResult& replay) {
  if (!replay.unscripted.empty()) {
    replay.problems.insert(replay.problems.begin(), std::move(replay.unscripted.front()));
    replay.unscripted.clear();
  }
  if (replay.problems.empty()) return;
  Problem& first = replay.problems.front();
  first.summary = "the recording does not replay: " + first.summary;
  first.place = {};  // It would point into a cassette that is not written.
}

void check_same_exit(const Exit& recorded, capture::RunResult& replay) {
  const Exit& replayed = replay.capture->exit;
  if (replayed.code == recorded.code && replayed.signal == recorded.signal) return;
  const auto shown = [](const Exit& exit) {
    return exit.signal ? signal_name(*exit.signal) : format("code {}", exit.code.value_or(0));
  };
  replay.problems.push_back(
      {.summary = format("the target ended with {}, and with {} while it was recorded",
                         shown(replayed), shown(recorded)),
       .detail = "Every request fitted. The target may check a secret that the cassette holds only "
                 "a stand-in for, such as a signature."});
}

}  // namespace

capture::RunOptions replaying(capture::RunOptions options,
                              const std::optional<capture::NewCassette>& cassette) {
  options.record_network = options.network.only_missing = options.network.prune = false;
  options.resolve.clear();
  options.upstream_ca.clear();
  if (cassette) options.network.cassette_text = cassette->text;
  return options;
}

capture::RunResult run_and_replay(const Scenario& scenario, const capture::RunOptions& options,
                                  const Pins& pins) {
  const bool is_online = options.record_network && !scenario.replay.cassette.empty();
  capture::RunResult run = run_with_pins(scenario, options, is_online ? Pins() : pins);
  if (!run.cassette) return run;
  if (went_well(run) && run.cassette->replaces_another) guard_old_cassette(scenario, run);
  if (!went_well(run)) {
    run.notes.push_back(format("the run failed, so {} was not written", run.cassette->path));
    run.cassette.reset();
    return run;
  }
  capture::RunOptions offline = replaying(options, run.cassette);
  offline.follow = nullptr;
  offline.keep = false;
  capture::RunResult replay = run_with_pins(scenario, offline, pins);
  if (went_well(replay)) check_same_exit(run.capture->exit, replay);
  replay.kept_path = std::move(run.kept_path);
  for (std::string& note : run.notes) {
    if (std::find(replay.notes.begin(), replay.notes.end(), note) == replay.notes.end()) {
      replay.notes.push_back(std::move(note));
    }
  }
  if (went_well(replay)) {
    replay.cassette = std::move(run.cassette);
  } else {
    blame_first_misfit(replay);
    replay.notes.push_back(format("{} was not written", run.cassette->path));
  }
  return replay;
}

Result<> store_cassette(const std::optional<capture::NewCassette>& cassette) {
  if (!cassette || (!cassette->replaces_another && path_exists(cassette->path))) return {};
  RETAKE_TRY(make_folders(parent_path(cassette->path)));
  return write_file_atomically(cassette->path, cassette->text);
}

}  // namespace retake::cli
