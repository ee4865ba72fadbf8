#include "base/json_rpc.h"

#include <algorithm>

namespace retake::rpc {

Json id_of(const Json& message) {
  const Json& id = message["id"];
  return id.is_string() || id.is_number() ? id : Json();
}

Kind kind_of(const Json& message) {
  const Json& method = message["method"];
  const Json& params = message["params"];
  if (method.is_null() && (message.find("result") != nullptr || message.find("error") != nullptr)) {
    return Kind::kResponse;
  }
  if (message["jsonrpc"] != Json("2.0") || !method.is_string() ||
      (!params.is_null() && !params.is_object())) {
    return Kind::kInvalid;
  }
  if (message.find("id") == nullptr) return Kind::kNotification;
  return id_of(message).is_null() ? Kind::kInvalid : Kind::kRequest;
}

Json request(Json id, std::string_view method, Json params) {
  return Json::object({{"jsonrpc", "2.0"},
                       {"id", std::move(id)},
                       {"method", method},
                       {"params", std::move(params)}});
}

Json notification(std::string_view method, Json params) {
  return Json::object({{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}});
}

Json result(Json id, Json value) {
  return Json::object({{"jsonrpc", "2.0"}, {"id", std::move(id)}, {"result", std::move(value)}});
}

Json error(Json id, ErrorCode code, std::string_view message) {
  const Json cause = Json::object({{"code", static_cast<int>(code)}, {"message", message}});
  return Json::object({{"jsonrpc", "2.0"}, {"id", std::move(id)}, {"error", cause}});
}

bool is_handshake_version(std::string_view version) {
  return std::count(std::begin(kHandshakeVersions), std::end(kHandshakeVersions), version) > 0;
}

Json initialize_result(const Json& params, std::string_view server_version) {
  const std::string_view wanted = params["protocolVersion"].text();
  return Json::object(
      {{"protocolVersion", is_handshake_version(wanted) ? wanted : kHandshakeVersions[0]},
       {"capabilities", Json::object({{"tools", Json::object()}})},
       {"serverInfo", Json::object({{"name", "retake"}, {"version", server_version}})}});
}

Json tool_result(const Json& value, bool is_error) {
  const Json text =
      Json::object({{"type", "text"}, {"text", value.is_string() ? value.text() : to_json(value)}});
  Json whole = Json::object({{"content", Json::array({text})}, {"isError", is_error}});
  if (value.is_object()) whole.set("structuredContent", value);
  return whole;
}

}  // namespace retake::rpc
