#include "base/encoding.h"
#include "base/text.h"
#include "base/utf8.h"
#include "replay/cassette/har.h"
#include "replay/http/inflater.h"
#include "replay/http/stream.h"

namespace retake::replay {

namespace {

class HarEntryReader {
 public:
  HarEntryReader(const Json& json, size_t number, const std::string& path, size_t& inflated)
      : json_(json), inflated_(inflated) {
    entry_.number = number;
    entry_.place = {path, json.line, json.column};
  }

  /// Nothing for an entry that cannot be replayed, through no fault of the file.
  Result<std::optional<HarEntry>> read() {
    for (const char* const key : {"request", "response"}) {
      if (!json_[key].is_object()) return wrong(json_[key], key, "must be an object");
    }
    RETAKE_TRY(read_request(json_["request"]));
    const std::string& scheme = entry_.request.url.scheme;
    const Json& status = json_["response"]["status"];
    const auto code = parse_integer(status.text());
    if ((!scheme.starts_with("http") && !scheme.starts_with("ws")) || code == 0 || code == -1 ||
        entry_.request.method == "CONNECT") {
      return std::nullopt;
    }
    if (!code || *code < 100 || *code > 999) {
      return wrong(status, "response.status", "must be an HTTP status");
    }
    entry_.reply.status = static_cast<int>(*code);
    RETAKE_TRY(read_response(json_["response"]));
    if (entry_.is_websocket()) RETAKE_TRY(read_messages());
    return std::move(entry_);
  }

 private:
  Failure wrong(const Json& value, std::string_view key, std::string_view why) const {
    const Json& placed = value.line != 0 ? value : json_;
    return fail(Status::kBadInput, "{}:{}:{}: entry {} (log.entries[{}]): {} {}", entry_.place.file,
                placed.line, placed.column, entry_.number, entry_.number - 1, key, why);
  }

  Result<NameValues> read_pairs(const Json& list, std::string_view key) const {
    NameValues pairs;
    if (!list.is_array() && !list.is_null()) return wrong(list, key, "must be a list");
    for (const Json& pair : list.items()) {
      if (!pair["name"].is_string()) return wrong(pair, key, "must hold a name and a value");
      pairs.emplace_back(pair["name"].text(), pair["value"].text());
    }
    return pairs;
  }

  Result<std::string> read_text(const Json& holder, std::string_view key) const {
    if (!holder.is_object() && !holder.is_null()) return wrong(holder, key, "must be an object");
    const Json& text = holder["text"];
    if (text.is_null()) return "";
    if (!text.is_string()) return wrong(text, key, "must have a string as its text");
    const Json& encoding = holder["encoding"].is_null() ? holder["_encoding"] : holder["encoding"];
    if (!equals_ignoring_case(encoding.text(), "base64")) return text.text();
    if (auto bytes = from_base64(text.text())) return std::move(*bytes);
    return wrong(text, key, "has a text that is not base64");
  }

  /// HAR asks for decoded bodies, but some tools store what came over the wire.
  Result<> decode_body(NameValues& headers, std::string& body, const Json& place) {
    if (Inflater::knows(header_value(headers, "content-encoding")) &&
        (body.starts_with("\x1F\x8B") || !is_utf8(body))) {
      Inflater inflater;
      std::string plain;
      const auto outcome = inflater.push(body, plain, kMaxCassetteBytes - inflated_);
      if (outcome == Inflater::Outcome::kTooLarge) {
        return wrong(place, "its body", "takes the cassette past 256 MiB once decompressed");
      }
      inflated_ += plain.size();
      if (outcome == Inflater::Outcome::kGood && inflater.ended()) body = std::move(plain);
    }
    remove_header(headers, "content-encoding");
    return {};
  }

  Result<> read_request(const Json& json) {
    Request& request = entry_.request;
    if (!json["method"].is_string()) return wrong(json["method"], "request.method", "must be text");
    request.method = json["method"].text();
    for (char& c : request.method) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    const std::string& text = json["url"].text();
    if (text.starts_with("data:") || text.starts_with("about:") || text.starts_with("file:"))
      return {};
    const auto url = parse_url(text);
    if (!url || url->scheme.empty())
      return wrong(json["url"], "request.url", "must be a whole URL");
    request.url = *url;
    RETAKE_ASSIGN(request.headers, read_pairs(json["headers"], "request.headers"));

    const Json& data = json["postData"];
    RETAKE_ASSIGN(request.body, read_text(data, "request.postData"));
    if (find_header(request.headers, "content-type") == nullptr && data["mimeType"].is_string()) {
      request.headers.emplace_back("content-type", data["mimeType"].text());
    }
    if (request.body.empty()) {
      RETAKE_ASSIGN(const NameValues form, read_pairs(data["params"], "request.postData.params"));
      for (const auto& [name, value] : form) {
        request.body +=
            (request.body.empty() ? "" : "&") + url_encode(name) + "=" + url_encode(value);
      }
    }
    return decode_body(request.headers, request.body, data);
  }

