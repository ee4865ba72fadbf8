#include "report/html/html_report.h"

#include "base/encoding.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/version.h"
#include "report/console.h"
#include "report/escaping.h"
#include "report/glyphs.h"
#include "report/html/scenario_data.h"
#include "report/show/formats.h"

namespace retake::report {
namespace {

constexpr std::string_view kPageStyle =
#include "report/html/page.css.inc"
    ;
constexpr std::string_view kViewsScript =
#include "report/html/views.js.inc"
    ;
constexpr std::string_view kPlayerScript =
#include "report/html/player.js.inc"
    ;
constexpr std::string_view kPageScript =
#include "report/html/page.js.inc"
    ;

// Past these, a result keeps its messages and its diff as text, and loses its pictures.
constexpr size_t kPageBytesForPasses = size_t{8} << 20;
constexpr size_t kPageBytesForFailures = size_t{48} << 20;
constexpr size_t kMostFallbackBytes = size_t{2} << 20;

/// The browser parses each of these only when it is shown.
std::string data_element(std::string_view id, const Json& data) {
  return format("<script type=\"application/json\" id=\"{}\">{}</script>\n", id,
                replace_all(to_json(data), "<", "\\u003c"));
}

/// `fallback` is what a viewer sees that runs no scripts. The policy lets nothing load, and no
/// script run but ours.
std::string whole_page(std::string_view title, std::string_view fallback, std::string_view data) {
  const std::string script =
      format("'use strict';{}{}{}", kViewsScript, kPlayerScript, kPageScript);
  Sha256 hash;
  hash.update(script);
  return format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="retake {}">
<link rel="icon" href="data:,">
<title>{}</title>
<style>{}</style>
</head>
<body>
<pre id="fallback">{}</pre>
{}<script>{}</script>
</body>
</html>
)",
                to_base64(hash.digest()), kVersion, markup_text(title), kPageStyle,
                markup_text(fallback), data, script);
}

Json list_entry(const ScenarioResult& result) {
  return Json::object({{"id", printable(result.id())},
                       {"name", printable(result.name)},
                       {"tags", printable(join(result.tags, " "))},
                       {"outcome", name_of(result.outcome)},
                       {"us", result.duration_us},
                       {"summary", printable(result.summary)}});
}

Json notices_of_suite(const SuiteResult& suite) {
  Json notices = Json::array();
  if (suite.interrupted) notices.push("The suite was interrupted.");
  if (suite.shard) notices.push(format("Shard {} of {}.", suite.shard->index, suite.shard->count));
  for (const std::string& notice : suite.host_notices) notices.push(printable(notice));
  for (const std::string& path : suite.orphaned_baselines) {
    notices.push(printable(path) + " is a baseline whose scenario is gone.");
  }
  return notices;
}

}  // namespace

std::string html_report(const SuiteResult& suite) {
  std::string data;
  std::string fallback = suite_summary(suite, false) + "\n";
  size_t bytes_of_passes = 0;
  size_t bytes_of_failures = 0;
  for (size_t index = 0; index < suite.size(); ++index) {
    const ScenarioResult result = suite.at(index);
    const bool passed = status_of(result.outcome) == Status::kPassed;
    size_t& used = passed ? bytes_of_passes : bytes_of_failures;
    const bool with_run = used < (passed ? kPageBytesForPasses : kPageBytesForFailures);
    const std::string details = data_element(format("d{}", index), scenario_data(result, with_run));
    used += details.size();
    data += data_element(format("e{}", index), list_entry(result)) + details;
    if (!passed && fallback.size() < kMostFallbackBytes) {
      fallback += "\n" + result_section(result, false, "");
    }
  }
  data += data_element("suite", Json::object({{"size", suite.size()},
                                              {"started", suite.started_at},
                                              {"us", suite.duration_us},
                                              {"notices", notices_of_suite(suite)}}));
  return whole_page("retake: " + suite_summary(suite, false), fallback, data);
}

std::string html_capture(const Capture& capture, const std::string& title) {
  return whole_page(title, capture_text(capture, false), data_element("d0", capture_data(capture)));
}

}  // namespace retake::report
