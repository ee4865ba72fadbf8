#include "capture/normalize.h"

#include <sys/utsname.h>

#include <algorithm>

#include "base/text.h"
#include "base/version.h"
#include "capture/frames.h"
#include "capture/normalize_terminal.h"
#include "fsdiff/effects.h"

namespace retake::capture {
namespace {

using normalize::Normalizer;

normalize::Completeness ending_of(bool cut) {
  return cut ? normalize::Completeness::kCut : normalize::Completeness::kWhole;
}

Streams normalize_streams(ObservedOutput& output, const Normalizer& normalizer) {
  const auto joined = [&](std::string& raw) {
    std::vector<std::string> items;
    std::string text = normalizer.text(std::exchange(raw, {}), ending_of(output.is_cut()));
    if (!text.empty()) items.push_back(std::move(text));
    return items;
  };
  return {joined(output.out), joined(output.err)};
}

void add_output(Observation& observation, const Normalizer& normalizer,
                const fsdiff::NormalizeHooks& filter, Capture& capture) {
  std::set<std::string_view> limits;
  const auto add_program = [&](ObservedOutput& output, auto& program) {
    if (output.is_cut()) limits.insert(output.cut_by);
    program.terminal = normalize_terminal(output, normalizer);
    if (!output.on_terminal) program.streams = normalize_streams(output, normalizer);
  };
  if (observation.target) add_program(*observation.target, capture);
  for (ObservedProgram& program : observation.programs) {
    add_program(program.output,
                capture.programs.emplace_back(ProgramCapture{program.name, program.exit}));
  }
  for (ObservedCommand& command : observation.commands) {
    CommandCapture& line = capture.commands.emplace_back(
        CommandCapture{normalizer.secrets_only(command.command), command.exit});
    add_program(command.output, line);
    line.filesystem_effects = effects(
        command.files_before, command.files_after.value_or(observation.files_after), filter);
  }
  for (const StepChoice& choice : observation.choices)
    capture.steps.push_back({normalizer.secrets_only(choice.step), choice.taken});
  for (const std::string_view limit : limits)
    capture.truncations.push_back({Dimension::kTerminal, std::string(limit)});
}

void add_files(const Observation& observation, const fsdiff::NormalizeHooks& filter,
               Capture& capture) {
  const fsdiff::Snapshot* before = &observation.files_before;
  std::set<std::string> limits = before->limits_passed;
  for (const ObservedCheckpoint& checkpoint : observation.checkpoints) {
    capture.checkpoints.push_back({checkpoint.name, effects(*before, checkpoint.files, filter)});
    before = &checkpoint.files;
    limits.insert(before->limits_passed.begin(), before->limits_passed.end());
  }
  const auto add_limits = [&](const fsdiff::Snapshot& files) {
    limits.insert(files.limits_passed.begin(), files.limits_passed.end());
  };
  add_limits(observation.files_after);
  for (const ObservedCommand& command : observation.commands) {
    add_limits(command.files_before);
    if (command.files_after) add_limits(*command.files_after);
  }
  for (const std::string& limit : limits) {
    capture.truncations.push_back({Dimension::kFilesystem, limit});
  }
  capture.filesystem_effects = effects(observation.files_before, observation.files_after, filter);
  for (Unobserved& unread : unobserved(observation.files_before, observation.files_after, filter)) {
    capture.residual_unknowns.push_back(std::move(unread));
  }
}

void add_manifest(const RunHost& host, Executor& executor, Evidence& evidence) {
  utsname system{};
  ::uname(&system);
  auto& manifest = evidence.manifest;
  manifest["retake_version"] = kVersion;
  manifest["libvterm_version"] = pty::vterm_version();
  manifest["platform"] = format("{} {} {}", system.sysname, system.release, system.machine);
  manifest["scenario_sha256"] = host.scenario.origin.sha256;
  manifest["output_sha256"] = executor.log().finish_hash();
  if (host.scenario.script) manifest["script_sha256"] = sha256_hex(*host.scenario.script);
  if (!executor.observation().executable_sha256.empty())
    manifest["executable_sha256"] = executor.observation().executable_sha256;
}

void add_samples(const process::Sampler& sampler, const Normalizer& normalizer,
                 Evidence& evidence) {
  evidence.process_samples = sampler.samples();
  for (ProcessSample& sample : evidence.process_samples) {
    sample.command = normalizer.text(sample.command);
  }
  evidence.resources["peak_tree_memory_kb"] = sampler.peak_memory_kb();
  evidence.resources["peak_processes"] = sampler.peak_processes();
  if (sampler.passed_limit()) {
    evidence.limitations.emplace_back("Samples past limits.processes were not kept.");
  }
}

void round_times(std::int64_t bucket, Evidence& evidence) {
  for (Frame& frame : evidence.frames) frame.at_ms -= frame.at_ms % bucket;
  for (ProcessSample& sample : evidence.process_samples) sample.at_ms -= sample.at_ms % bucket;
}

}  // namespace

Capture normalize_observation(Observation& observation, const Scenario& scenario,
                              const Normalizer& normalizer) {
  Capture capture{scenario.normalization, observation.exit};
  for (Normalization::Pattern& pattern : capture.normalization.patterns) {
    pattern.text = normalizer.secrets_only(pattern.text);
  }
  const fsdiff::NormalizeHooks filter = fsdiff::filter_of(normalizer);
  add_output(observation, normalizer, filter, capture);
  add_files(observation, filter, capture);
  capture.processes.leftovers = observation.leftovers;
  for (auto& command : capture.processes.leftovers) command = normalizer.words(command);
  std::sort(capture.processes.leftovers.begin(), capture.processes.leftovers.end());
  return capture;
}

Evidence gather_evidence(RunHost& host, Executor& executor, const Normalizer& normalizer) {
  OutputLog& log = executor.log();
  Evidence evidence;
  evidence.terminal_size = host.scenario.terminal.size;
  evidence.steps = executor.observation().steps;
  add_frames(log.take_frames(), normalizer, ending_of(log.truncated()), evidence);
  for (StepRecord& step : evidence.steps) step.step = normalizer.secrets_only(step.step);
  evidence.resources = {{"wall_ms", executor.wall_time() / kMillisecond},
                        {"cpu_ms", host.reaper().usage().cpu_us / 1000},
                        {"peak_memory_kb", host.reaper().usage().peak_memory_kb},
                        {"output_bytes", log.total_bytes()}};
  if (host.scenario.observe != Observe::kTrace) {
    evidence.limitations = {
        "Processes are sampled, so short-lived ones may be missing from process_samples.",
        "Files are compared before and after, so a change that was undone is not seen."};
  }
  if (log.frames_joined()) {
    evidence.limitations.emplace_back("Output past limits.frames was joined to the last frame.");
  }
  evidence.enforcement["clock"] = {Enforcement::Level::kNotEnforced, "nothing; `clock` is not set"};
  evidence.enforcement["randomness"] = {Enforcement::Level::kNotEnforced,
                                        "nothing; `random_seed` is not set"};
  host.sandbox().describe(evidence);
  if (host.options.evidence || host.options.frames)
    add_samples(executor.sampler(), normalizer, evidence);
  if (host.options.evidence) add_manifest(host, executor, evidence);
  if (host.options.evidence && !host.options.audit) {
    const fsdiff::NormalizeHooks filter = fsdiff::filter_of(normalizer);
    evidence.files_before = records(executor.observation().files_before, filter);
    evidence.files_after = records(executor.observation().files_after, filter);
  }
  round_times(host.scenario.normalization.time_bucket_ms, evidence);
  return evidence;
}

}  // namespace retake::capture
