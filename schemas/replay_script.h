#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/json.h"
#include "schemas/common.h"

// The scripted outside world of a scenario: `replay` and `command_shims`.

namespace retake {

inline constexpr std::int64_t kUnlimitedCalls = std::numeric_limits<std::int64_t>::max();

using NameValues = std::vector<std::pair<std::string, std::string>>;

struct StreamPart {
  bool is_event = false;  ///< `event`: `data` is the payload of one server-sent event.
  std::string data;       ///< A map or a list in the scenario is compact JSON here.
  std::string name;       ///< The event's type.
  std::string id;
  std::int64_t delay_ms = 0;
  std::string hold;
};

struct HttpRoute {
  enum class Fault { kNone, kReset, kCloseMidBody, kStall };
  std::string method = "GET";
  std::string host;  ///< Lower case, with ":PORT" where one was given.
  std::string path;
  std::string path_regex;
  NameValues query;
  NameValues request_headers;
  std::optional<std::string> request_body;
  std::optional<Json> request_json;

  int status = 200;
  NameValues response_headers;
  std::string body;
  bool body_is_binary = false;  ///< From `body_base64`, and so free of `{{...}}`.
  std::optional<Json> json;
  std::string body_file;
  std::optional<std::vector<StreamPart>> stream;
  std::int64_t delay_ms = 0;
  std::string hold;
  bool disconnect = false;
  Fault fault = Fault::kNone;
  std::int64_t max_calls = 1;
  SourceLocation place;
};

struct WebSocketMessage {
  /// From the keys `data`, `base64`, `ping` and `expect`.
  enum class Kind { kText, kBinary, kPing, kExpect };
  Kind kind = Kind::kText;
  std::string data;  ///< For kExpect, a regex.
  std::int64_t delay_ms = 0;
  std::string hold;
};

struct WebSocketScript {
  std::string host;  ///< Empty: any.
  std::string path;  ///< Empty: any.
  std::vector<WebSocketMessage> messages;
  bool disconnect_after = false;
  std::optional<int> close_code;
  std::string close_reason;
  SourceLocation place;
};

struct ScriptedTool {
  struct Call {
    std::optional<Json> arguments;  ///< A subset; absent fits any.
    Json result;
    bool is_error = false;
    std::int64_t max_calls = 1;
  };
  std::string name;
  std::string description;
  Json input_schema;
  std::vector<Call> calls;
  SourceLocation place;
};

struct ReplayScript {
  std::vector<HttpRoute> http;
  std::vector<std::string> websocket_messages;
  std::vector<WebSocketScript> websocket_connections;
  std::string cassette;
  std::vector<ScriptedTool> tools;
};

struct CommandShim {
  struct Output {
    bool to_stderr = false;
    std::string data;
    std::int64_t at_ms = 0;
  };
  struct Route {
    std::optional<std::vector<std::string>> arguments;  ///< Absent fits any.
    std::vector<Output> outputs;
    int exit_code = 0;
    std::optional<int> signal;
    std::int64_t max_calls = 1;
    SourceLocation place;
  };
  std::string name;
  std::vector<Route> routes;
};

}  // namespace retake
