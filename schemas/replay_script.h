#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.h"
#include "schemas/common.h"

// The scripted outside world of a scenario: `replay` and `command_shims`.

namespace retake {

inline constexpr std::int64_t kUnlimitedCalls = std::numeric_limits<std::int64_t>::max();

using NameValues = std::vector<std::pair<std::string, std::string>>;

inline constexpr std::string_view kFirstState = "start";
inline constexpr std::string_view kKeptValueStart = "{{kept.";

/// Of "cart.full" it is "cart.", and of a state without a dot "". Each machine has its own state.
inline std::string_view machine_of(std::string_view state) {
  return state.substr(0, state.rfind('.') + 1);
}

/// From the keys `state`, `next_state` and `keep`.
struct StateRule {
  std::vector<std::string> required;  ///< One of these; empty for any.
  std::string next;
  NameValues keep;  ///< A name, and the part of the request that it gets.
};

struct StreamPart {
  bool is_event = false;  ///< `event`: `data` is the payload of one server-sent event.
  std::string data;       ///< A map or a list in the scenario is compact JSON here.
  std::string name;       ///< The event's type.
  std::string id;
  std::int64_t delay_ms = 0;
  std::string hold;
  bool is_json = false;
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
  NameValues response_trailers;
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
  StateRule state;
  SourceLocation place;
};

enum class GrpcTurn { kServerMessage, kServerHeaders, kClientMessage, kClientEnd };

struct GrpcRoute {
  struct Message {
    GrpcTurn turn = GrpcTurn::kServerMessage;
    Json json;  ///< For the client's, a subset. Null where `bytes` counts.
    std::string bytes;
    std::int64_t delay_ms = 0;
    std::string hold;
  };
  HttpRoute http;  ///< The keys that both kinds of route have. `path` is "/SERVICE/METHOD".
  std::vector<Message> messages;
  int status = 0;
  std::string status_message;
};

struct WebSocketMessage {
  /// From the keys `data`, `base64`, `ping` and `expect`.
  enum class Kind { kText, kBinary, kPing, kExpect };
  Kind kind = Kind::kText;
  std::string data;  ///< For kExpect, a regex.
  std::int64_t delay_ms = 0;
  std::string hold;
  bool is_json = false;
  StateRule state;
};

struct WebSocketScript {
  std::string host;  ///< Empty: any.
  std::string path;  ///< Empty: any.
  std::vector<WebSocketMessage> messages;
  bool disconnect_after = false;
  std::optional<int> close_code;
  std::string close_reason;
  StateRule state;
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

  /// A real MCP server has one of these two. `name` is then the server's, and it has many tools.
  std::vector<std::string> command;
  std::string url;
  NameValues headers;
  NameValues environment;
  std::vector<std::string> inherit_environment;

  bool is_server() const { return !command.empty() || !url.empty(); }
};

/// `replay.match`: what counts when a request is looked up in the cassette.
struct MatchRules {
  std::vector<std::string> headers;  ///< In lower case, like `ignore_headers` and `hosts`.
  std::vector<std::string> ignore_headers;
  std::optional<std::vector<std::string>> query;
  std::vector<std::string> ignore_query;
  std::optional<std::vector<std::string>> json;
  std::vector<std::string> ignore_json;
  std::vector<std::string> hosts;
};

struct ReplayScript {
  std::vector<HttpRoute> http;
  std::vector<std::string> websocket_messages;
  std::vector<WebSocketScript> websocket_connections;
  std::string cassette;
  std::vector<ScriptedTool> tools;
  std::vector<GrpcRoute> grpc;
  std::string descriptor_set;
  MatchRules match;
  bool http2 = true;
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
