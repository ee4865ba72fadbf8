#include "cli/pause/pause.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "cli/output.h"
#include "cli/record/recorder.h"
#include "report/console.h"
#include "report/escaping.h"
#include "schemas/document/yaml.h"
#include "schemas/policy.h"
#include "schemas/scenario/step_text.h"
#include "schemas/scenario/verbs.h"

namespace retake::cli {
namespace {

/// The terminal is in its usual mode, so a read gives one line. Nothing after Ctrl+D, or once the
/// run is over.
std::optional<std::string> read_typed_line(capture::LiveRun& run) {
  bool readable = false;
  const FdWatch watch(run.loop(), STDIN_FILENO, FdWatch::kReadable,
                      [&](unsigned) { readable = true; });
  if (!run.serve_until([&] { return readable; })) return std::nullopt;
  char line[4096];
  const ssize_t size = read(STDIN_FILENO, line, sizeof line);
  if (size <= 0) return std::nullopt;
  return std::string(trim({line, static_cast<size_t>(size)}));
}

}  // namespace

void Pause::on_failure(const Problem& failure, const std::string& program) {
  failure_ = failure;
  program_ = program;
}

void Pause::drive(capture::LiveRun& run) {
  if (is_capable_terminal(STDERR_FILENO)) print_to_stderr("\r\x1b[K");  // The progress line.
  Problem heading = *failure_;
  heading.detail.clear();
  print_to_stderr(report::problem_text(heading, "", use_color(STDERR_FILENO)));
  print_steps(run.emulator() != nullptr ? take_keys(run) : take_shell_lines(run));
}

RecordedSteps Pause::take_keys(capture::LiveRun& run) {
  say("paused; the program has your keys until you press Ctrl+]");
  RecordedSteps typed;
  RawConsole console;
  mirror_.emplace(console, *run.emulator(), "Paused, Ctrl+] ends. " + failure_->summary);
  InputRecorder(console, typed).drive(run);
  mirror_.reset();
  // A recording adds these for a replay to end in, and the scenario goes on after them.
  std::erase_if(typed.steps, [](const Step& step) { return step.is<verb::Snapshot>(); });
  if (!typed.steps.empty() && typed.steps.back().is<verb::Signal>()) typed.steps.pop_back();
  return typed;
}

RecordedSteps Pause::take_shell_lines(capture::LiveRun& run) {
  say("paused; each line that you type runs in the scenario's shell, until you press Ctrl+D");
  const int input_flags = fcntl(STDIN_FILENO, F_GETFL);
  RecordedSteps typed;
  for (;;) {
    print_to_stderr("$ ");
    const std::optional<std::string> line = read_typed_line(run);
    fcntl(STDIN_FILENO, F_SETFL, input_flags);  // A watch makes it non-blocking.
    if (!line) break;
    if (line->empty()) continue;
    typed.steps.push_back(make_step("run", literal_in_scenario(*line)));
    const std::optional<Problem> problem = run.perform(typed.steps.back());
    if (!output_.empty()) on_output("\n");
    if (problem) say(problem->summary);
  }
  print_to_stderr("\n");
  return typed;
}

void Pause::on_output(std::string_view bytes) {
  if (mirror_) return;
  output_ += bytes;
  const size_t whole = output_.rfind('\n') + 1;
  if (whole == 0) return;
  print_to_stderr(report::safe_lines(std::string_view(output_).substr(0, whole), ""));
  output_.erase(0, whole);
}

void Pause::on_turn() {
  if (mirror_) mirror_->update();
}

void Pause::print_steps(const RecordedSteps& typed) const {
  if (typed.steps.empty()) return;
  Json steps = typed.written_steps();
  for (Json& step : steps.items()) {
    if (!program_.empty() && step.find("run") == nullptr) step.set("in", program_);
  }
  say(format("what you did, as steps for {}:", to_string(failure_->place)));
  print_to_stderr(report::safe_lines(to_yaml(steps), "  "));
  for (const RecordedSteps::Secret& secret : typed.secrets)
    say(format("a password was left out; set {} to it", secret.variable));
}

Result<> check_can_pause(const capture::RunOptions& options) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDERR_FILENO) == 0)
    return fail(Status::kBadInput, "--pause needs a terminal on standard input and standard error");
  if (std::any_of(options.policies.begin(), options.policies.end(),
                  [](const Policy* policy) { return policy->max_timeout_ms.has_value(); })) {
    return fail(Status::kRefused,
                "--pause lifts a run's deadlines, and the policy has max_timeout_ms");
  }
  return {};
}

}  // namespace retake::cli
