#include "base/text.h"

#include <algorithm>

#include "compare/text_outcome.h"
#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {
namespace {

/// A bare prompt is a command only while it has output.
auto count_commands(const TextTest& test) {
  return std::count_if(test.commands.begin(), test.commands.end(),
                       [](const TextCommand& command) { return !command.source.empty(); });
}

}  // namespace

/// The input is a page, a NUL, and what each of its commands prints.
void try_input(std::string_view input) {
  const size_t end = std::min(input.find('\0'), input.size());
  const std::string_view output = input.substr(std::min(end + 1, input.size()));
  Capture capture{.streams = Streams{split_lines(output)}};
  if (const auto cram = parse_text_test("a.t", input.substr(0, end))) {
    (void)compare::judge_cram(*cram, capture);
  }
  const auto page = parse_text_test("a.md", input.substr(0, end));
  if (!page) return;
  capture.commands.assign(page->commands.size() + 1, {.exit = {0}, .streams = *capture.streams});
  const auto updated = parse_text_test("a.md", compare::judge_page(*page, capture).updated);
  require(updated && count_commands(*updated) == count_commands(*page),
          "an update adds and removes no command");
  require(compare::judge_page(*updated, capture).matches, "an updated page passes");
}

}  // namespace retake::fuzz
