#pragma once

#include <string>
#include <string_view>

#include "report/results.h"
#include "schemas/problem.h"

// Text for a person's terminal or a CI log.

namespace retake::report {

/// "PLACE: SUMMARY", and the detail under it.
std::string problem_text(const Problem& problem, std::string_view indent, bool color);

/// "ok       edit.retake.yaml", with a newline.
std::string result_line(const ScenarioResult& result, bool color);
/// The problems, the diff, the notes, and the commands that rerun and accept it.
std::string result_details(const ScenarioResult& result);
/// The details, led by the summary where no problem says it.
std::string result_message(const ScenarioResult& result);
/// The details under a heading. `colored_diff`, indented by two, replaces the plain one.
std::string result_section(const ScenarioResult& result, bool color, std::string_view colored_diff);
/// "1 failed, 12 passed", with no newline.
std::string suite_summary(const SuiteResult& suite, bool color);

}  // namespace retake::report
