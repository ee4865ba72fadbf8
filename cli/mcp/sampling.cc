#include "cli/mcp/sampling.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/fd.h"
#include "base/regex.h"
#include "base/text.h"
#include "schemas/document/checker.h"
#include "schemas/scenario/step_text.h"

namespace retake::cli::mcp {
namespace {

constexpr size_t kMostSamplingBytes = size_t{256} << 10;
constexpr size_t kMostSamplingRoutes = 1000;

/// It has no `includeContext` and no `tools`, by which a program would reach what the agent has.
namespace sampling_shape {
using namespace shape;
constexpr Field kContentFields[] = {{"type", choice("text image"), "", "", true},
                                    {"text", kText},
                                    {"data", kText},
                                    {"mimeType", kText}};
constexpr Field kMessageFields[] = {{"role", choice("user assistant"), "", "", true},
                                    {"content", object(kContentFields), "", "", true}};
constexpr Shape kMessage = object(kMessageFields);
constexpr Field kHintFields[] = {{"name", kFilledText, "", "", true}};
constexpr Shape kHint = object(kHintFields);
constexpr Field kPreferenceFields[] = {{"hints", list(kHint, 20)},
                                       {"costPriority", kAny},
                                       {"speedPriority", kAny},
                                       {"intelligencePriority", kAny}};
constexpr Field kFields[] = {{"messages", list(kMessage, 1000, 1), "", "", true},
                             {"maxTokens", integer(1)},
                             {"systemPrompt", kText},
                             {"modelPreferences", object(kPreferenceFields)},
                             {"temperature", kAny},
                             {"stopSequences", list(kText, 20)}};
constexpr Shape kRequest = object(kFields);
}  // namespace sampling_shape

Result<Json> read_sampling_request(std::string_view body) {
  if (body.size() > kMostSamplingBytes)
    return fail(Status::kBadInput, "the request is larger than {} KiB", kMostSamplingBytes >> 10);
  Result<Json> request = parse_json(body);
  if (!request)
    return fail(Status::kBadInput, "the request is not JSON: {}", request.error().message);
  Checker checker;
  checker.check(*request, sampling_shape::kRequest, "request", Author::kProgram);
  if (checker.failed()) return fail(Status::kBadInput, "{}", checker.take_problems()[0].summary);
  const Json& preferences = (*request)["modelPreferences"];
  for (const Json* number : {&(*request)["temperature"], &preferences["costPriority"],
                             &preferences["speedPriority"], &preferences["intelligencePriority"]}) {
    if (!number->is_null() && !number->is_number())
      return fail(Status::kBadInput, "a temperature or a priority is a number");
  }
  for (const Json& message : (*request)["messages"].items()) {
    const Json& content = message["content"];
    const bool is_whole = content["type"].text() == "text"
                              ? content["text"].is_string()
                              : content["data"].is_string() && content["mimeType"].is_string();
    if (!is_whole)
      return fail(Status::kBadInput, "a content needs its text, or its data and mimeType");
  }
  return request;
}

Result<> check_model(const Policy& policy, const std::string& model) {
  const auto fits = [&](const std::string& glob) {
    return ::fnmatch(glob.c_str(), model.c_str(), 0) == 0;
  };
  if (!policy.allowed_models ||
      std::any_of(policy.allowed_models->begin(), policy.allowed_models->end(), fits))
    return {};
  return fail(policy_refusal(policy, "allowed_models",
                             format("`{}` is none of them", printable(model.substr(0, 100)))));
}

Result<> check_system_prompt(const Policy& policy, const Json& prompt) {
  if (prompt.is_null() || !policy.allowed_system_prompts) return {};
  for (const std::string& pattern : *policy.allowed_system_prompts) {
    const Result<Regex> whole = Regex::compile(format("\\A(?:{})\\z", pattern));
    if (whole && whole->found_in(prompt.text())) return {};
  }
  return fail(
      policy_refusal(policy, "allowed_system_prompts", "the system prompt matches none of them"));
}

Result<> bound_by_policy(const Policy& policy, std::int64_t round, Json& request) {
  if (policy.allow_sampling == false)
    return fail(policy_refusal(policy, "allow_sampling", "it is false"));
  if (policy.max_sampling_rounds && round > *policy.max_sampling_rounds) {
    return fail(policy_refusal(policy, "max_sampling_rounds", "the run has used them up"));
  }
  RETAKE_TRY(check_system_prompt(policy, request["systemPrompt"]));
  for (const Json& hint : request["modelPreferences"]["hints"].items())
    RETAKE_TRY(check_model(policy, hint["name"].text()));
  if (const auto most = policy.max_sampling_tokens) {
    request.set("maxTokens", std::min(request["maxTokens"].integer().value_or(*most), *most));
  }
  return {};
}

/// A hint is a part of a model's name.
void hint_at_allowed_models(const Policy& policy, Json& request) {
  if (!policy.allowed_models || !request["modelPreferences"]["hints"].is_null()) return;
  Json preferences = request["modelPreferences"];
  Json& hints = preferences.set("hints", Json::array());
  for (const std::string& glob : *policy.allowed_models) {
    const std::string name = glob.substr(0, glob.find_first_of("*?["));
    if (!name.empty()) hints.push(Json::object({{"name", name}}));
  }
  request.set("modelPreferences", std::move(preferences));
}

Json as_scenario_literal(Json value) {
  if (value.is_string()) return literal_in_scenario(value.text());
  for (Json& item : value.items()) item = as_scenario_literal(item);
  for (JsonMember& member : value.members()) member.value = as_scenario_literal(member.value);
  return value;
}

}  // namespace

Result<Json> check_sampling_request(const std::vector<const Policy*>& policies,
                                    std::string_view body, std::int64_t round) {
  constexpr std::int64_t kUsualRounds = 10;
  constexpr std::int64_t kUsualTokens = 4096;
  const auto any_has = [&](auto Policy::*key) {
    return std::any_of(policies.begin(), policies.end(),
                       [&](const Policy* policy) { return (policy->*key).has_value(); });
  };
  if (!any_has(&Policy::allow_sampling))
    return fail(Status::kRefused,
                "asking the client's model needs `allow_sampling: true` in the policy");
  if (!any_has(&Policy::max_sampling_rounds) && round > kUsualRounds) {
    return fail(
        Status::kRefused,
        "a run may ask the model {} times, unless the policy's max_sampling_rounds says otherwise",
        kUsualRounds);
  }
  RETAKE_ASSIGN(Json request, read_sampling_request(body));
  for (const Policy* policy : policies) RETAKE_TRY(bound_by_policy(*policy, round, request));
  for (const Policy* policy : policies) hint_at_allowed_models(*policy, request);
  if (!any_has(&Policy::max_sampling_tokens)) {
    request.set("maxTokens",
                std::min(request["maxTokens"].integer().value_or(kUsualTokens), kUsualTokens));
  }
  return request;
}

Result<Json> check_sampling_result(const std::vector<const Policy*>& policies, const Json& result) {
  const Json& content = result["content"];
  if (!result["model"].is_string() || (!content.is_object() && !content.is_array())) {
    return fail(Error{"the client's answer lacks its model or its content"});
  }
  if (to_json(content).size() > kMostSamplingBytes)
    return fail(Error{"the client's answer is too large"});
  for (const Policy* policy : policies) RETAKE_TRY(check_model(*policy, result["model"].text()));
  Json answer =
      Json::object({{"role", "assistant"}, {"content", content}, {"model", result["model"]}});
  if (result["stopReason"].is_string()) answer.set("stopReason", result["stopReason"]);
  return answer;
}

void Sampler::serve(Call call) {
  calls_.push_back(std::move(call));
  if (calls_.size() == 1) ask_next();
}

void Sampler::ask_next() {
  while (!calls_.empty()) {
    const Result<> sent = check_sampling_request(policies_, calls_.front().body, rounds_ + 1)
                              .and_then([this](const Json& request) {
                                ++rounds_;
                                return write_all(channel_, to_json(request) + '\n', "the server");
                              });
    if (sent) return;
    answer_first(fail(sent.error()));
  }
}

bool Sampler::read_channel() {
  char buffer[65536];
  const ssize_t size = ::read(channel_, buffer, sizeof buffer);
  if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
  input_.append({buffer, static_cast<size_t>(size)});
  for (std::optional<std::string> line; waiting() && (line = input_.take());) {
    const Json reply = parse_json(*line).value_or(Json());
    const Json& error = reply["error"];
    answer_first(error.is_null() ? check_sampling_result(policies_, reply["result"])
                                 : fail(Error{error.text()}));
    ask_next();
  }
  return true;
}

void Sampler::answer_first(const Result<Json>& result) {
  const Status cause = result ? Status::kPassed : result.error().status;
  const int status = result                       ? 200
                     : cause == Status::kBadInput ? 400
                     : cause == Status::kRefused  ? 403
                                                  : 502;
  // The policy's path is for the operator, and would tie a baseline to this host.
  const Json body =
      result ? *result
             : Json::object({{"error", cause == Status::kRefused ? "refused by the policy"
                                                                 : result.error().message}});
  if (routes_.size() < kMostSamplingRoutes) {
    if (cause == Status::kRefused) refusals_.push_back(result.error().message);
    Json& route = routes_.emplace_back(Json::object({{"method", "POST"}, {"path", kSamplingPath}}));
    if (result && !calls_.front().varies)
      route.set("request_json",
                as_scenario_literal(parse_json(calls_.front().body).value_or(Json())));
    if (!result) route.set("status", status);
    route.set("json", as_scenario_literal(body));
    route.set("max_calls", 1);
  }
  // It stays first while it is answered, since that may let the connection's next request in.
  calls_.front().answer(status, body);
  calls_.pop_front();
}

void Sampler::add_routes(Json& scenario) const {
  if (routes_.empty()) return;
  Json replay = scenario["replay"];
  Json http = replay["http"];
  for (const Json& route : routes_) http.push(route);
  replay.set("http", std::move(http));
  scenario.set("replay", std::move(replay));
}

}  // namespace retake::cli::mcp
