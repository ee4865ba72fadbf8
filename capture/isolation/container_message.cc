#include "capture/isolation/container_message.h"

#include <cstdlib>

#include "base/utf8.h"
#include "schemas/capture_file.h"
#include "schemas/scenario_reader.h"

namespace retake::capture {
namespace {

/// Carries values into a JSON list or out of it, so that one function names them for both ways.
class FieldCodec {
 public:
  FieldCodec() : values_(Json::array()) {}
  explicit FieldCodec(Json values) : values_(std::move(values)), reading_(true) {}

  std::string line() const { return to_json(values_) + "\n"; }
  bool ran_short() const { return next_ > values_.items().size(); }

  void carry(Json& value) {
    if (!reading_) {
      values_.push(value);
    } else if (next_++ < values_.items().size()) {
      value = std::move(values_.items()[next_ - 1]);
    }
  }

  void carry(std::string& text) {
    Json value = to_lossless(text);
    carry(value);
    text = from_lossless(value.text());
  }

  template <typename Number>
  requires std::is_integral_v<Number> || std::is_enum_v<Number>
  void carry(Number& number) {
    Json value = static_cast<std::int64_t>(number);
    carry(value);
    number = static_cast<Number>(value.integer().value_or(0));
  }

  template <typename T>
  void carry(std::optional<T>& value) {
    bool present = value.has_value();
    carry(present);
    T inner = value.value_or(T{});
    carry(inner);
    value = present ? std::optional(std::move(inner)) : std::nullopt;
  }

  template <typename T>
  void carry(std::vector<T>& items) {
    size_t size = items.size();
    carry(size);
    if (reading_) items.resize(std::min(size, values_.items().size()));
    for (T& item : items) carry(item);
  }

  void carry(std::map<std::string, std::string>& map) {
    std::vector<std::pair<std::string, std::string>> pairs(map.begin(), map.end());
    carry(pairs);
    map = {pairs.begin(), pairs.end()};
  }

  void carry(std::pair<std::string, std::string>& pair) { all(pair.first, pair.second); }
  void carry(SourceLocation& place) { all(place.file, place.line, place.column); }
  void carry(InputSource& source) { all(source.text, source.from); }
  void carry(ShellLine& line) { all(line.run, line.input, line.place); }
  void carry(Problem& problem) {
    all(problem.status, problem.summary, problem.detail, problem.place);
  }

  template <typename... Values>
  void all(Values&... values) {
    (carry(values), ...);
  }

 private:
  Json values_;
  bool reading_ = false;
  size_t next_ = 0;
};

/// The document alone does not say which file gave a value, so places and the paths that count from
/// such a file go beside it, with what the policy has settled.
void carry_scenario(FieldCodec& carrier, Scenario& scenario) {
  Scenario::Origin& origin = scenario.origin;
  carrier.all(origin.path, origin.folder, origin.project_folder, origin.case_name, origin.sha256,
              scenario.name, scenario.command, scenario.interpreter, scenario.programs,
              scenario.shell, scenario.setup, scenario.working_directory, scenario.input,
              scenario.replay.cassette, scenario.replay.descriptor_set, scenario.sandbox.hide,
              scenario.sandbox.write, scenario.target_place, scenario.expect.place,
              scenario.timeout_ms);
  Resources& limits = scenario.resources;
  carrier.all(limits.memory_mb, limits.cpu_seconds, limits.cpu_percent, limits.open_files,
              limits.processes, limits.tmp_mb);
  for (FileEntry& file : scenario.files) {
    carrier.carry(file.place);
    if (file.kind == FileEntry::Kind::kFrom) carrier.carry(file.value);
  }
  for (HttpRoute& route : scenario.replay.http) carrier.all(route.body_file, route.place);
  for (Service& service : scenario.services) {
    carrier.all(service.command, service.ready.command, service.place);
    if (service.health) carrier.carry(service.health->command);
  }
  const auto carry_places = [&](auto& items) {
    for (auto& item : items) carrier.carry(item.place);
  };
  carry_places(scenario.events);
  for (size_t i = 0; scenario.steps && i < scenario.steps->size(); ++i) {
    Step& step = (*scenario.steps)[i];
    carrier.all(step.place, step.input);
    if (auto* start = std::get_if<verb::Start>(&step.action)) carrier.carry(start->command);
  }
  carry_places(scenario.replay.websocket_connections);
  carry_places(scenario.replay.tools);
  for (CommandShim& shim : scenario.command_shims) carry_places(shim.routes);
}

void carry_order(FieldCodec& carrier, ContainerJob& order) {
  RunOptions& options = order.options;
  carry_scenario(carrier, order.scenario);
  carrier.all(options.pass_environment, options.executable, options.programs, options.evidence,
              options.frames, options.capture_version, options.watched_reads, order.follows,
              order.environment);
}

void carry_result(FieldCodec& carrier, RunResult& result, std::string& capture) {
  carrier.all(capture, result.problems, result.unscripted, result.unexpected_exits, result.notes,
              result.host_notices, result.cancelled_by, result.skip_reason);
}

Result<FieldCodec> open_line(std::string_view line) {
  RETAKE_ASSIGN(Json values, parse_json(line, {.max_depth = 128}));
  return FieldCodec(std::move(values));
}

}  // namespace

std::string encode_order(ContainerJob order) {
  std::vector<std::pair<std::string, std::string>> policy_texts;
  for (const Policy& policy : order.policies) policy_texts.emplace_back(policy.path, policy.text);
  FieldCodec carrier;
  carrier.all(order.scenario.document, order.scenario.origin.folder, policy_texts);
  carry_order(carrier, order);
  return carrier.line();
}

Result<ContainerJob> decode_order(std::string_view line) {
  RETAKE_ASSIGN(FieldCodec carrier, open_line(line));
  Json document;
  std::string folder;
  std::vector<std::pair<std::string, std::string>> policy_texts;
  carrier.all(document, folder, policy_texts);
  auto scenario = scenario_from_json(document, folder);
  if (!scenario) return fail(to_error(scenario.error()));
  ContainerJob order{std::move(*scenario)};
  carry_order(carrier, order);
  if (carrier.ran_short()) return fail(Status::kInconclusive, "the order is cut short");
  for (const auto& [name, value] : order.environment) ::setenv(name.c_str(), value.c_str(), 1);
  for (const auto& [path, text] : policy_texts) {
    RETAKE_ASSIGN(order.policies.emplace_back(), read_policy(text, path));
  }
  return order;
}

std::string encode_run_result(const RunResult& result) {
  RunResult rest{{},           result.problems,    result.unscripted, result.unexpected_exits,
                 result.notes, result.host_notices};
  rest.cancelled_by = result.cancelled_by;
  rest.skip_reason = result.skip_reason;
  std::string capture = result.capture ? write_capture(*result.capture, true) : "";
  FieldCodec carrier;
  carry_result(carrier, rest, capture);
  return carrier.line();
}

Result<RunResult> decode_run_result(std::string_view line) {
  RETAKE_ASSIGN(FieldCodec carrier, open_line(line));
  RunResult result;
  std::string capture;
  carry_result(carrier, result, capture);
  if (carrier.ran_short()) return fail(Status::kInconclusive, "the result is cut short");
  if (!capture.empty()) {
    RETAKE_ASSIGN(result.capture, parse_capture(capture, "the container's capture"));
  }
  return result;
}

}  // namespace retake::capture
