#include "base/encoding.h"
#include "base/sha256.h"
#include "base/text.h"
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
  // The text has the exact bytes, and the structure a line for each field, for diffs.
  constexpr size_t kLargestStructure = 1 << 20;
  const bool may_be_json = trim(bytes).starts_with('{') || trim(bytes).starts_with('[');
  if (!readable || !may_be_json || bytes.size() > kLargestStructure) return;
  if (Result<Json> structure = parse_json(bytes)) {
    holder.set("_check", har_text_check(bytes));
    holder.set("_json", std::move(*structure));
  }
}

const char* har_version(const Request& request) { return request.is_http2 ? "HTTP/2" : "HTTP/1.1"; }

Json har_request(const Request& request) {
  Json out = Json::object({{"method", request.method},
                           {"url", request.url.text()},
                           {"httpVersion", har_version(request)},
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

Json har_response(const Request& request, const Reply& reply) {
  const bool stalled = reply.fault == Reply::Fault::kStall;
  const bool has_head = !stalled || reply.stream || !reply.headers.empty();
  Json out = Json::object({{"status", has_head ? reply.status : 0},
                           {"statusText", reply.reason},
                           {"httpVersion", har_version(request)},
                           {"cookies", Json::array()},
                           {"headers", har_pairs(reply.headers)},
                           {"content", har_content(reply)},
                           {"redirectURL", header_value(reply.headers, "location")},
                           {"headersSize", -1},
                           {"bodySize", -1}});
  if (!reply.trailers.empty()) out.set("_trailers", har_pairs(reply.trailers));
  if (stalled) out.set("_stalled", true);
  return out;
}

Json har_grpc_messages(const HarEntry& entry) {
  Json list = Json::array();
  for (const auto& [turn, bytes, decoded] : entry.grpc_messages) {
    Json& out = list.push(Json::object({{"type", kHarGrpcTypes[static_cast<size_t>(turn)]}}));
    if (turn != GrpcTurn::kClientMessage && turn != GrpcTurn::kServerMessage) continue;
    out.set("data", to_base64(bytes));
    if (!decoded.is_null()) out.set("_decoded", decoded);
  }
  return list;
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

void add_to_har_log(Json& log, const Har& har) {
  Json& list = *log.find("entries");
  for (const HarEntry& entry : har.entries) {
    Json& out =
        list.push(Json::object({{"startedDateTime", "1970-01-01T00:00:00.000Z"}, {"time", 0}}));
    out.set("request", har_request(entry.request));
    out.set("response", har_response(entry.request, entry.reply));
    out.set("cache", Json::object());
    out.set("timings", Json::object({{"send", 0}, {"wait", 0}, {"receive", 0}}));
    if (entry.is_websocket()) add_har_messages(out, entry);
    if (entry.request.is_grpc()) out.set("_grpcMessages", har_grpc_messages(entry));
  }
  if (har.stand_ins.empty()) return;
  Json stand_ins = log["_standIns"].is_array() ? log["_standIns"] : Json::array();
  for (const std::string& stand_in : har.stand_ins) stand_ins.push(stand_in);
  log.set("_standIns", std::move(stand_ins));
}

}  // namespace

std::string har_text_check(std::string_view text) { return sha256_hex(text).substr(0, 8); }

std::string write_har(const Har& har) {
  // The version is that of this layout, so that a new release of retake changes no cassette.
  const Json creator =
      Json::object({{"name", "retake"}, {"version", std::to_string(kCassetteVersion)}});
  Json document;
  add_to_har_log(
      document.set(
          "log",
          Json::object({{"version", "1.2"}, {"creator", creator}, {"entries", Json::array()}})),
      har);
  return to_pretty_json(document);
}

Result<std::string> edit_har(std::string_view text, const std::set<size_t>& dropped,
                             const Har& added) {
  if (dropped.empty() && added.entries.empty()) return std::string(text);
  RETAKE_ASSIGN(Json document, parse_har(text, "the cassette"));
  Json& log = *document.find("log");
  std::vector<Json>& entries = log.find("entries")->items();
  size_t number = 0;
  for (Json& entry : std::exchange(entries, {})) {
    if (!dropped.contains(++number)) entries.push_back(std::move(entry));
  }
  add_to_har_log(log, added);
  return to_pretty_json(document);
}

}  // namespace retake::replay
