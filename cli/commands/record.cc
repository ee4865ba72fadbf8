#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/cassettes.h"
#include "cli/command.h"
#include "cli/interrupts.h"
#include "cli/output.h"
#include "cli/record/record_options.h"
#include "cli/record/recorder.h"
#include "cli/record/stabilize.h"
#include "cli/suite/owners.h"
#include "cli/suite/repeats.h"
#include "cli/target_flags.h"
#include "normalize/variables.h"
#include "schemas/capture_file.h"
#include "schemas/names.h"
#include "schemas/policy.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

constexpr std::int64_t kLongestRecordingMs = 3'600'000;
constexpr std::int64_t kMostRecordedBytes = 256'000'000;

struct Recording {
  RecordedSteps script;
  capture::RunResult run;
  std::string outside_effects;  ///< Why it must not be replayed unasked.
  std::int64_t started_at = 0;
  std::int64_t busy_ms = 0;
  std::int64_t output_bytes = 0;
};

Result<> refuse_to_overwrite(const RecordOptions& record_options, bool force) {
  RETAKE_TRY(BaselineOwners().check_unshared(record_options.path, ""));
  std::vector<std::pair<std::string, Stored>> paths = {
      {record_options.path, Stored::kScenario},
      {baseline_path_of(record_options.path), Stored::kBaseline}};
  if (record_options.record_network)
    paths.emplace_back(record_options.cassette_path(), Stored::kCassette);
  for (const auto& [path, kind] : paths) {
    RETAKE_TRY(check_output_path(path, kind));
    RETAKE_TRY(check_name_is_free(path, kind));
    if (force || !path_exists(path)) continue;
    return fail(Status::kBadInput,
                "{} exists; choose another name with -o, or replace it with --force", path);
  }
  return {};
}

/// Makes a secret of each value that its shape, its name or retake's own environment gives away, in
/// the command and in what was typed.
Result<> note_secrets(const RecordOptions& record_options, RecordedSteps& script) {
  RETAKE_ASSIGN(const auto normalizer, normalize::Normalizer::create({}));
  std::vector<std::string> texts = record_options.words;
  texts.push_back(shell_join(record_options.words));  // A flag names the word after it.
  texts.emplace_back();
  for (const Step& step : script.steps) {
    const bool types = types_text(step);
    if (types) texts.back() += step.value.text();
    if (!types && !texts.back().empty()) texts.emplace_back();
  }
  for (const std::string& text : texts) {
    for (const std::string& value : normalizer.undeclared_secrets(text)) script.add_secret(value);
    for (const auto& [name, value] : normalize::own_secrets_in(text)) script.add_secret(value);
  }
  return {};
}

std::int64_t longest_run_allowed(const capture::RunOptions& options) {
  std::int64_t longest = kLongestRecordingMs;
  for (const Policy* policy : options.policies) {
    longest = std::min(longest, policy->max_timeout_ms.value_or(longest));
  }
  return longest;
}

/// Under the seed that a baseline would get, the person sees the random values that it will hold.
Pins pins_for_live_run(const Scenario& scenario, const capture::RunOptions& options) {
  const bool is_confined =
      options.sandbox_mode.value_or(scenario.sandbox.mode) != SandboxMode::kOff;
  if (!is_confined || scenario.observe == Observe::kSample || options.record_network ||
      !outside_effects_of(scenario, options, nullptr).empty()) {
    return {};
  }
  return pins_left_to(scenario, {.random_seed = 1});
}

/// As on a host without ptrace, or where the program is a debugger.
bool could_not_be_traced(const capture::RunResult& run) {
  if (!run.capture) return run.status() == Status::kRefused;
  const auto& unknowns = run.capture->residual_unknowns;
  return run.cancelled_by == 0 && std::any_of(unknowns.begin(), unknowns.end(), [](const auto& it) {
           return dimension_named(it.scope) == Dimension::kProcess;
         });
}

