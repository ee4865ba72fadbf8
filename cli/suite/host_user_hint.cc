#include "cli/suite/host_user_hint.h"

#include <pwd.h>
#include <unistd.h>

#include <cctype>

#include "base/text.h"

namespace retake::cli {
namespace {

bool holds_word(std::string_view text, std::string_view word) {
  const auto is_letter_at = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_letter_at(at - 1) && !is_letter_at(at + word.size())) return true;
  }
  return false;
}

bool loses_word(const compare::Difference& difference, std::string_view word) {
  for (const compare::Hunk& hunk : difference.hunks) {
    for (const compare::DiffLine& line : hunk.lines) {
      if (line.kind == compare::DiffLine::Kind::kRemoved && holds_word(line.line.text, word)) {
        return true;
      }
    }
  }
  return holds_word(to_json(difference.expected), word) &&
         !holds_word(to_json(difference.actual), word);
}

}  // namespace

std::optional<std::string> host_user_hint(const Scenario& scenario,
                                          const compare::Comparison& comparison) {
  const passwd* real = scenario.machine.user ? ::getpwuid(::geteuid()) : nullptr;
  if (real == nullptr || real->pw_name == *scenario.machine.user) return std::nullopt;
  for (const compare::Difference& difference : comparison.differences) {
    if (!loses_word(difference, real->pw_name)) continue;
    return format(
        "the baseline is of version 1 and holds this host's user name, {}. A run now sees the user "
        "\"{}\" on every host: accept that with `retake test -u`, or keep the real one with "
        "`machine: {{user: host}}`",
        printable(real->pw_name), *scenario.machine.user);
  }
  return std::nullopt;
}

}  // namespace retake::cli
