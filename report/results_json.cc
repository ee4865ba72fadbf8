#include "report/results_json.h"

#include "base/json_layout.h"
#include "base/text.h"
#include "base/utf8.h"
#include "base/version.h"
#include "schemas/names.h"

namespace retake::report {
namespace {

constexpr std::string_view kReportFormat = "retake.report";
constexpr int kReportVersion = 1;

constexpr std::pair<std::string_view, std::string ScenarioResult::*> kResultTexts[] = {
    {"path", &ScenarioResult::path},
    {"case", &ScenarioResult::case_name},
    {"name", &ScenarioResult::name},
    {"description", &ScenarioResult::description},
    {"baseline", &ScenarioResult::baseline_path},
    {"summary", &ScenarioResult::summary},
    {"diff", &ScenarioResult::diff},
    {"rerun", &ScenarioResult::rerun_command},
    {"accept", &ScenarioResult::accept_command},
    {"expected", &ScenarioResult::expected},
    {"actual", &ScenarioResult::actual}};

void put_report_text(Json& object, std::string_view key, const std::string& text) {
  if (!text.empty()) object.set(key, to_lossless(text));
}

void put_report_texts(Json& object, std::string_view key, const std::vector<std::string>& texts) {
  if (texts.empty()) return;
  Json& list = object.set(key, Json::array());
  for (const auto& text : texts) list.push(to_lossless(text));
}

std::vector<std::string> report_texts(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& item : list.items()) texts.push_back(from_lossless(item.text()));
  return texts;
}

std::optional<Outcome> outcome_named(std::string_view name) {
  for (size_t i = 0; i < kOutcomeCount; ++i) {
    if (name_of(static_cast<Outcome>(i)) == name) return static_cast<Outcome>(i);
  }
  return std::nullopt;
}

Json problem_to_json(const Problem& problem) {
  Json json = Json::object({{"status", name_of(outcome_of(problem.status))}});
  put_report_text(json, "summary", problem.summary);
  put_report_text(json, "detail", problem.detail);
  put_report_text(json, "file", problem.place.file);
  if (problem.place.line > 0) json.set("line", problem.place.line);
  if (problem.place.column > 0) json.set("column", problem.place.column);
  return json;
}

Problem problem_from_json(const Json& json) {
  return {status_of(outcome_named(json["status"].text()).value_or(Outcome::kFailed)),
          from_lossless(json["summary"].text()),
          from_lossless(json["detail"].text()),
          {from_lossless(json["file"].text()), static_cast<int>(json["line"].integer().value_or(0)),
           static_cast<int>(json["column"].integer().value_or(0))}};
}

Json milliseconds_json(std::int64_t microseconds) {
  return {Json::Kind::kNumber, format("{}.{:03}", microseconds / 1000, microseconds % 1000)};
}

std::int64_t microseconds_in(const Json& milliseconds) {
  const double value = milliseconds.number().value_or(0);
  return value > 0 && value < 1e12 ? static_cast<std::int64_t>((value + 0.0005) * 1000) : 0;
}

Json report_heading(const SuiteResult& suite) {
  Json json = Json::object({{"format", kReportFormat},
                            {"schema_version", kReportVersion},
                            {"retake_version", kVersion},
                            {"status", name_of(outcome_of(suite.status()))},
                            {"exit_status", static_cast<int>(suite.status())},
                            {"interrupted", suite.interrupted},
                            {"started_at", suite.started_at},
                            {"duration_ms", milliseconds_json(suite.duration_us)}});
  if (const auto& shard = suite.shard) {
    json.set(
        "shard",
        Json::object({{"index", shard->index}, {"count", shard->count}, {"suite", shard->suite}}));
  }
  Json& counts = json.set("counts", Json::object({{"total", suite.size()}}));
  for (size_t i = 0; i < kOutcomeCount; ++i) {
    counts.set(name_of(static_cast<Outcome>(i)), suite.counts[i]);
  }
  put_report_texts(json, "host_notices", suite.host_notices);
  put_report_texts(json, "orphaned_baselines", suite.orphaned_baselines);
  return json;
}

Result<SuiteResult> read_report_heading(const Json& json) {
  if (json["format"].text() != kReportFormat || !json["scenarios"].is_array()) {
    return fail(Status::kBadInput, "this is not a report from retake test --report json=FILE");
  }
  if (json["schema_version"].integer() != kReportVersion) {
    return fail(Status::kBadInput, "schema_version is {}, and this retake reads version {}",
                to_json(json["schema_version"]), kReportVersion);
  }
  const auto listed = static_cast<std::int64_t>(json["scenarios"].items().size());
  if (json["counts"]["total"].integer() != listed) {
    return fail(Status::kBadInput, "counts.total is not the number of its scenarios, {}", listed);
  }
  SuiteResult suite{.started_at = json["started_at"].integer().value_or(0),
                    .duration_us = microseconds_in(json["duration_ms"]),
                    .interrupted = json["interrupted"].is_true(),
                    .host_notices = report_texts(json["host_notices"]),
                    .orphaned_baselines = report_texts(json["orphaned_baselines"])};
  if (const Json& shard = json["shard"]; !shard.is_null()) {
    suite.shard = {shard["index"].integer().value_or(0), shard["count"].integer().value_or(0),
                   shard["suite"].text()};
    if (suite.shard->index < 1 || suite.shard->index > suite.shard->count) {
      return fail(Status::kBadInput, "shard needs an index from 1 to its count");
    }
  }
  return suite;
}

}  // namespace

