#include "capture/steps/text_watch.h"
#include "capture/verbs/verbs.h"

namespace retake::capture {
namespace {

using WaitFor = verb::Wait::For;

Result<> wait_for_text(StepContext& context, const verb::Wait& wait) {
  const bool gone = wait.what == WaitFor::kGone;
  const std::string text = context.expand(wait.text);
  std::optional<Regex> regex;
  if (wait.what == WaitFor::kRegex) {
    RETAKE_ASSIGN(regex,
                  Regex::compile(expand_in_regex(context.run.host.layout.variables, wait.text)));
  }
  if (!gone) context.sought = text;
  TextWatch watch(context.io(), text, std::move(regex), !gone);
  auto done = context.await_condition(
      [&] { return gone ? !watch.shown() : watch.appeared() || watch.shown(); }, true);
  if (!done && watch.only_echoed()) {
    done.error().message += "; the text is there only as the terminal's echo of what was typed";
  }
  return done;
}

Result<> wait_until_gone(StepContext& context, const verb::Wait& wait) {
  const std::string text = context.expand(wait.text);
  RETAKE_TRY(wait_for_text(context, wait));
  if (context.run.host.options.capture_version == 1 || context.io().has_ever_shown(text)) return {};
  // It may be about to come.
  context.run.note_input();
  RETAKE_TRY(context.await_screen());
  if (context.io().has_ever_shown(text)) return wait_for_text(context, wait);
  context.sought = text;
  return fail(Status::kFailed,
              "the text has never been on the screen; `expect: {{absent: TEXT}}` checks for that");
}

}  // namespace

Result<> perform(StepContext& context, const verb::Wait& wait) {
  RunState& run = context.run;
  switch (wait.what) {
    case WaitFor::kFile: {
      const std::string path = run.host.layout.seen_path(wait.text);
      return context.await_condition([&] { return run.host.layout.reach.exists(path); }, false);
    }
    case WaitFor::kRequest: {
      const std::string path = context.expand(wait.text);
      const size_t wanted = ++run.requests_awaited[path];
      return context.await_condition(
          [&] { return run.host.network().requests_for(path) >= wanted; }, false);
    }
    case WaitFor::kExit:
      return context.await_condition([&] { return context.program->ending.has_value(); }, true);
    case WaitFor::kTime: return perform(context, verb::Advance{wait.ms});
    case WaitFor::kGone: return wait_until_gone(context, wait);
    default: return wait_for_text(context, wait);
  }
}

}  // namespace retake::capture
