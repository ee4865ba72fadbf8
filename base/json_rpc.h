#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

// JSON-RPC 2.0 as the Model Context Protocol uses it, on any transport.

namespace retake::rpc {

enum class ErrorCode {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kMethodNotFound = -32601,
  kInvalidParams = -32602,
  kInternalError = -32603,
  kUnsupportedVersion = -32022,
};

enum class Kind { kRequest, kNotification, kResponse, kInvalid };
/// Of one message, which may be an item of a batch.
Kind kind_of(const Json& message);
/// The message's id, or null where it has none that can be answered to.
Json id_of(const Json& message);

Json request(Json id, std::string_view method, Json params);
Json notification(std::string_view method, Json params);
Json result(Json id, Json value);
Json error(Json id, ErrorCode code, std::string_view message);

/// The revisions of MCP that begin with `initialize`, the newest first.
inline constexpr std::string_view kHandshakeVersions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                          "2024-11-05"};
bool is_handshake_version(std::string_view version);
/// The result of `initialize` for a server that has only tools.
Json initialize_result(const Json& params, std::string_view server_version);
/// The result of `tools/call`. An object is given both as text and as structured content.
Json tool_result(const Json& value, bool is_error);

}  // namespace retake::rpc
