#include "capture/steps/step_runner.h"

#include <algorithm>

#include "base/text.h"
#include "capture/failure_state.h"
#include "capture/steps/step_checks.h"
#include "capture/verbs/verbs.h"
#include "schemas/scenario/step_text.h"

namespace retake::capture {
namespace {

bool acts(const Step& step) {
  return !step.key.empty() && !step.is<verb::Wait>() && !step.is<verb::Snapshot>() &&
         !step.is<verb::Checkpoint>() && !step.is<verb::Look>();
}

Result<> perform_once(StepContext& context) {
  const Result<> done =
      std::visit([&](const auto& verb) { return perform(context, verb); }, context.step.action);
  ++context.times_taken;
  context.pieces_sent = 0;
  context.inside_piece = false;
  if (acts(context.step)) context.run.note_action(describe(context.step));
  return done;
}

Result<bool> has_come(StepContext& context, const std::string& text) {
  if (!context.step.is<verb::Run>()) return screen_shows(context, text);
  return context.times_taken > 0 && line_brought(context, text);
}

/// What a line polls for may be waiting for a timer, and nothing tells when it has come.
Result<> pause_between_tries(StepContext& context) {
  constexpr int kLongestPauseMs = 200;
  return perform(context, verb::Advance{std::min(context.times_taken * 5, kLongestPauseMs)});
}

Result<> repeat(StepContext& context) {
  const Step& step = context.step;
  while (!step.until && context.times_taken < step.times) {
    RETAKE_TRY(perform_once(context));
    // Each run of a line has its own output to check.
    if (step.is<verb::Run>() && context.times_taken < step.times)
      RETAKE_TRY(store_and_expect(context));
  }
  while (step.until) {
    RETAKE_ASSIGN(const bool shown, has_come(context, *step.until));
    if (shown) break;
    if (context.times_taken == step.times) {
      context.sought = context.expand(*step.until);
      return fail(Status::kFailed, "\"{}\" did not show after {}", printable(*step.until),
                  count_of(step.times, "time"));
    }
    if (step.is<verb::Run>() && context.times_taken > 0) RETAKE_TRY(pause_between_tries(context));
    RETAKE_TRY(perform_once(context));
  }
  return {};
}

}  // namespace

std::string evidence_name(const Program* program) {
  if (program == nullptr || program->name == kMainProgram) return "";
  return program->role == Program::Role::kRunLine ? kShellName : program->name;
}

std::optional<FailureState> StepRunner::take(const Plan::PlannedStep& planned) {
  StepContext context(run_, planned);
  const Step& step = planned.step;
  if (step.at_ms && !context.await_time()) {
    events_missed_ = true;
    return std::nullopt;
  }
  if (!step.key.empty()) ++steps_taken_;
  if (context.program != nullptr && !step.program.empty()) run_.shown = context.program;
  const Result<> done = take_with_keys(context);
  if (!step.key.empty() && !step.at_ms) {
    context.begin_acting();
    const bool is_complete = !done || step.is<verb::Run>() || step.is<verb::Wait>() ||
                             step.is<verb::Snapshot>() || step.is<verb::Look>();
    run_.observation.steps.push_back({describe(step), step.place.line, run_.log.elapsed_ms(),
                                      context.elapsed() / kMicrosecond, context.guessed, !done,
                                      *context.frames_before, evidence_name(run_.shown),
                                      is_complete ? run_.log.frame_count() : -1});
  }
  return done ? std::nullopt : std::optional(failure_of(context, done.error()));
}

Result<> StepRunner::take_with_keys(StepContext& context) {
  const Step& step = context.step;
  const bool uses_program =
      step.only_if || step.until || !(step.is<verb::Run>() || step.is<verb::Start>());
  if (context.program == nullptr && !step.program.empty() && uses_program) {
    return fail(Status::kFailed, "the program {} was not started", step.program);
  }
  if (step.only_if) {
    RETAKE_ASSIGN(const bool shown, screen_shows(context, *step.only_if));
    run_.observation.choices.push_back(
        {format("{}, if: {}", describe(step), printable(*step.only_if)), shown});
    if (!shown) return {};
  }
  if (step.sensitive) run_.host.redactions().add_sensitive(context.expand(sensitive_text(step)));
  RETAKE_TRY(repeat(context));
  return store_and_expect(context);
}

FailureState StepRunner::failure_of(StepContext& context, const Error& error) const {
  const Step& step = context.step;
  FailureState failure{error.status, error.message, step.place, context.sought, context.detail};
  if (step.key.empty()) return failure;
  const bool is_line = step.is<verb::Run>();
  Program* program = is_line ? run_.shell.program() : context.program;
  const bool names_program =
      !is_line && !step.is<verb::Start>() && run_.run_loop.has_company() && !step.program.empty();
  const std::string what = step.at_ms ? format("event {}", steps_taken_)
                                      : format("step {} ({})", steps_taken_, describe(step));
  failure.summary =
      format("{}{} failed: {}", what, names_program ? " in " + step.program : "", error.message);
  // What came after the limit was not drawn, so the step may have failed for that alone.
  if (run_.log.truncated()) failure.status = Status::kInconclusive;
  const bool is_of_step = is_line ? run_.shown == program && failure.detail.empty()
                                  : !step.is<verb::Start>() ||
                                        evidence_name(run_.shown) == step.as<verb::Start>()->name;
  if (program != nullptr && is_of_step) add_screen_and_processes(run_.run_loop, *program, failure);
  return failure;
}

}  // namespace retake::capture
