#pragma once

#include "schemas/capture/lists/record.h"

namespace retake {
namespace shape::stored {

inline constexpr Field kEventFields[] = {
    {"protocol", kText, "`http`, `websocket`, `grpc`, `dns`, `tls` or `tool`.", "", true},
    {"direction", kText, "`request`, `response`, or the server's `received` and `sent`.", "", true},
    {"method", kTextOrNull, "Null where the protocol has none."},
    {"scheme", kText, "On a request to a named host."},
    {"host", kText, "The name that was asked for."},
    {"path", kText, "Without the query."},
    {"query", kText, "Without its `?`."},
    {"status", kSmall, "An HTTP or gRPC status, or a WebSocket close code."},
    {"headers", map(kText), "Those of a request that do not vary, with names in lower case."},
    {"frame", kText, "For a WebSocket frame that is not text: `binary`, `ping`, `pong`, `close`."},
    {"data", kText, "The body or the message."},
    {"outcome", choice(kOutcomeWords), "What became of it.", "", true},
};
inline constexpr Shape kProtocolEvent = object(kEventFields).named("protocol_event");

}  // namespace shape::stored

inline void write_record(JsonLayout& out, const ProtocolEvent& event) {
  out.open_object(JsonLayout::kOneLine).key("protocol").text(event.protocol);
  out.key("direction").text(event.direction).key("method");
  event.method.empty() ? out.null() : out.text(event.method);
  out.text_if_any("scheme", event.scheme).text_if_any("host", event.host);
  out.key("path").text(event.path).text_if_any("query", event.query);
  if (event.status) out.key("status").number(event.status);
  if (!event.headers.empty()) {
    out.key("headers").open_object(JsonLayout::kLineEach);
    for (const auto& [name, value] : event.headers) out.key(name).text(value);
    out.close();
  }
  out.text_if_any("frame", event.frame).key("data").text(event.data);
  out.key("outcome").text(word_of(kOutcomeWords, event.outcome)).close();
}

inline void read_record(const ListReader& /*reader*/, const Json& keys, ProtocolEvent& event) {
  take(keys["protocol"], event.protocol);
  take(keys["direction"], event.direction);
  take(keys["method"], event.method);
  take(keys["scheme"], event.scheme);
  take(keys["host"], event.host);
  take(keys["path"], event.path);
  take(keys["query"], event.query);
  take(keys["status"], event.status);
  for (const JsonMember& header : keys["headers"].members()) {
    event.headers.emplace_back(header.key, header.value.text());
  }
  take(keys["frame"], event.frame);
  take(keys["data"], event.data);
  take_choice(keys["outcome"], kOutcomeWords, event.outcome);
}

/// JSON as a line for each field, in the order of their names, so that a diff names the field that
/// changed, and no layout counts. Any other text stays as it is.
std::string field_by_field(const std::string& data);

inline Listing listing_of(const ProtocolEvent& event) {
  std::string head = event.protocol + " " + event.direction;
  if (!event.method.empty()) head += " " + event.method;
  const std::string place =
      (event.scheme.empty() ? "" : event.scheme + "://") + event.host + event.path;
  if (!place.empty()) head += " " + place;
  if (!event.query.empty()) head += "?" + event.query;
  if (!event.frame.empty()) head += format(" [{}]", event.frame);
  if (event.status) head += format(" {}", *event.status);
  Listing lines{with_outcome(head, event.outcome)};
  for (const auto& [name, value] : event.headers) lines.push_back(format("  {}: {}", name, value));
  for (const std::string& line : split_lines(field_by_field(event.data))) {
    lines.push_back(line.empty() ? "  |" : "  | " + line);
  }
  return lines;
}

}  // namespace retake
