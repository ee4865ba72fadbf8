#include "cli/suite/test_answer.h"

#include "report/results_json.h"

namespace retake::cli {

std::string encode_answer(const TestAnswer& answer) {
  Json json = report::result_to_json(answer.result);
  if (!answer.colored_diff.empty()) json.set("colored_diff", answer.colored_diff);
  if (!answer.host_notices.empty()) json.set("host_notices", answer.host_notices);
  if (!answer.programs_run.empty()) json.set("programs_run", answer.programs_run);
  return to_json(json);
}

Result<TestAnswer> decode_answer(std::string_view text) {
  const auto json = parse_json(text);
  if (!json) return fail(Status::kInconclusive, "retake's worker gave no whole answer");
  TestAnswer answer{.colored_diff = (*json)["colored_diff"].text()};
  RETAKE_ASSIGN(answer.result, report::result_from_json(*json));
  for (const Json& notice : (*json)["host_notices"].items()) {
    answer.host_notices.push_back(notice.text());
  }
  for (const Json& name : (*json)["programs_run"].items())
    answer.programs_run.push_back(name.text());
  return answer;
}

}  // namespace retake::cli
