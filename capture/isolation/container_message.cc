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

  void carry(std::string& text) {
    Json value = to_lossless(text);
    carry_scalar(value);
    text = from_lossless(value.text());
  }

  template <typename Number>
  requires std::is_integral_v<Number> || std::is_enum_v<Number>
  void carry(Number& number) {
    Json value = static_cast<std::int64_t>(number);
    carry_scalar(value);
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
  void carry(DocumentSources::File& file) { all(file.path, file.folder, file.lines_before); }
  void carry(JsonMember& member) { all(member.key, member.value, member.line, member.column); }
  /// With the place of each value.
  void carry(Json& tree) {
    Json::Kind kind = tree.kind();
    std::string text = tree.text();
    all(kind, text);
    if (reading_) tree = Json(kind, std::move(text));
    all(tree.line, tree.column, tree.items(), tree.members());
  }
  void carry(Problem& problem) {
    all(problem.status, problem.summary, problem.detail, problem.place);
  }

  template <typename... Values>
  void all(Values&... values) {
    (carry(values), ...);
  }

 private:
  void carry_scalar(Json& value) {
    if (!reading_) {
      values_.push(value);
    } else if (next_++ < values_.items().size()) {
      value = std::move(values_.items()[next_ - 1]);
    }
  }

  Json values_;
  bool reading_ = false;
  size_t next_ = 0;
};

/// All that read_scenario_again needs. No key is named here, so a new one needs no change.
void carry_scenario(FieldCodec& carrier, Scenario& scenario) {
  Scenario::Origin& origin = scenario.origin;
  carrier.all(scenario.document, origin.path, origin.folder, origin.project_folder,
              origin.case_name, origin.sha256, scenario.sources.files,
              scenario.sources.found_programs);
}

/// What the policy settled outside takes the place of the scenario's own keys.
void carry_decision(FieldCodec& carrier, Scenario& scenario) {
  Resources& limits = scenario.resources;
  carrier.all(scenario.sandbox.write, scenario.timeout_ms, scenario.grace_for_load_ms,
              limits.memory_mb, limits.cpu_seconds, limits.cpu_percent, limits.open_files,
              limits.processes, limits.tmp_mb);
}

void carry_order(FieldCodec& carrier, ContainerJob& order) {
  RunOptions& options = order.options;
  carry_decision(carrier, order.scenario);
  carrier.all(options.pass_environment, options.executable, options.programs, options.evidence,
              options.frames, options.capture_version, options.watched_reads, order.follows,
              order.environment);
}

void carry_result(FieldCodec& carrier, RunResult& result, std::string& capture) {
  carrier.all(capture, result.problems, result.unscripted, result.unexpected_exits, result.notes,
              result.host_notices, result.cancelled_by, result.skip_reason);
}

Result<FieldCodec> open_line(std::string_view line) {
  RETAKE_ASSIGN(Json values, parse_json(line));
  return FieldCodec(std::move(values));
}

}  // namespace

std::string encode_order(ContainerJob order) {
  std::vector<std::pair<std::string, std::string>> policy_texts;
  for (const Policy& policy : order.policies) policy_texts.emplace_back(policy.path, policy.text);
  FieldCodec carrier;
  carry_scenario(carrier, order.scenario);
  carrier.carry(policy_texts);
  carry_order(carrier, order);
  return carrier.line();
}

Result<ContainerJob> decode_order(std::string_view line) {
  RETAKE_ASSIGN(FieldCodec carrier, open_line(line));
  Scenario sent;
  carry_scenario(carrier, sent);
  std::vector<std::pair<std::string, std::string>> policy_texts;
  carrier.carry(policy_texts);
  auto scenario = read_scenario_again(std::move(sent.document), sent.origin, sent.sources);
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
