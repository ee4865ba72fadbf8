#include "base/path.h"
#include "base/text.h"
#include "report/ci/ci_reports.h"
#include "report/console.h"
#include "report/escaping.h"

namespace retake::report {
namespace {

std::string annotation_message(std::string_view text) {
  return replace_all(replace_all(text, "%", "%25"), "\n", "%0A");
}

std::string annotation_property(std::string_view text) {
  return replace_all(replace_all(annotation_message(safe_line(text)), ":", "%3A"), ",", "%2C");
}

/// GitHub cuts a long message, and the commands at its end matter most.
std::string shortened_for_annotation(const std::string& text) {
  constexpr size_t kHead = 3000;
  constexpr size_t kTail = 800;
  if (text.size() <= kHead + kTail) return text;
  // Where no newline is found, npos + 1 is 0.
  const size_t head = text.rfind('\n', kHead) + 1;
  const size_t tail = text.find('\n', text.size() - kTail);
  return text.substr(0, head) + "[...]" + text.substr(std::min(tail, text.size()));
}

std::string annotation(std::string_view level, const SourceLocation& place,
                       const std::string& repository, std::string_view title,
                       std::string_view message) {
  const std::string absolute = absolute_path(place.file);
  const std::string file =
      is_within(absolute, repository) ? relative_path(absolute, repository) : place.file;
  return format("::{} file={},line={}{},title={}::{}\n", level, annotation_property(file),
                std::max(place.line, 1), place.column > 0 ? format(",col={}", place.column) : "",
                annotation_property(title), annotation_message(message));
}

SourceLocation place_to_annotate(const ScenarioResult& result) {
  for (const auto& problem : result.problems) {
    if (!problem.place.file.empty()) return problem.place;
  }
  return {result.path};
}

}  // namespace

std::string github_report(const SuiteResult& suite, const std::string& repository) {
  std::string out;
  for (size_t i = 0; i < suite.size(); ++i) {
    const ScenarioResult result = suite.at(i);
    if (status_of(result.outcome) == Status::kPassed) continue;
    out += annotation("error", place_to_annotate(result), repository,
                      format("{} {}", result.id(), name_of(result.outcome)),
                      trim(shortened_for_annotation(result_message(result))));
  }
  for (const auto& path : suite.orphaned_baselines) {
    out += annotation("warning", {path}, repository, "Orphaned baseline",
                      "No scenario has this baseline. Delete it if its scenario is gone.");
  }
  return out;
}

}  // namespace retake::report
