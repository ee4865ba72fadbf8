#pragma once

#include <functional>
#include <string>

#include "base/json.h"
#include "report/results.h"

// The JSON report, which `retake merge` reads back.

namespace retake::report {

Json result_to_json(const ScenarioResult& result);
Result<ScenarioResult> result_from_json(const Json& json);

std::string json_report(const SuiteResult& suite);
/// Hands over each result and returns the rest, without `at`. `name` is for messages.
Result<SuiteResult> read_json_report(std::string_view text, const std::string& name,
                                     const std::function<void(ScenarioResult)>& on_result);

}  // namespace retake::report
