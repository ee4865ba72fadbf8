// What a client sends to the replay server. The first byte is the size of the pieces.
#include "replay/http/connection.h"

#include <sys/socket.h>

#include "base/text.h"
#include "replay/dispatcher.h"
#include "replay/events.h"
#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {
namespace {

constexpr int kMostEvents = 40;

/// Time passes only when it is told to.
class StillClock final : public Clock {
 public:
  Nanos now() const override { return 0; }
  void pass_every_delay() {
    while (fire_one_due(kSecond)) continue;
  }
};

ReplayScript fixed_script() {
  using Kind = WebSocketMessage::Kind;
  const Json wanted = Json::object({{"n", Json::array({1})}});
  return {
      .http =
          {{.path = "/a", .body = "one", .max_calls = 2},
           {.method = "HEAD", .path = "/a", .body = "one"},
           {.method = "POST", .path_regex = "^/j", .query = {{"q", "1"}}, .request_json = wanted},
           {.host = "a.test", .path = "/a", .request_headers = {{"X", "y"}}, .status = 204},
           {.path = "/late", .body = "late", .delay_ms = 5},
           {.path = "/stream", .stream = {{{.data = "x"}, {.is_event = true, .hold = "go"}}}},
           {.path = "/reset", .fault = HttpRoute::Fault::kReset},
           {.path = "/half", .body = "half", .fault = HttpRoute::Fault::kCloseMidBody},
           {.path = "/stall", .fault = HttpRoute::Fault::kStall}},
      .websocket_connections = {{.path = "/ws",
                                 .messages = {{Kind::kText, "hello"},
                                              {Kind::kExpect, "^ping"},
                                              {Kind::kPing, "", 5},
                                              {Kind::kBinary, "pong", 0, "go"}},
                                 .close_code = 1000}},
      .tools = {{.name = "read", .calls = {{.arguments = wanted, .result = "text"}}},
                {.name = "forbidden"}},
      .grpc = {{.http = {.path = "/a/b"}, .messages = {{.bytes = "x"}}}}};
}

Result<> permit_tool(std::string_view name) {
  if (name == "forbidden") return fail(Error{"not allowed"});
  return {};
}

std::vector<ProtocolEvent> events_of(replay::EventLog& event_log,
                                     const replay::TextMap& unchanged) {
  const Normalization settings;
  const replay::Credentials credentials;
  const MatchRules rules;
  const replay::Scrubber scrubber(settings, rules, credentials, unchanged, unchanged);
  replay::record_unused_lookups(event_log, {});
  std::vector<ProtocolEvent> events;
  for (auto& entry : replay::normalized_events(event_log, scrubber, false)) {
    events.push_back(std::move(entry.event));
  }
  return events;
}

std::vector<ProtocolEvent> converse(std::string_view input, size_t piece) {
  static const ReplayScript script = fixed_script();
  static const std::unique_ptr<Loop> loop = Loop::create().value();
  const replay::TextMap unchanged = [](std::string_view text) { return std::string(text); };
  Limits limits;
  limits.protocol_events = kMostEvents;
  limits.protocol_body_bytes = 500;
  StillClock clock;
  replay::ServerContext context(*loop, clock, limits);
  const replay::ProtoSchema schema;
  replay::Dispatcher dispatcher(context, script, schema, unchanged);
  dispatcher.tools.emplace(context, script.tools, "token", permit_tool, unchanged);
  const replay::HttpPort port{80, true, 80, nullptr,
                              [&](auto& responder) { dispatcher.serve(responder); }};

  int ends[2];
  require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "a socket can be made");
  const Fd client(ends[0]);
  replay::HttpConnection server(context, Fd(ends[1]), port);
  const auto serve = [&] {
    char reply[4096];
    do {
      loop->run_pending();
    } while (::recv(client.get(), reply, sizeof reply, 0) > 0);
  };
  for (size_t at = 0; at < input.size(); at += piece) {
    const std::string_view bytes = input.substr(at, piece);
    ::send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    serve();
  }
  clock.pass_every_delay();
  context.holds.release("go");
  ::shutdown(client.get(), SHUT_WR);
  serve();
  require(!server.channel().is_open(), "the server closes once the client has");
  return events_of(context.event_log, unchanged);
}

}  // namespace

void try_input(std::string_view input) {
  const size_t piece = take_byte(input) + 1;
  input = input.substr(0, 16'384);  // The socket takes this much in one piece.
  const std::vector<ProtocolEvent> events = converse(input, piece);
  require(events.size() <= kMostEvents, "the events stay within their limit");
  // In HTTP/2 a reply that has gone out changes what the client's next frames mean.
  if (contains(input, "PRI * HTTP/2.0")) return;
  require(events == converse(input, input.size()),
          "how a client's bytes are split changes no event");
}

}  // namespace retake::fuzz
