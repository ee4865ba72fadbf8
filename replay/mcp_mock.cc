#include "replay/mcp_mock.h"

#include <algorithm>

#include "base/sha256.h"
#include "base/text.h"
#include "replay/json_subset.h"
#include "schemas/names.h"

namespace retake::replay {

namespace {

constexpr int kRpcParseError = -32700;
constexpr int kRpcInvalidRequest = -32600;
constexpr int kRpcNoSuchMethod = -32601;
constexpr int kRpcInvalidParameters = -32602;

Json rpc_error(int code, std::string message) {
  return Json::object({{"error", Json::object({{"code", code}, {"message", std::move(message)}})}});
}

Json rpc_result(Json result) { return Json::object({{"result", std::move(result)}}); }

Json rpc_message(Json id, Json outcome) {
  Json message = Json::object({{"jsonrpc", "2.0"}, {"id", std::move(id)}});
  message.members().push_back(std::move(outcome.members().front()));
  return message;
}

Json greet_client(const Json& parameters) {
  static constexpr std::string_view kVersions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                   "2024-11-05"};
  const auto* const asked =
      std::find(std::begin(kVersions), std::end(kVersions), parameters["protocolVersion"].text());
  return Json::object({{"protocolVersion", asked != std::end(kVersions) ? *asked : kVersions[0]},
                       {"capabilities", Json::object({{"tools", Json::object()}})},
                       {"serverInfo", Json::object({{"name", "retake"}, {"version", "1"}})}});
}

std::string text_of_result(const Json& result) {
  return result.is_string() ? result.text() : to_json(result);
}

Json tool_result(const Json& result, bool is_error) {
  Json out = Json::object(
      {{"content",
        Json::array({Json::object({{"type", "text"}, {"text", text_of_result(result)}})})},
       {"isError", is_error}});
  if (result.is_object()) out.set("structuredContent", result);
  return rpc_result(std::move(out));
}

std::shared_ptr<Reply> json_reply(int status, const Json& body) {
  return std::make_shared<Reply>(Reply{
      .status = status, .headers = {{"Content-Type", "application/json"}}, .body = to_json(body)});
}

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

void ToolServer::serve(const Request& request, HttpConnection& connection) {
  const ProtocolEvent event{.protocol = "tool", .direction = "request"};
  const std::string_view given = header_value(request.headers, "authorization");
  constexpr std::string_view kScheme = "bearer ";
  // Hashes are compared, so that the time taken says nothing about the token.
  if (!equals_ignoring_case(given.substr(0, kScheme.size()), kScheme) ||
      sha256_hex(trim(given.substr(kScheme.size()))) != sha256_hex(token_)) {
    refuse(event, "refused", "it lacks the bearer token in RETAKE_TOOLS_TOKEN");
    connection.play(
        std::make_shared<Reply>(Reply{.status = 401, .headers = {{"WWW-Authenticate", "Bearer"}}}),
        nullptr);
    return;
  }
  if (request.method != "POST") {
    connection.play(std::make_shared<Reply>(Reply{.status = 405, .headers = {{"Allow", "POST"}}}),
                    nullptr);
    return;
  }
  const Result<Json> message = parse_json(request.body);
  if (!message) {
    refuse(event, "malformed", "its body is not JSON");
    connection.play(json_reply(400, rpc_message({}, rpc_error(kRpcParseError, "not JSON"))),
                    nullptr);
    return;
  }
  Json answers;
  if (message->is_array() && !message->items().empty()) {
    for (const Json& item : message->items()) {
      if (Json one = answer(item); !one.is_null()) answers.push(std::move(one));
    }
  } else {
    answers = answer(*message);
  }
  if (answers.is_null()) {
    connection.refuse(202);
  } else {
    connection.play(json_reply(200, answers), nullptr);
  }
}

Json ToolServer::answer(const Json& message) {
  if (!message["method"].is_string()) {
    if (message.find("result") != nullptr || message.find("error") != nullptr) return {};
    refuse({.protocol = "tool", .direction = "request"}, "malformed", "it is not JSON-RPC");
    return rpc_message(message["id"], rpc_error(kRpcInvalidRequest, "no method is named"));
  }
  if (message.find("id") == nullptr) return {};
  const std::string& method = message["method"].text();
  const Json& id = message["id"];
  if (method == "initialize") return rpc_message(id, rpc_result(greet_client(message["params"])));
  if (method == "ping") return rpc_message(id, rpc_result(Json::object()));
  if (method == "tools/list") return rpc_message(id, rpc_result(list()));
  if (method == "tools/call") return rpc_message(id, call(message["params"]));
  return rpc_message(id, rpc_error(kRpcNoSuchMethod, "no such method: " + method));
}

Json ToolServer::list() const {
  Json tools = Json::array();
  for (const ScriptedTool& tool : tools_) {
    if (!permission_(tool.name)) continue;
    Json schema = tool.input_schema.is_object() ? tool.input_schema : Json::object();
    if (schema.find("type") == nullptr) schema.set("type", "object");
    tools.push(Json::object(
        {{"name", tool.name}, {"description", tool.description}, {"inputSchema", schema}}));
  }
  return Json::object({{"tools", std::move(tools)}});
}

Json ToolServer::call(const Json& parameters) {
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
    refuse(std::move(event), "refused", allowed.error().message);
    return rpc_error(kRpcInvalidParameters, "the policy does not allow the tool " + name);
  }
  for (size_t i = 0; i < tools_.size(); ++i) {
    if (tools_[i].name == name) return call_tool(i, arguments, std::move(event));
  }
  refuse(std::move(event), "unmatched", "no tool has that name");
  return rpc_error(kRpcInvalidParameters, "no such tool: " + name);
}

Json ToolServer::call_tool(size_t index, const Json& arguments, ProtocolEvent event) {
  const ScriptedTool& tool = tools_[index];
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
      event.outcome = "matched";
      context_.event_log.add(*exchange, event);
      event.direction = "response";
      event.data = text_of_result(result);
      context_.event_log.add(*exchange, std::move(event));
      return tool_result(result, call.is_error);
    }
  }
  refuse(std::move(event), used_up ? "script_exhausted" : "unmatched",
         used_up ? "the calls that fit are used up; raise max_calls" : why, tool.place);
  return tool_result(used_up ? "no scripted call is left for these arguments"
                             : "no scripted call fits these arguments",
                     true);
}

void ToolServer::refuse(ProtocolEvent event, std::string_view outcome, const std::string& why,
                        const SourceLocation& place) {
  const std::string what =
      event.path.empty() ? "a request to the tools" : "a call of the tool " + event.path;
  event.outcome = outcome;
  context_.event_log.add_unscripted(
      std::move(event), {.summary = format("{} was refused: {}", what, why), .place = place});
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
