#include "base/path.h"
#include "base/text.h"
#include "report/ci/ci_reports.h"
#include "report/console.h"
#include "report/escaping.h"

namespace retake::report {
namespace {

constexpr size_t kMostAnnotations = 10;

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

/// Markdown is not read inside a block of HTML, which lasts until an empty line.
std::string summary_text(std::string_view text) {
  return replace_all(markup_text(text), "\n", "&#10;");
}

std::string summary_heading(const ScenarioResult& result) {
  constexpr size_t kLongestSummary = 200;
  return format("<code>{}</code> {}: {}", summary_text(result.id()), name_of(result.outcome),
                summary_text(result.summary.substr(0, kLongestSummary)));
}

}  // namespace

std::string github_report(const SuiteResult& suite, const std::string& repository) {
  std::string out;
  size_t errors = 0;
  for (size_t i = 0; i < suite.size(); ++i) {
    const ScenarioResult result = suite.at(i);
    if (status_of(result.outcome) == Status::kPassed || ++errors > kMostAnnotations) continue;
    out += annotation("error", place_to_annotate(result), repository,
                      format("{} {}", result.id(), name_of(result.outcome)),
                      trim(shortened_for_annotation(result_message(result))));
  }
  size_t warnings = 0;
  for (const auto& path : suite.orphaned_baselines) {
    if (++warnings > kMostAnnotations) continue;
    out += annotation("warning", {path}, repository, "Orphaned baseline",
                      "No scenario has this baseline. Delete it if its scenario is gone.");
  }
  for (const auto& [count, noun] : {std::pair{errors, "more failure"}, {warnings, "more orphan"}}) {
    if (count <= kMostAnnotations) continue;
    out += format("::notice title=retake::The job's summary has {}\n",
                  count_of(count - kMostAnnotations, noun));
  }
  return out;
}

std::string github_summary(const SuiteResult& suite, size_t room) {
  constexpr size_t kRoomForLastLine = 100;
  std::string out = format("\n### retake: {}\n\n", suite_summary(suite, false));
  const size_t heading = out.size();
  size_t left_out = 0;
  const auto add = [&](const std::string& block) {
    if (out.size() + block.size() + kRoomForLastLine <= room) {
      out += block;
    } else {
      ++left_out;
    }
  };
  for (size_t i = 0; i < suite.size(); ++i) {
    const ScenarioResult result = suite.at(i);
    if (status_of(result.outcome) == Status::kPassed) continue;
    // The second half is for names alone, which matter more than details.
    add(out.size() < room / 2
            ? format("<details><summary>{}</summary><pre>{}</pre></details>\n\n",
                     summary_heading(result),
                     summary_text(trim(shortened_for_annotation(result_message(result)))))
            : format("<p>{}</p>\n\n", summary_heading(result)));
  }
  for (const auto& path : suite.orphaned_baselines) {
    add(format("<p><code>{}</code> is an orphan: no scenario uses it</p>\n\n", summary_text(path)));
  }
  if (left_out > 0)
    out += format("The log has {} more, for which there is no room here.\n", left_out);
  return out.size() == heading || out.size() > room ? "" : out;
}

}  // namespace retake::report