/// `input` is entered first, and then holds all that was.
Recording record_once(const Scenario& scenario, capture::RunOptions options, const Pins& pins,
                      std::deque<Step>& input) {
  Recording recording{.started_at = std::time(nullptr)};
  const Nanos started = monotonic_now();
  RawConsole console;
  InputRecorder recorder(console, recording.script);
  recorder.start_with(std::move(input));
  options.driver = &recorder;
  recording.run = run_with_pins(scenario, options, pins);
  if (recording.run.capture) {
    recording.outside_effects = outside_effects_of(scenario, options, &*recording.run.capture);
  }
  recording.busy_ms = (monotonic_now() - started - recorder.idle_time()) / kMillisecond;
  recording.output_bytes = recorder.output_bytes();
  input = recorder.input();
  return recording;
}

Result<Recording> record_live(const RecordOptions& record_options,
                              const capture::RunOptions& options) {
  RETAKE_ASSIGN(Json document, record_options.document({}));
  for (const std::string& word : record_options.missing_inputs(document)) {
    say(format("note: the workspace starts empty; to have {0} in it, add --from {0}",
               shell_quote(word)));
  }
  document.set("stdio", "terminal");
  RETAKE_ASSIGN(Scenario scenario, scenario_at(record_options.path, document));
  scenario.timeout_ms = scenario.idle_timeout_ms = longest_run_allowed(options);
  scenario.limits.output_bytes = kMostRecordedBytes;
  if (auto problems = capture::check_scenario(scenario, options); !problems.empty()) {
    for (Problem& problem : problems) problem.place = {};  // The file does not exist yet.
    return fail(to_error(problems));
  }
  if (options.record_network) RETAKE_TRY(CassetteOwners().check_may_record(scenario));
  if (isatty(STDIN_FILENO) != 0) say("recording until the program ends, or you press Ctrl+]");

  std::deque<Step> input;
  const Pins pins = pins_for_live_run(scenario, options);
  Recording recording = record_once(scenario, options, pins, input);
  if (pins.empty() || !could_not_be_traced(recording.run)) return recording;
  if (recording.run.capture)
    say("this cannot run under a seed; starting again with the same input");
  return record_once(scenario, options, {}, input);
}

