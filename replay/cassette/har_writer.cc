#include "base/encoding.h"
#include "base/utf8.h"
#include "replay/cassette/har.h"

namespace retake::replay {

namespace {

Json har_pairs(const NameValues& pairs) {
  Json list = Json::array();
  for (const auto& [name, value] : pairs)
    list.push(Json::object({{"name", name}, {"value", value}}));
  return list;
}

void set_har_text(Json& holder, std::string_view bytes, std::string_view encoding_key) {
  const bool readable = is_utf8(bytes) && bytes.find('\0') == std::string_view::npos;
  holder.set("text", readable ? std::string(bytes) : to_base64(bytes));
  if (!readable) holder.set(encoding_key, "base64");
}

Json har_request(const Request& request) {
  Json out = Json::object({{"method", request.method},
                           {"url", request.url.text()},
                           {"httpVersion", "HTTP/1.1"},
                           {"cookies", Json::array()},
                           {"headers", har_pairs(request.headers)},
                           {"queryString", har_pairs(parse_query(request.url.query))}});
  if (!request.body.empty()) {
    Json data = Json::object({{"mimeType", header_value(request.headers, "content-type")}});
    set_har_text(data, request.body, "_encoding");
    out.set("postData", std::move(data));
  }
  out.set("headersSize", -1);
  out.set("bodySize", -1);
  return out;
}

Json har_content(const Reply& reply) {
  std::string body = reply.body;
  Json parts = Json::array();
  for (const Reply::Part& part : reply.stream.value_or(std::vector<Reply::Part>())) {
    body += part.data;
    parts.push(part.data);
  }
  Json content = Json::object(
      {{"size", body.size()}, {"mimeType", header_value(reply.headers, "content-type")}});
  set_har_text(content, body, "encoding");
  if (reply.stream) {
    content.set("_parts", content.find("encoding") == nullptr ? std::move(parts) : Json::array());
  }
  if (find_header(reply.headers, "content-encoding") != nullptr) content.set("_compressed", true);
  return content;
}

Json har_response(const Reply& reply) {
  return Json::object({{"status", reply.status},
                       {"statusText", reply.reason},
                       {"httpVersion", "HTTP/1.1"},
                       {"cookies", Json::array()},
                       {"headers", har_pairs(reply.headers)},
                       {"content", har_content(reply)},
                       {"redirectURL", header_value(reply.headers, "location")},
                       {"headersSize", -1},
                       {"bodySize", -1}});
}

void add_har_messages(Json& out, const HarEntry& entry) {
  Json messages = Json::array();
  Json close;
  for (const auto& [from_client, frame] : entry.messages) {
    if (!frame.is_message()) {
      close = Json::object({{"code", frame.code}, {"reason", frame.data}});
      continue;
    }
    const bool is_text = frame.kind == WebSocketFrame::Kind::kText;
    messages.push(Json::object({{"type", from_client ? "send" : "receive"},
                                {"time", 0},
                                {"opcode", static_cast<int>(frame.kind)},
                                {"data", is_text ? frame.data : to_base64(frame.data)}}));
  }
  out.set("_resourceType", "websocket");
  out.set("_webSocketMessages", std::move(messages));
  if (!close.is_null()) out.set("_webSocketClose", std::move(close));
}

}  // namespace

std::string write_har(const std::vector<HarEntry>& entries) {
  Json list = Json::array();
  for (const HarEntry& entry : entries) {
    Json& out =
        list.push(Json::object({{"startedDateTime", "1970-01-01T00:00:00.000Z"}, {"time", 0}}));
    out.set("request", har_request(entry.request));
    out.set("response", har_response(entry.reply));
    out.set("cache", Json::object());
    out.set("timings", Json::object({{"send", 0}, {"wait", 0}, {"receive", 0}}));
    if (entry.is_websocket()) add_har_messages(out, entry);
  }
  // The version is that of this layout, so that a new release of retake changes no cassette.
  Json log = Json::object(
      {{"version", "1.2"}, {"creator", Json::object({{"name", "retake"}, {"version", "1"}})}});
  log.set("entries", std::move(list));
  Json document;
  document.set("log", std::move(log));
  return to_pretty_json(document);
}

}  // namespace retake::replay
