#include "cli/mcp/results.h"

#include "base/os/files.h"
#include "base/text.h"
#include "base/utf8.h"
#include "report/results.h"
#include "schemas/capture_file.h"
#include "schemas/enum_names.h"
#include "schemas/names.h"

namespace retake::cli::mcp {
namespace {

constexpr size_t kMaxResultDepth = 40;

/// Keeps `entries` of each list and map, and 32 bytes of each text for each of those.
Json abridged(const Json& value, size_t entries, size_t depth) {
  const std::string& text = value.text();
  if (const size_t half = std::max<size_t>(entries * 16, 100); text.size() > 3 * half) {
    return format("{}[...]{}", text.substr(0, character_start(text, half)),
                  text.substr(character_start(text, text.size() - half)));
  }
  if (!value.is_array() && !value.is_object()) return value;
  if (depth == 0) return "[...]";
  Json result = value.is_array() ? Json::array() : Json::object();
  const std::vector<Json>& items = value.items();
  for (size_t i = 0; i < items.size(); ++i) {
    if (i == (entries + 1) / 2 && items.size() > entries) {
      result.push("[...]");
      if ((i += items.size() - entries) == items.size()) break;
    }
    result.push(abridged(items[i], entries, depth - 1));
  }
  for (const JsonMember& member : value.members()) {
    if (result.members().size() >= std::max<size_t>(entries, 24)) break;
    result.members().push_back(
        {member.key.substr(0, 256), abridged(member.value, entries, depth - 1)});
  }
  return result;
}

/// Spares the parser a huge output. More than a result can hold is left, so `bounded` marks the
/// gap.
template <typename Entry>
void drop_middle(std::vector<Entry>& entries) {
  constexpr std::ptrdiff_t kKeptAtEachEnd = kMaxResultBytes / 4;
  if (std::ssize(entries) <= 2 * kKeptAtEachEnd) return;
  entries.erase(entries.begin() + kKeptAtEachEnd, entries.end() - kKeptAtEachEnd);
}

void add_violations(const Json& result, std::vector<std::string>& reasons) {
  const Json& capture = result["capture"];
  if (capture["exit"]["reason"].text() == name_of(ExitReason::kResourceLimit)) {
    reasons.push_back(format("resources.{} was passed", capture["exit"]["limit"].text()));
  }
  for (const Json& access : capture["accesses"].items()) {
    if (!access["refused"].is_true()) continue;
    reasons.push_back(format("refused: {} {}", access["kind"].text(), access["target"].text()));
  }
  for (const Json& finding : result["audit"]["findings"].items()) {
    reasons.push_back(format("{}: {}", finding["rule"].text(), finding["message"].text()));
  }
}

void add_refusals(const Json& result, std::vector<std::string>& reasons) {
  for (const Json& problem : result["problems"].items()) {
    if (problem["status"].text() == "refused") reasons.push_back(problem["summary"].text());
  }
}

}  // namespace

Json result_with_status(Status status) {
  return Json::object({{"status", report::name_of(report::outcome_of(status))}});
}

Json result_of(const std::vector<Problem>& problems) {
  Status status = Status::kPassed;
  Json list;
  for (const Problem& problem : problems) {
    status = combine(status, problem.status);
    Json& item = list.push(result_with_status(problem.status));
    item.set("summary", problem.summary);
    if (!problem.detail.empty()) item.set("detail", problem.detail);
    if (!problem.place.file.empty()) item.set("place", to_string(problem.place));
  }
  Json result = result_with_status(status);
  if (!problems.empty()) result.set("problems", std::move(list));
  return result;
}

Json result_of(const Error& error) { return result_of({Problem{error.status, error.message}}); }

Json result_of_test(const report::ScenarioResult& test) {
  Json result = Json::object(
      {{"id", test.id()}, {"status", report::name_of(test.outcome)}, {"summary", test.summary}});
  if (!test.problems.empty()) result.set("problems", result_of(test.problems)["problems"]);
  if (!test.diff.empty()) result.set("diff", test.diff);
  if (!test.notes.empty()) result.set("notes", test.notes);
  return result;
}

void add_capture(Json& result, Capture capture, const std::string& path) {
  const Result<> saved = write_file(path, write_capture(capture, true), 0600);
  if (saved) {
    result.set("capture_path", path);
  } else {
    result.set("capture_not_saved", saved.error().message);
  }
  if (capture.evidence) {
    Json& levels = result.set("enforcement", Json::object());
    for (const auto& [name, enforcement] : capture.evidence->enforcement) {
      levels.set(name, name_of(enforcement.level));
    }
  }
  if (capture.terminal) {
    drop_middle(capture.terminal->transcript);
    drop_middle(capture.terminal->erased);
    drop_middle(capture.terminal->written);
    capture.terminal->steps.clear();
  }
  if (capture.streams) {
    drop_middle(capture.streams->out);
    drop_middle(capture.streams->err);
  }
  Result<Json> document = parse_json(write_capture(capture, false), {.max_depth = 2016});
  if (document) result.set("capture", std::move(*document));
}

Json bounded(Json result) {
  const Json whole = abridged(result, kMaxResultBytes, kMaxResultDepth);
  if (to_json(whole).size() <= kMaxResultBytes && whole == result) return result;
  constexpr size_t kRoomForMark = 20;
  for (size_t entries = 4096;; entries /= 2) {
    Json shorter = abridged(result, entries, entries > 0 ? kMaxResultDepth : 1);
    if (entries > 0 && to_json(shorter).size() + kRoomForMark > kMaxResultBytes) continue;
    shorter.set("abridged", true);
    return shorter;
  }
}

Json alert_for(const Json& result) {
  std::vector<std::string> reasons;
  add_refusals(result, reasons);
  for (const Json& scenario : result["scenarios"].items()) add_refusals(scenario, reasons);
  const bool refused = !reasons.empty();
  add_violations(result, reasons);
  if (reasons.empty()) return {};
  return bounded(
      Json::object({{"event", refused ? "refusal" : "violation"}, {"reasons", reasons}}));
}

}  // namespace retake::cli::mcp