Result<Json> recorded_document(const RecordOptions& record_options, const Recording& recording,
                               const capture::RunOptions& options) {
  RETAKE_ASSIGN(Json document, record_options.document(recording.script));
  if (!recording.script.steps.empty() ||
      recording.run.capture->exit.reason == ExitReason::kStopped) {
    document.set("steps", recording.script.written_steps());
  }
  RETAKE_ASSIGN(const Scenario defaults, scenario_at(record_options.path, document));
  if (defaults.stdio != Stdio::kTerminal) document.set("stdio", "terminal");
  if (recording.output_bytes > defaults.limits.output_bytes / 2) {
    const std::int64_t limit =
        std::min((recording.output_bytes / 250'000 + 1) * 1'000'000, kMostRecordedBytes);
    document.set("limits", Json::object({{"output_bytes", limit}}));
  }
  if (recording.busy_ms > defaults.timeout_ms / 2) {
    const std::int64_t limit =
        std::min((recording.busy_ms / 30'000 + 1) * 60'000, longest_run_allowed(options));
    document.set("timeout_ms", limit);
    document.set("idle_timeout_ms", limit);
  }
  return document;
}

Result<Status> write_recording(const RecordOptions& record_options, const Recording& recording,
                               const Steadied& steadied) {
  const std::string baseline = baseline_path_of(record_options.path);
  RETAKE_TRY(write_output(record_options.path,
                          scenario_file_text(record_options.path, steadied.document),
                          Stored::kScenario));
  for (const std::string& note : steadied.notes) say(note);
  for (const RecordedSteps::Secret& secret : recording.script.secrets) {
    say(format("a secret was left out; set {} to it to run the scenario", secret.variable));
  }
  if (!steadied.capture) {
    if (const auto& cassette = recording.run.cassette; cassette && !cassette->replaces_another) {
      RETAKE_TRY(store_cassette(cassette));  // Mending the scenario needs it.
    }
    if (steadied.problems.empty()) {
      say(
          format("wrote {0} but no baseline, which takes another run, and {1}; for that, run "
                 "`retake test -u {0}`",
                 shell_quote(record_options.path), recording.outside_effects));
      return Status::kPassed;
    }
    const Status status = say_problems(steadied.problems);
    say(format("wrote {0} but no baseline; once it is mended, run `retake test -u {0}`",
               shell_quote(record_options.path)));
    return status;
  }
  RETAKE_TRY(store_cassette(recording.run.cassette));
  RETAKE_TRY(write_output(baseline, write_capture(*steadied.capture, false), Stored::kBaseline));
  say(format("wrote {} and {}", record_options.path,
             record_options.record_network
                 ? format("{}, and the cassette {}", baseline, record_options.cassette_path())
                 : baseline));
  say(recording.outside_effects.empty()
          ? format("replays are alike; check it with `retake test {}`",
                   shell_quote(record_options.path))
          : note_on_single_run(recording.outside_effects));
  return Status::kPassed;
}

Result<Status> run_record(const Arguments& arguments) {
  if (arguments.program.empty() || arguments.program[0].empty()) {
    return fail(Status::kBadInput,
                "name the program after --, as in `retake record -- vim notes.txt`");
  }
  RETAKE_ASSIGN(TargetOptions target, read_target_flags(arguments));
  const RecordOptions record_options{.path = arguments.has("--output")
                                                 ? arguments.value("--output")
                                                 : default_scenario_path(arguments.program[0]),
                                     .words = arguments.program,
                                     .inputs = arguments.values("--from"),
                                     .size = console_size(),
                                     .record_network = target.run.record_network};
  if (record_options.path == "-")
    return fail(Status::kBadInput, "-o needs a file, for the baseline to go beside");
  RETAKE_TRY(refuse_to_overwrite(record_options, arguments.has("--force")));
  RETAKE_TRY(make_folders(parent_path(record_options.path)));

  defer_interrupts();
  target.run.evidence = false;
  RETAKE_ASSIGN(Recording recording, record_live(record_options, target.run));
  for (const std::string& notice : recording.run.host_notices) say("note: " + notice);
  if (!recording.run.problems.empty() || !recording.run.capture) {
    const Status status = say_problems(recording.run.problems);
    say("nothing was written");
    return status;
  }

  RETAKE_TRY(note_secrets(record_options, recording.script));
  for (const RecordedSteps::Secret& secret : recording.script.secrets) {
    setenv(secret.variable.c_str(), secret.value.c_str(), 1);
  }
  target.run = replaying(target.run, recording.run.cassette);
  RETAKE_ASSIGN(Json document, recorded_document(record_options, recording, target.run));
  const LiveRun live{*recording.run.capture, recording.started_at,
                     !recording.script.secrets.empty()};
  if (!recording.outside_effects.empty()) {
    // Only a run that takes the steps has their screens, and only a replay names the secrets.
    const bool is_whole =
        document.find("steps") == nullptr && !live.has_secrets && !recording.run.cassette;
    return write_recording(record_options, recording,
                           {document, is_whole ? recording.run.capture : std::nullopt});
  }
  if (isatty(STDERR_FILENO) != 0) say("replaying");
  const Steadied steadied =
      stabilize_scenario(record_options.path, std::move(document), target.run, live);
  return write_recording(record_options, recording, steadied);
}

Command describe_record() {
  Command command{
      .usage = "-- CMD...",
      .description =
          "Runs a program in your terminal, in a fresh workspace, and writes what you did as a "
          "scenario with its baseline. Ctrl+] ends the recording before the program ends. "
          "Without a terminal, standard input is typed.\n"
          "The scenario is replayed at once. Where replays differ, the baseline pins a seed, a "
          "clock or a schedule, or the scenario gains a pattern.\n"
          "Passwords, and values that a name or a shape gives away, become references to secret "
          "variables.",
      .takes_program = true,
      .flags = {{"--output", "FILE", "The scenario to write; by default CMD.retake.yaml", 'o'},
                {"--from", "PATH", "Put this file, or this folder's content, in the workspace", 0,
                 true},
                {"--force", "", "Replace the scenario, its baseline and its cassette"}},
      .run = run_record};
  add_recording_flags(command);
  add_target_flags(command);
  return command;
}

const CommandEntry kRecordEntry("record", "Turn a real run into a scenario and its baseline",
                                describe_record);

}  // namespace
}  // namespace retake::cli
