#include "replay/tools/server.h"

#include <algorithm>

#include "base/json_rpc.h"
#include "base/sha256.h"
#include "base/text.h"
#include "replay/json_subset.h"
#include "schemas/names.h"

namespace retake::replay {

namespace {

std::string text_of_result(const Json& result) {
  return result.is_string() ? result.text() : to_json(result);
}

Json scripted_result(const Json& result, bool is_error) {
  return rpc::result({}, rpc::tool_result(result, is_error));
}

std::shared_ptr<Reply> json_reply(int status, const Json& body) {
  return std::make_shared<Reply>(Reply{
      .status = status, .headers = {{"Content-Type", "application/json"}}, .body = to_json(body)});
}

Problem tool_problem(const ProtocolEvent& event, const std::string& why,
                     const SourceLocation& place) {
  const std::string what =
      event.path.empty() ? "a request to the tools" : "a call of the tool " + event.path;
  const size_t end = why.find('\n');
  return {.summary = format("{} was refused: {}", what, why.substr(0, end)),
          .detail = end == std::string::npos ? "" : why.substr(end + 1),
          .place = place};
}

/// The answers to the messages of one request, which real servers give in their own time.
struct ToolAnswers {
  Responder* responder = nullptr;  ///< Null once the client has left.
  bool is_batch = false;
  std::vector<Json> messages;
  size_t missing = 0;