Json result_to_json(const ScenarioResult& result) {
  Json json = Json::object({{"id", to_lossless(result.id())},
                            {"status", name_of(result.outcome)},
                            {"duration_ms", milliseconds_json(result.duration_us)}});
  for (const auto& [key, member] : kResultTexts) put_report_text(json, key, result.*member);
  put_report_texts(json, "tags", result.tags);
  put_report_texts(json, "notes", result.notes);
  if (!result.problems.empty()) {
    Json& problems = json.set("problems", Json::array());
    for (const auto& problem : result.problems) problems.push(problem_to_json(problem));
  }
  if (!result.comparison.empty()) {
    json.set("comparison", parse_json(result.comparison).value_or(Json()));
  }
  std::vector<std::string> ignored;
  for (const Dimension dimension : result.ignored.dimensions) {
    ignored.emplace_back(retake::name_of(dimension));
  }
  if (result.ignored.styles) ignored.emplace_back("styles");
  put_report_texts(json, "ignored", ignored);
  return json;
}

Result<ScenarioResult> result_from_json(const Json& json) {
  const auto outcome = outcome_named(json["status"].text());
  if (!outcome || !json["path"].is_string()) {
    return fail(Status::kBadInput, "a scenario's result needs a path and a known status");
  }
  ScenarioResult result{.tags = report_texts(json["tags"]),
                        .outcome = *outcome,
                        .duration_us = microseconds_in(json["duration_ms"]),
                        .notes = report_texts(json["notes"])};
  for (const auto& [key, member] : kResultTexts) result.*member = from_lossless(json[key].text());
  for (const Json& problem : json["problems"].items()) {
    result.problems.push_back(problem_from_json(problem));
  }
  if (json["comparison"].is_object()) result.comparison = to_json(json["comparison"]);
  result.ignored = ignored_named(report_texts(json["ignored"]));
  return result;
}

std::string json_report(const SuiteResult& suite) {
  JsonLayout out;
  out.open_object(JsonLayout::kLineEach);
  const Json heading = report_heading(suite);
  for (const auto& member : heading.members()) {
    out.key(member.key).value(member.value, JsonLayout::kNoBlanks);
  }
  out.key("scenarios").open_list(JsonLayout::kLineEach);
  for (size_t i = 0; i < suite.size(); ++i) {
    out.value(result_to_json(suite.at(i)), JsonLayout::kNoBlanks);
  }
  return out.close().close().finish();
}

Result<SuiteResult> read_json_report(std::string_view text, const std::string& name,
                                     const std::function<void(ScenarioResult)>& on_result) {
  const auto json = parse_json(text);
  if (!json) return fail(Status::kBadInput, "{}:{}", name, json.error().message);
  auto suite = read_report_heading(*json);
  if (!suite) return fail(Status::kBadInput, "{}: {}", name, suite.error().message);
  for (const Json& item : (*json)["scenarios"].items()) {
    auto result = result_from_json(item);
    if (!result) {
      return fail(Status::kBadInput, "{}:{}: {}", name, item.line, result.error().message);
    }
    suite->count_in(result->outcome);
    on_result(std::move(*result));
  }
  return suite;
}

}  // namespace retake::report
