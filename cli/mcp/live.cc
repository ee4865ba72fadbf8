// A run that an agent drives, from live_start to live_end, all in one worker.
#include "capture/live.h"

#include "cli/interrupts.h"
#include "cli/mcp/job.h"
#include "cli/mcp/results.h"
#include "cli/mcp/save.h"
#include "schemas/capture_file.h"
#include "schemas/policy.h"
#include "schemas/scenario_reader.h"

namespace retake::cli::mcp {
namespace {

/// An agent thinks between its calls, which the usual deadlines would not allow for.
constexpr std::int64_t kLiveTimeoutMs = 600'000;
constexpr std::int64_t kLiveStepTimeoutMs = 10'000;
constexpr std::int64_t kLiveSettleMs = 2'000;

/// Styles can be several times as long as the text.
Json styled_on_request(Json screen, const Json& arguments) {
  if (!arguments["styles"].is_true()) screen.erase("styles");
  return screen;
}

Json screen_to_json(const Screen& screen) {
  Json lines = Json::array();
  Json styles = Json::object();
  for (const Line& line : screen.lines) {
    if (!line.styles.empty()) styles.set(std::to_string(lines.items().size()), styles_text(line));
    lines.push(line.text.substr(0, line.text.find_last_not_of(' ') + 1));
  }
  while (!lines.items().empty() && lines.items().back().text().empty()) lines.items().pop_back();
  const Json cursor = Json::object({{"column", screen.cursor.column}, {"row", screen.cursor.row}});
  return Json::object({{"columns", screen.size.columns},
                       {"rows", screen.size.rows},
                       {"cursor", cursor},
                       {"lines", std::move(lines)},
                       {"styles", std::move(styles)}});
}

class AgentDriver : public capture::LiveDriver {
 public:
  AgentDriver(Job& job, const Json& arguments, Json document)
      : job_(job), arguments_(arguments), document_(std::move(document)) {}

  void drive(capture::LiveRun& run) override {
    started_ = true;
    job_.answer(with_screen(run, arguments_, result_with_status(Status::kPassed)));
    bool called = false;
    const FdWatch watch(run.loop(), job_.channel(), FdWatch::kReadable,
                        [&](unsigned) { called = true; });
    for (; !run.over() && run.serve_until([&] { return called; }); called = false) {
      const std::optional<Job::Request> request = job_.next_request();
      if (!request) return;
      if (request->kind == Tool::Kind::kLiveEnd) {
        end_arguments_ = request->arguments;
        return;
      }
      if (request->kind == Tool::Kind::kLiveStep) {
        job_.answer(
            with_screen(run, request->arguments, take_steps(run, request->arguments["steps"])));
      } else {
        job_.answer(statistics_result(run.statistics(), false));
      }
    }
    last_screen_ = screen_to_json(run.screen());
  }

  /// The run is over, and its result waits for live_end.
  void finish(capture::RunResult run) {
    std::map<std::string, std::int64_t> figures;
    if (run.capture && run.capture->evidence) figures = run.capture->evidence->resources;
    const std::optional<Capture> capture = run.capture;
    Json result = result_of_run(job_, std::move(run));
    result.set("ended", true);
    job_.release();
    if (!started_) return job_.answer(std::move(result));
    job_.alert(result);
    while (!end_arguments_) {
      const std::optional<Job::Request> request = job_.next_request();
      if (!request) return;
      if (request->kind == Tool::Kind::kLiveEnd) end_arguments_ = request->arguments;
      if (request->kind == Tool::Kind::kLiveStats) job_.answer(statistics_result(figures, true));
      if (request->kind == Tool::Kind::kLiveStep) job_.answer(too_late(request->arguments, result));
    }
    add_replay(job_, document_, capture, *end_arguments_, result);
    job_.answer(std::move(result), true);
  }

 private:
  Json with_screen(capture::LiveRun& run, const Json& arguments, Json result) {
    const bool busy = run.settle(kLiveSettleMs).has_value();
    result.set("run", job_.handle);
    result.set("ended", run.over());
    if (busy && !run.over()) result.set("busy", true);
    result.set("screen", styled_on_request(screen_to_json(run.screen()), arguments));
    if (run.over()) job_.release();
    return result;
  }

  Json too_late(const Json& arguments, const Json& final_result) const {
    Json result = result_with_status(Status::kPassed);
    if (!arguments["steps"].items().empty()) {
      result = result_of(Error{"the run is over; live_end gives its capture", Status::kFailed});
    }
    result.set("run", job_.handle);
    result.set("ended", true);
    result.set("exit", final_result["capture"]["exit"]);
    result.set("screen", styled_on_request(last_screen_, arguments));
    return result;
  }

  static Json statistics_result(const std::map<std::string, std::int64_t>& figures, bool ended) {
    Json result = result_with_status(Status::kPassed);
    result.set("ended", ended);
    Json& statistics = result.set("statistics", Json::object());
    for (const auto& [name, figure] : figures) statistics.set(name, figure);
    return result;
  }

  /// The steps are read as the end of the whole scenario, so that it stays one that can be
  /// replayed.
  Json take_steps(capture::LiveRun& run, const Json& steps) {
    Json& taken = *document_.find("steps");
    const size_t first = taken.items().size();
    for (const Json& step : steps.items()) taken.push(step);
    Checked<Scenario> whole = scenario_of_call(document_, arguments_);
    taken.items().resize(first);
    if (!whole) return result_of(whole.error());
    const std::span<Step> added = std::span(*whole->steps).subspan(first);
    for (const Step& step : added) {
      if (const auto allowed = check_step(job_.options.policies, step); !allowed) {
        return result_of(allowed.error());
      }
    }
    std::vector<Problem> problems;
    for (Step& step : added) {
      const auto* wait = step.as<verb::Wait>();
      if (!step.timeout_ms) step.timeout_ms = kLiveStepTimeoutMs + (wait != nullptr ? wait->ms : 0);
      if (std::optional<Problem> problem = run.perform(step)) {
        problems.push_back(std::move(*problem));
        break;
      }
      taken.push(whole->document["steps"].items()[taken.items().size()]);
    }
    Json result = result_of(problems);
    result.set("steps_taken", taken.items().size() - first);
    return result;
  }

  Job& job_;
  const Json& arguments_;
  Json document_;
  Json last_screen_;
  bool started_ = false;
  std::optional<Json> end_arguments_;  ///< Once live_end has come.
};

}  // namespace

void serve_live_run(Job& job, const Json& arguments) {
  Checked<Scenario> scenario = scenario_of_call(arguments["scenario"], arguments);
  if (!scenario) return job.answer(result_of(scenario.error()));
  if (!scenario->shell.empty() || !scenario->events.empty()) {
    return job.answer(result_of(Error{
        "a live run takes a \"command\", a \"script\" or \"steps\", and no \"shell\" or \"events\"",
        Status::kBadInput}));
  }
  if (const auto admitted = job.admit(1); !admitted) return job.answer(result_of(admitted.error()));
  Json document = scenario->document;
  if (document["timeout_ms"].is_null()) scenario->timeout_ms = kLiveTimeoutMs;
  if (document["idle_timeout_ms"].is_null()) scenario->idle_timeout_ms = scenario->timeout_ms + 1;
  if (document["steps"].is_null()) document.set("steps", Json::array());
  AgentDriver driver(job, arguments, std::move(document));
  job.options.driver = &driver;
  job.offer_model(*scenario);
  defer_interrupts();
  driver.finish(capture::run_scenario(*scenario, job.options));
}

}  // namespace retake::cli::mcp