  void set(size_t index, Json message) {
    messages[index] = std::move(message);
    if (--missing > 0 || responder == nullptr) return;
    Json due;
    for (Json& one : messages) {
      if (!one.is_null()) due.push(std::move(one));
    }
    if (due.is_null()) return responder->refuse(202);
    responder->play(json_reply(200, is_batch ? due : due.items().front()), nullptr);
  }
};

}  // namespace

ToolServer::ToolServer(ServerContext& context, const std::vector<ScriptedTool>& tools,
                       std::string token, Permission permission, TextMap fill)
    : context_(context),
      tools_(tools),
      token_(std::move(token)),
      permission_(std::move(permission)),
      fill_(std::move(fill)) {
  for (const ScriptedTool& tool : tools) calls_.emplace_back(tool.calls.size());
}

ToolServer::Sources ToolServer::sources_at(const std::string& path) const {
  Sources sources;
  for (const ScriptedTool& tool : tools_) {
    if (path == kToolsPath ||
        (tool.is_server() && path == format("{}/{}", kToolsPath, tool.name))) {
      sources.push_back(&tool);
    }
  }
  return sources;
}

bool ToolServer::serves(const Request& request) const {
  return request.url.authority.empty() && !sources_at(request.url.path).empty();
}

void ToolServer::serve(Responder& responder) {
  const Request& request = responder.request();
  const ProtocolEvent event{.protocol = "tool", .direction = "request"};
  const std::string_view given = header_value(request.headers, "authorization");
  constexpr std::string_view kScheme = "bearer ";
  // Hashes are compared, so that the time taken says nothing about the token.
  if (!equals_ignoring_case(given.substr(0, kScheme.size()), kScheme) ||
      sha256_hex(trim(given.substr(kScheme.size()))) != sha256_hex(token_)) {
    refuse(event, EventOutcome::kRefused, "it lacks the bearer token in RETAKE_TOOLS_TOKEN");
    responder.play(
        std::make_shared<Reply>(Reply{.status = 401, .headers = {{"WWW-Authenticate", "Bearer"}}}),
        nullptr);
    return;
  }
  if (request.method != "POST") {
    responder.play(std::make_shared<Reply>(Reply{.status = 405, .headers = {{"Allow", "POST"}}}),
                   nullptr);
    return;
  }
  const Result<Json> message = parse_json(request.body);
  if (!message) {
    refuse(event, EventOutcome::kMalformed, "its body is not JSON");
    responder.play(json_reply(400, rpc::error({}, rpc::ErrorCode::kParseError, "not JSON")),
                   nullptr);
    return;
  }
  const bool is_batch = !message->items().empty();
  const std::vector<Json> messages = is_batch ? message->items() : std::vector<Json>(1, *message);
  const Sources sources = sources_at(request.url.path);
  const auto answers = std::make_shared<ToolAnswers>(
      ToolAnswers{&responder, is_batch, std::vector<Json>(messages.size()), messages.size()});
  responder.watch_client([answers] { answers->responder = nullptr; });
  for (size_t i = 0; i < messages.size(); ++i) {
    answer(messages[i], sources, [answers, i, id = messages[i]["id"]](Json outcome) {
      if (!outcome.is_null()) outcome.set("id", id);
      answers->set(i, std::move(outcome));
    });
  }
}

void ToolServer::answer(const Json& message, const Sources& sources, const Answer& done) {
  if (!message["method"].is_string()) {
    if (message.find("result") != nullptr || message.find("error") != nullptr) return done({});
    refuse({.protocol = "tool", .direction = "request"}, EventOutcome::kMalformed,
           "it is not JSON-RPC");
    return done(rpc::error({}, rpc::ErrorCode::kInvalidRequest, "no method is named"));
  }
  if (message.find("id") == nullptr) return done({});
  const std::string& method = message["method"].text();
  if (method == "initialize")
    return done(rpc::result({}, rpc::initialize_result(message["params"], "1")));
  if (method == "ping") return done(rpc::result({}, Json::object()));
  if (method == "tools/list") {
    return with_lists(sources, [this, sources, done] { done(rpc::result({}, list(sources))); });
  }
  if (method == "tools/call") return call(message["params"], sources, done);
  done(rpc::error({}, rpc::ErrorCode::kMethodNotFound, "no such method: " + method));
}

void ToolServer::with_lists(const Sources& sources, const std::function<void()>& then) {
  for (const ScriptedTool* const server : sources) {
    if (!server->is_server() || lists_[server].tools) continue;
    ToolList& wanted = lists_[server];
    wanted.waiting.emplace_back([this, sources, then] { with_lists(sources, then); });
    if (wanted.waiting.size() > 1) return;
    return servers->list(*server, [this, server, &wanted](const Result<Json>& outcome) {
      wanted.tools = outcome ? (*outcome)["result"]["tools"] : Json();
      if (!outcome)
        refuse({.protocol = "tool",
                .direction = "request",
                .method = "tools/list",
                .host = server->name},
               EventOutcome::kUnmatched, outcome.error().message, server->place);
      for (const auto& go_on : std::exchange(wanted.waiting, {})) go_on();
    });
  }
  then();
}

Json ToolServer::list(const Sources& sources) const {
  Json tools = Json::array();
  for (const ScriptedTool* const tool : sources) {
    if (tool->is_server()) {
      for (const Json& real : lists_.at(tool).tools->items()) {
        if (permission_(real["name"].text())) tools.push(real);
      }
    } else if (permission_(tool->name)) {
      Json schema = tool->input_schema.is_object() ? tool->input_schema : Json::object();
      if (schema.find("type") == nullptr) schema.set("type", "object");
      tools.push(Json::object(
          {{"name", tool->name}, {"description", tool->description}, {"inputSchema", schema}}));
    }
  }
  return Json::object({{"tools", std::move(tools)}});
}

void ToolServer::call(const Json& parameters, const Sources& sources, const Answer& done) {
  const std::string& name = parameters["name"].text();
  const Json arguments =
      parameters["arguments"].is_null() ? Json::object() : parameters["arguments"];
  ProtocolEvent event{.protocol = "tool",
                      .direction = "request",
                      .method = "tools/call",
                      .path = name,
                      .data = to_json(sort_keys(arguments))};
  context_.event_log.count_request(name);
  if (const Result<> allowed = permission_(name); !allowed) {
    refuse(std::move(event), EventOutcome::kRefused, allowed.error().message);
    return done(rpc::error({}, rpc::ErrorCode::kInvalidParams,
                           "the policy does not allow the tool " + name));
  }
  for (const ScriptedTool* const tool : sources) {
    if (!tool->is_server() && tool->name == name)
      return done(call_scripted(*tool, arguments, event));
  }
  with_lists(sources, [this, sources, arguments, event, done] {
    for (const ScriptedTool* const server : sources) {
      if (!server->is_server()) continue;
      for (const Json& real : lists_.at(server).tools->items()) {
        if (real["name"].text() == event.path) return call_real(*server, arguments, event, done);
      }
    }
    refuse(event, EventOutcome::kUnmatched, "no tool has that name");
    done(rpc::error({}, rpc::ErrorCode::kInvalidParams, "no such tool: " + event.path));
  });
}

void ToolServer::call_real(const ScriptedTool& server, const Json& arguments, ProtocolEvent event,
                           const Answer& done) {
  const auto exchange = context_.event_log.begin();
  event.host = server.name;
  event.outcome = EventOutcome::kMatched;
  context_.event_log.add(*exchange, event);
  servers->call(server, event.path, arguments,
                [this, &server, exchange, event, done](const Result<Json>& outcome) mutable {
                  if (!outcome) {
                    if (!exchange->entries.empty())
                      exchange->entries.front().event.outcome = EventOutcome::kUnmatched;
                    context_.event_log.add_unscripted(
                        tool_problem(event, outcome.error().message, server.place));
                    return done(rpc::error({}, rpc::ErrorCode::kInternalError,
                                           "retake has no answer for this call"));
                  }
                  event.direction = "response";
                  event.data = to_json(outcome->find("result") != nullptr
                                           ? (*outcome)["result"]
                                           : Json::object({{"error", (*outcome)["error"]}}));
                  context_.event_log.add(*exchange, event);
                  done(*outcome);
                });
}

Json ToolServer::call_scripted(const ScriptedTool& tool, const Json& arguments,
                               ProtocolEvent event) {
  const auto index = static_cast<size_t>(&tool - tools_.data());
  std::string why = "it has no scripted calls";
  bool used_up = false;
  for (size_t i = 0; i < tool.calls.size(); ++i) {
    const ScriptedTool::Call& call = tool.calls[i];
    const auto difference = call.arguments
                                ? subset_difference(map_strings(*call.arguments, fill_), arguments)
                                : std::nullopt;
    if (difference) {
      why = "in its arguments, " + *difference;
    } else if (calls_[index][i] >= call.max_calls) {
      used_up = true;
    } else {
      ++calls_[index][i];
      const Json result = map_strings(call.result, fill_);
      const auto exchange = context_.event_log.begin();
      event.outcome = EventOutcome::kMatched;
      context_.event_log.add(*exchange, event);
      event.direction = "response";
      event.data = text_of_result(result);
      context_.event_log.add(*exchange, std::move(event));
      return scripted_result(result, call.is_error);
    }
  }
  refuse(std::move(event), used_up ? EventOutcome::kScriptExhausted : EventOutcome::kUnmatched,
         used_up ? "the calls that fit are used up; raise max_calls" : why, tool.place);
  return scripted_result(used_up ? "no scripted call is left for these arguments"
                                 : "no scripted call fits these arguments",
                         true);
}

void ToolServer::refuse(ProtocolEvent event, EventOutcome outcome, const std::string& why,
                        const SourceLocation& place) {
  event.outcome = outcome;
  context_.event_log.add_unscripted(event, tool_problem(event, why, place));
}

std::vector<std::string> ToolServer::notes() const {
  std::vector<std::string> notes;
  for (size_t i = 0; i < tools_.size(); ++i) {
    const auto& calls = calls_[i];
    if (!calls.empty() && *std::max_element(calls.begin(), calls.end()) == 0) {
      notes.push_back(
          format("the tool {} was never called ({})", tools_[i].name, to_string(tools_[i].place)));
    }
  }
  return notes;
}

}  // namespace retake::replay
