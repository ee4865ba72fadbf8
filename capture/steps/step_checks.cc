#include "capture/steps/step_checks.h"

#include "base/regex.h"
#include "base/text.h"
#include "capture/expectations.h"
#include "capture/steps/text_watch.h"

namespace retake::capture {
namespace {

/// The streams of a line or of a program on pipes; or a screen, with `scrolled` what has left it
/// since the last input too.
std::vector<OutputText> texts_of(const Program* program, bool scrolled) {
  using From = OutputText::Source;
  if (program == nullptr) return {};
  ProgramIo& io = *program->io;
  if (io.terminal() != nullptr)
    return {{From::kTerminal, io.views().front().recent_text(scrolled).text}};
  return {{From::kStdout, io.standard_output()}, {From::kStderr, io.standard_error()}};
}

Result<> store_value(StepContext& context, const std::string& name, const std::string& pattern,
                     const std::vector<OutputText>& texts) {
  Variables& variables = context.run.host.layout.variables;
  RETAKE_ASSIGN(const Regex regex, Regex::compile(expand_in_regex(variables, pattern)));
  for (const OutputText& one : texts) {
    auto value = regex.first_group(one.text);
    if (!value) continue;
    context.run.host.redactions().add_stored(*value, name);
    variables.stored[name] = std::move(*value);
    return {};
  }
  return fail(Status::kFailed, "store.{}: nothing matches {}", name, printable(pattern));
}

Result<> expect_of(StepContext& context, const Program* program, const Exit& exit) {
  RunHost& host = context.run.host;
  const normalize::Normalizer normalizer = host.normalizer();
  CheckedOutput output{exit, {}, texts_of(program, false), context.run.log.truncated()};
  for (const OutputText& one : output.raw)
    output.normalized.push_back({one.source, normalizer.text(one.text)});
  const Checks& checks = *context.step.expect;
  const std::vector<Problem> problems =
      run_checks(checks, output, host.scenario.limits, host.layout, normalizer);
  if (problems.empty()) return {};
  // A screen is shown whole, so of the checks' own excerpts only a file's adds to it.
  const bool is_line = context.step.is<verb::Run>();
  std::vector<std::string> lines;
  for (const Problem& problem : problems) {
    if (&problem != &problems.front()) lines.push_back(problem.summary);
  }
  if (is_line || !checks.files.empty()) lines.push_back(problems.back().detail);
  context.detail = trim(join(lines, "\n"));
  if (!is_line && checks.contains.size() == 1) context.sought = context.expand(checks.contains[0]);
  return fail(Status::kFailed, "{}", problems.front().summary);
}

}  // namespace

Result<bool> screen_shows(StepContext& context, const std::string& text) {
  RETAKE_TRY(context.await_screen());
  return TextWatch(context.io(), context.expand(text), std::nullopt, false).shown();
}

bool line_brought(StepContext& context, const std::string& text) {
  const ProgramIo& io = *context.run.shell.program()->io;
  const std::string wanted = context.expand(text);
  if (contains(io.standard_output(), wanted) || contains(io.standard_error(), wanted)) return true;
  return !context.step.program.empty() &&
         TextWatch(context.io(), wanted, std::nullopt, false).shown();
}

Result<> store_and_expect(StepContext& context) {
  const Step& step = context.step;
  if (!step.expect && step.store.empty()) return {};
  const bool is_line = step.is<verb::Run>();
  const Program* program = is_line ? context.run.shell.program() : context.program;
  if (!is_line && step.expect && (step.expect->exit_code || step.expect->signal)) {
    context.program->exit_checked = true;
    RETAKE_TRY(context.await_condition([&] { return program->ending.has_value(); }, true));
  } else if (!is_line) {
    RETAKE_TRY(context.await_screen());
  }
  // A failed check says more about why nothing could be stored.
  Result<> stored;
  const std::vector<OutputText> texts =
      step.store.empty() ? std::vector<OutputText>() : texts_of(program, true);
  for (const auto& [name, pattern] : step.store) {
    if (stored) stored = store_value(context, name, pattern, texts);
  }
  if (!step.expect) return stored;
  RETAKE_TRY(expect_of(context, program,
                       is_line              ? *context.run.shell.exit()
                       : program != nullptr ? program->exit()
                                            : Exit()));
  return stored;
}

}  // namespace retake::capture