  Result<> read_response(const Json& json) {
    Reply& reply = entry_.reply;
    if (printable(json["statusText"].text()) == json["statusText"].text()) {
      reply.reason = json["statusText"].text();
    }
    RETAKE_ASSIGN(const NameValues headers, read_pairs(json["headers"], "response.headers"));
    const Json& content = json["content"];
    const bool keeps_length =
        entry_.request.method == "HEAD" && find_header(headers, "content-encoding") == nullptr;
    for (const auto& [name, values] : headers) {
      const bool is_length = equals_ignoring_case(name, "content-length");
      if (name.empty() || (is_transport_header(name) && !(is_length && keeps_length))) continue;
      // Browsers join repeated headers with line ends.
      for (const std::string_view value : split(values, '\n'))
        reply.headers.emplace_back(name, value);
    }
    RETAKE_ASSIGN(reply.body, read_text(content, "response.content"));
    if (!content["_compressed"].is_true())
      RETAKE_TRY(decode_body(reply.headers, reply.body, content));
    if (find_header(reply.headers, "content-type") == nullptr &&
        contains(content["mimeType"].text(), "/")) {
      reply.headers.emplace_back("Content-Type", content["mimeType"].text());
    }
    read_stream(content);
    return {};
  }

  void read_stream(const Json& content) {
    Reply& reply = entry_.reply;
    if (!content["_parts"].is_array() && media_type(reply.headers) != "text/event-stream") return;
    std::vector<Reply::Part> parts;
    std::string joined;
    for (const Json& part : content["_parts"].items()) {
      parts.push_back({part.text()});
      joined += part.text();
    }
    if (reply.body.empty() && parts.empty()) {
      for (const Json& event : json_["_eventSourceMessages"].items()) {
        reply.body +=
            encode_event(event["eventName"].text(), event["eventId"].text(), event["data"].text());
      }
    }
    // Where somebody edited the text and not the parts, the text counts.
    if (!reply.body.empty() && joined != reply.body)
      parts = split_stream(reply.headers, reply.body);
    reply.stream = std::move(parts);
    reply.body.clear();
  }

  Result<> read_messages() {
    for (const Json& message : json_["_webSocketMessages"].items()) {
      const std::string& type = message["type"].text();
      if (type != "send" && type != "receive") {
        return wrong(message, "_webSocketMessages", "must have the type send or receive");
      }
      WebSocketFrame frame{.data = message["data"].text()};
      const auto opcode = message["opcode"].integer().value_or(1);
      if (opcode == static_cast<int>(WebSocketFrame::Kind::kBinary)) {
        auto bytes = from_base64(frame.data);
        if (!bytes)
          return wrong(message, "_webSocketMessages", "has binary data that is not base64");
        frame = {WebSocketFrame::Kind::kBinary, std::move(*bytes)};
      } else if (opcode != static_cast<int>(WebSocketFrame::Kind::kText)) {
        continue;
      }
      entry_.messages.push_back({type == "send", std::move(frame)});
    }
    const Json& close = json_["_webSocketClose"];
    if (close.is_null()) return {};
    const auto code = close["code"].integer();
    if (!code || (*code != 0 && (*code < kCloseNormal || *code > 4999))) {
      return wrong(close, "_webSocketClose.code", "must be 0, or from 1000 to 4999");
    }
    entry_.messages.push_back(
        {false, {WebSocketFrame::Kind::kClose, close["reason"].text(), static_cast<int>(*code)}});
    return {};
  }

  const Json& json_;
  size_t& inflated_;
  HarEntry entry_;
};

}  // namespace

Result<std::vector<HarEntry>> read_har(std::string_view text, const std::string& path) {
  // Browsers nest a request's initiator once for each asynchronous call that led to it.
  const Result<Json> document =
      parse_json(text, {.max_depth = 256, .allow_comments = true, .keep_duplicate_keys = true});
  if (!document) return fail(Status::kBadInput, "{}:{}", path, document.error().message);
  const Json& list = (*document)["log"]["entries"];
  if (!list.is_array()) {
    return fail(Status::kBadInput, "{}: not a HAR file: it has no list log.entries", path);
  }
  std::vector<HarEntry> entries;
  size_t inflated = 0;
  for (size_t i = 0; i < list.items().size(); ++i) {
    RETAKE_ASSIGN(auto entry, HarEntryReader(list.items()[i], i + 1, path, inflated).read());
    if (entry) entries.push_back(std::move(*entry));
  }
  return entries;
}

}  // namespace retake::replay
