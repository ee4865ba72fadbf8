#pragma once

// The keys that script a target's outside world: replay, command_shims and services.
#include "schemas/scenario/common_shapes.h"

namespace retake::shape::replay_keys {

constexpr std::int64_t kMostWebSocketScripts = 100;

constexpr Shape kCallCount = integer(1, 1'000'000);
constexpr Shape kUnlimited = choice("unlimited");
constexpr Field kMaxCalls = {"max_calls", either(kCallCount, kUnlimited), "How often it answers.",
                             "1"};
constexpr Field kDelay = {"delay_ms", kRunTime,
                          "A pause before it: up to 30000, or more with a `clock`.", "0"};
constexpr Field kHold = {"hold", kFilledText,
                         "Keeps it back until the step `release` of this name."};
constexpr Shape kHeaderValue = text(header_value_rule);
constexpr Shape kHeaders = map(kHeaderValue, http_token_rule);
constexpr Shape kHeaderValues = one_or_list(kHeaderValue);
constexpr Shape kReplyHeaders = map(kHeaderValues, http_token_rule);
constexpr Shape kQueryValues = one_or_list(kText);

std::string host_pattern_rule(std::string_view text);
std::string grpc_method_rule(std::string_view text);
std::string kept_source_rule(std::string_view text);
constexpr Shape kHostPattern = text(host_pattern_rule);
constexpr Shape kKeptSource = text(kept_source_rule);
constexpr Field kState = {"state", one_or_list(kFilledText),
                          "Only while the server is in this state, or in one of these."};
constexpr Field kNextState = {"next_state", kFilledText, "Moves the server to this state."};
constexpr Field kKeep = {"keep", map(kKeptSource, variable_name_rule),
                         "Keeps parts of the request, such as `json.title`, as `{{kept.NAME}}`."};

constexpr Field kPartFields[] = {
    {"event", kAny, "The data of one server-sent event. A map or a list is sent as JSON."},
    {"data", kAny, "Raw text. A part has this or `event`."},
    {"name", kHeaderValue, "The event's type."},
    {"id", kHeaderValue, "The event's id."},
    kDelay,
    kHold,
};
constexpr Shape kPart = object(kPartFields).with_one_of("event data");

constexpr Field kRouteFields[] = {
    {"method", text(http_token_rule), "In any letter case.", "\"GET\""},
    {"host", kHostPattern, "`NAME` or `NAME:PORT`, reached over HTTP or HTTPS. `*` is any text."},
    {"path", text(url_path_rule), "The exact path. What follows a `?` is added to `query`."},
    {"path_regex", kRegex, "In place of `path`."},
    {"query", map(kQueryValues), "Parameters that the request must have."},
    {"request_headers", kHeaders, "Headers that it must have, with names in any case."},
    {"request_body", kText, "Its exact body."},
    {"request_json", kAny, "A subset of its JSON body."},
    {"status", integer(100, 599), "The response's status.", "200"},
    {"response_headers", kReplyHeaders, "The response's headers. A list repeats one."},
    {"response_trailers", kReplyHeaders, "Sent after the body."},
    {"body", kText, "The response's body. A route has at most one of this and the next four."},
    {"json", kAny, "A body sent as JSON."},
    {"body_file", kPath, "A body from a file."},
    {"body_base64", kBase64, "A binary body."},
    {"stream", list(kPart, kMostEntries), "A body sent in parts."},
    kDelay,
    kHold,
    {"disconnect", kFlag, "Closes the connection in place of answering.", "false"},
    {"fault", choice("reset close_mid_body stall"), "Breaks the response."},
    kMaxCalls,
    kState,
    kNextState,
    kKeep,
};
constexpr Shape kRoute = object(kRouteFields).with_one_of("path path_regex");

constexpr Field kGrpcMessageFields[] = {
    {"json", map(kAny), "Sends a message with these fields."},
    {"base64", kBase64, "Sends a message that is encoded already."},
    {"expect", map(kAny), "Waits for the client's next message, which must have these fields."},
    {"end", choice("client"), "Waits until the client has sent its last message."},
    kDelay,
    kHold,
};
constexpr Shape kGrpcMessage = object(kGrpcMessageFields).with_one_of("json base64 expect end");
/// In the order of their codes.
constexpr const char* kGrpcStatusNames =
    "ok cancelled unknown invalid_argument deadline_exceeded not_found already_exists "
    "permission_denied resource_exhausted failed_precondition aborted out_of_range unimplemented "
    "internal unavailable data_loss unauthenticated";
constexpr Shape kGrpcStatusCode = integer(0, 16);
constexpr Shape kGrpcStatusName = choice(kGrpcStatusNames);
constexpr Field kGrpcRouteFields[] = {
    {"method", text(grpc_method_rule), "`PACKAGE.SERVICE/METHOD`.", "", true},
    {"host", kHostPattern, "Without it, the route serves `{{grpc_address}}`."},
    {"request_headers", kHeaders, "Metadata that the call must have."},
    {"request_json", map(kAny), "Fields that its first message must have."},
    {"json", map(kAny), "The one message of the reply."},
    {"messages", list(kGrpcMessage, kMostEntries), "In place of `json`: a stream, or a dialogue."},
    {"status", either(kGrpcStatusCode, kGrpcStatusName), "The call's status.", "0"},
    {"status_message", kText, "Sent with `status`."},
    {"response_headers", kReplyHeaders, "Metadata before the messages."},
    {"response_trailers", kReplyHeaders, "Metadata after them."},
    kDelay,
    kHold,
    {"disconnect", kFlag, "Closes the connection in place of the status.", "false"},
    {"fault", choice("reset stall"), "Resets the stream, or never ends it."},
    kMaxCalls,
    kState,
    kNextState,
    kKeep,
};
constexpr Shape kGrpcRoute = object(kGrpcRouteFields).with_one_of("json messages", 0);

constexpr Field kMessageFields[] = {
    {"data", kAny, "Sends text. A map or a list is sent as JSON."},
    {"base64", kBase64, "Sends a binary message."},
    {"ping", kText, "Sends a ping with this payload, or with none for `true`."},
    {"expect", kRegex, "Waits for a message from the target that matches."},
    kDelay,
    kHold,
    {"state", one_or_list(kFilledText), "Waits until the server is in this state."},
    kNextState,
    kKeep,
};
constexpr Shape kMessageKeys = object(kMessageFields).with_one_of("data base64 ping expect");
constexpr Shape kMessage = either(kText, kMessageKeys);

constexpr Field kConnectionFields[] = {
    {"host", kHostPattern, "Only for connections to this host."},
    {"path", text(url_path_rule), "Only for connections to this path."},
    {"messages", list(kMessage, kMostEntries), "The dialogue. Plain text is short for `data`."},
    {"disconnect_after", kFlag, "Closes the connection after the last message.", "false"},
    {"close_code", integer(1000, 4999), "Closes it with this code."},
    {"close_reason", kText, "Sent with `close_code`; up to 123 bytes."},
    kState,
    kNextState,
    kKeep,
};
constexpr Shape kConnection = object(kConnectionFields);

constexpr Field kCallFields[] = {
    {"arguments", map(kAny), "A subset of the call's arguments. Without it, any fit."},
    {"result", kAny, "What the tool returns."},
    {"is_error", kFlag, "Marks the result as an error.", "false"},
    kMaxCalls,
};
constexpr Shape kCall = object(kCallFields);
constexpr Field kToolFields[] = {
    {"name", kFilledText, "The tool's name, or that of a real server.", "", true},
    {"description", kText, "Shown to the client."},
    {"input_schema", map(kAny), "The JSON Schema of its arguments."},
    {"calls", list(kCall, kMostEntries), "The first that fits and has calls left answers."},
    {"command", kCommand, "Starts a real MCP server on stdio, while recording."},
    {"url", kFilledText, "Reaches a real MCP server over HTTP, while recording."},
    {"headers", kHeaders, "Sent to `url`."},
    {"environment", kEnvironment, "The variables of `command`."},
    {"inherit_environment", one_or_list(kFilledText),
     "Variables of retake's that `command` and `headers` get, and the target does not."},
};
constexpr Shape kTool = object(kToolFields).with_one_of("calls command url", 0);

constexpr Shape kHeaderName = text(http_token_rule);
constexpr Field kMatchFields[] = {
    {"headers", one_or_list(kHeaderName), "These must be equal too."},
    {"ignore_headers", one_or_list(kHeaderName), "These count neither here nor in the baseline."},
    {"query", one_or_list(kFilledText), "Only these parameters and form fields count."},
    {"ignore_query", one_or_list(kFilledText), "These count neither here nor in the baseline."},
    {"json", one_or_list(kFilledText), "Only these paths of a JSON body count."},
    {"ignore_json", one_or_list(kFilledText), "These count neither here nor in the baseline."},
    {"hosts", one_or_list(kHostPattern), "The hosts that fit one of these count as one."},
};

constexpr Field kReplayFields[] = {
    {"http", list(kRoute, kMostEntries), "The first route that fits and has calls left answers."},
    {"websocket_messages", list(kText, kMostWebSocketScripts),
     "Sent on every connection, where there are no `websocket_connections`."},
    {"websocket_connections", list(kConnection, kMostWebSocketScripts),
     "One script for each connection, in order."},
    {"cassette", kPath, "A HAR file, tried after the routes."},
    {"match", object(kMatchFields), "What counts when a request is looked up in the cassette."},
    {"grpc", list(kGrpcRoute, kMostEntries),
     "The first route that fits and has calls left answers."},
    {"descriptor_set", kPath,
     "Gives gRPC's fields their names; from `protoc --descriptor_set_out`."},
    {"http2", kFlag, "What a client that offers both versions over TLS gets.", "true"},
    {"tools", list(kTool, kMostEntries), "Served as an MCP endpoint over HTTP."},
};

constexpr Field kOutputFields[] = {
    {"stream", choice("stdout stderr"), "Where it goes.", "\"stdout\""},
    {"data", kText, "What is written.", "", true},
    {"at_ms", kRunTime, "When, from the call's start.", "0"},
};
constexpr Shape kOutput = object(kOutputFields);
constexpr Field kShimRouteFields[] = {
    {"arguments", list(kWord, kMostArguments), "The exact arguments. Without it, any fit."},
    {"outputs", one_or_list(kOutput, kMostEntries), "What the command writes."},
    {"exit_code", kExitCode, "How it ends.", "0"},
    {"signal", kSignal, "In place of `exit_code`."},
    kMaxCalls,
};
constexpr Shape kShimRoute = object(kShimRouteFields).with_one_of("exit_code signal", 0);
constexpr Field kShimFields[] = {
    {"name", text(command_name_rule), "The command that it stands in for.", "", true},
    {"routes", list(kShimRoute, kMostEntries), "The first that fits and has calls left answers."},
};

constexpr Field kReadyFields[] = {
    {"port", integer(1, 65535), "It accepts connections on this port."},
    {"http", kFilledText, "It answers at this URL."},
    {"output", kFilledText, "It has printed this."},
    {"command", kCommand, "This succeeds."},
};
constexpr Field kHealthFields[] = {
    {"command", kCommand, "Succeeds while the service is well.", "", true},
    {"interval_ms", kTimeout, "Between checks.", "1000"},
    {"timeout_ms", kTimeout, "For one check.", "1000"},
};
constexpr Field kRestartFields[] = {
    {"max_retries", integer(0, 1000), "How often it is started again.", "0"},
    {"backoff_ms", integer(0, kHourMs), "The pause before the first restart.", "100"},
};
constexpr Field kServiceFields[] = {
    {"name", text(command_name_rule), "For messages and the capture.", "", true},
    {"command", kCommand, "Starts it.", "", true},
    {"environment", kEnvironment, "Added to the target's."},
    {"ready", object(kReadyFields).with_one_of("port http output command"),
     "One sign that it has started. Without it, retake waits until it is quiet."},
    {"health", object(kHealthFields), "A check while the target runs."},
    {"restart", object(kRestartFields), "What to do when it ends or fails its check."},
};

constexpr Shape kReplay = object(kReplayFields).named("replay");
constexpr Shape kShim = object(kShimFields).named("shim");
constexpr Shape kService = object(kServiceFields).named("service");

}  // namespace retake::shape::replay_keys
