#include <gtest/gtest.h>

#include "cli/record/input_decoder.h"
#include "cli/record/query_filter.h"
#include "cli/record/record_options.h"
#include "cli/record/recorded_steps.h"

namespace retake::cli {
namespace {

RecordedSteps decoded(std::string_view bytes, size_t piece) {
  InputDecoder decoder;
  std::deque<Step> steps;
  for (size_t at = 0; at < bytes.size(); at += piece)
    decoder.feed(bytes.substr(at, piece), false, steps);
  decoder.decide(steps);
  return {{steps.begin(), steps.end()}};
}

TEST(InputDecoder, GivesTheSameStepsHoweverTheBytesAreSplit) {
  const std::pair<const char*, const char*> cases[] = {
      {"hé\r", R"([{"type":"hé"},{"press":"Enter"}])"},
      {"\x1b[A\x1bOB\x1b[1;5C\x03", R"([{"press":["Up","Down","Ctrl+Right","Ctrl+C"]}])"},
      {"\x1b[<0;3;2M\x1b[<0;3;2m", R"([{"click":{"column":2,"row":1}}])"},
      {"\x1b[<65;1;1M\x1b[<65;1;1M", R"([{"scroll":2}])"},
      {"a\x1b[?62;4cb", R"([{"type":"ab"}])"},
      {"\x1b", R"([{"press":"Escape"}])"},
      {"\x1b[200~a b\x1b[201~", R"([{"paste":"a b"}])"},
  };
  for (const auto& [bytes, steps] : cases) {
    for (const size_t piece : {1, 2, 100}) {
      EXPECT_EQ(to_json(decoded(bytes, piece).written_steps()), steps) << piece;
    }
  }
}

TEST(RecordedSteps, ReferToSecretsAndNeverSpellThemOut) {
  RecordedSteps script = decoded("x made-up-1 ab\rab\rhi", 100);
  for (const char* value : {"made-up", "made-up-1", "ab", "made-up"}) script.add_secret(value);
  EXPECT_EQ(script.secrets.size(), 3U);
  EXPECT_EQ(to_json(script.written_steps()),
            R"([{"type":"x {{env.RETAKE_PASSWORD_2}} ab"},{"press":"Enter"},)"
            R"({"type":"{{env.RETAKE_PASSWORD_3}}"},{"press":"Enter"},{"type":"hi"}])");
}

TEST(QueryFilter, HoldsBackQueriesAndPassesTheRest) {
  QueryFilter filter;
  EXPECT_EQ(filter.pass("a\x1b[1mb\x1b[6"), "a\x1b[1mb");
  EXPECT_EQ(filter.pass("nc\x1b]11;?\a\x1b]0;title\a\x1b[>1u"), "c\x1b]0;title\a");
}

TEST(RecordOptions, NameTheScenarioAfterTheProgram) {
  EXPECT_EQ(default_scenario_path("./bin/my-tool.sh"), "my-tool.retake.yaml");
  EXPECT_EQ(default_scenario_path("-x"), "x.retake.yaml");
  EXPECT_EQ(default_scenario_path("["), "recording.retake.yaml");
}

}  // namespace
}  // namespace retake::cli
