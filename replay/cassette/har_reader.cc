#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "base/utf8.h"
#include "replay/cassette/har.h"
#include "replay/http/decompressor.h"
#include "replay/http/stream.h"

namespace retake::replay {

namespace {

std::optional<std::string> bytes_of_hex(std::string_view digits) {
  std::string bytes;
  if (digits.size() % 2 != 0) return std::nullopt;
  for (size_t at = 0; at < digits.size(); at += 2) {
    const auto byte = parse_integer(digits.substr(at, 2), 16);
    if (!byte || *byte < 0) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

/// How the text of a body holds bytes, in lower case. Polly.js has hex, with `_isBinary`.
std::string text_encoding_of(const Json& holder) {
  const Json& named = holder["encoding"].is_null() ? holder["_encoding"] : holder["encoding"];
  return named.is_null() && holder["_isBinary"].is_true() ? "hex" : to_lower(named.text());
}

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
    const bool stalled = json_["response"]["_stalled"].is_true();
    const auto code = stalled && status.text() == "0" ? 200 : parse_integer(status.text());
    if (stalled) entry_.reply.fault = Reply::Fault::kStall;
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
    RETAKE_TRY(read_grpc_messages());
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
    const Json* const structure = holder.find("_json");
    if (text.is_null()) return structure != nullptr ? to_json(*structure) : "";
    if (!text.is_string()) return wrong(text, key, "must have a string as its text");
    const std::string encoding = text_encoding_of(holder);
    if (encoding != "base64" && encoding != "hex") {
      // The text counts, unless it is as it was written and the structure beside it is not.
      const bool is_stale = structure != nullptr &&
                            holder["_check"].text() == har_text_check(text.text()) &&
                            parse_json(text.text()).value_or(*structure) != *structure;
      return is_stale ? to_json(*structure) : text.text();
    }
    // Polly.js keeps a compressed body as a list of the chunks that it came in.
    const Json chunks = text.text().starts_with('[')
                            ? parse_json(text.text()).value_or(Json::array({text}))
                            : Json::array({text});
    std::string bytes;
    for (const Json& chunk : chunks.items()) {
      const auto decoded =
          encoding == "hex" ? bytes_of_hex(chunk.text()) : from_base64(chunk.text());
      if (!decoded) return wrong(text, key, "has a text that is not " + encoding);
      bytes += *decoded;
    }
    return bytes;
  }

  /// HAR asks for decoded bodies, but some tools store what came over the wire.
  Result<> decode_body(NameValues& headers, std::string& body, const Json& holder) {
    auto decompressor = Decompressor::of(header_value(headers, "content-encoding"));
    if (decompressor && (!text_encoding_of(holder).empty() || !is_utf8(body))) {
      std::string plain;
      const auto outcome = decompressor->push_whole(body, plain, kMaxCassetteBytes - inflated_);
      if (outcome == Decompressor::Outcome::kTooLarge) {
        return wrong(holder, "its body", "takes the cassette past 256 MiB once decompressed");
      }
      if (outcome == Decompressor::Outcome::kNoLibrary && !is_utf8(body)) {
        return wrong(holder, "its body", "needs libbrotli or libzstd, which is not installed");
      }
      inflated_ += plain.size();
      // One printable byte can be a whole brotli stream.
      if (outcome == Decompressor::Outcome::kGood && (!plain.empty() || body.size() > 1))
        body = std::move(plain);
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
    request.is_http2 = json["httpVersion"].text() == "HTTP/2";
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
    RETAKE_ASSIGN(reply.trailers, read_pairs(json["_trailers"], "response._trailers"));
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

  Result<> read_grpc_messages() {
    for (const Json& message : json_["_grpcMessages"].items()) {
      const auto* const type =
          std::find(std::begin(kHarGrpcTypes), std::end(kHarGrpcTypes), message["type"].text());
      auto bytes = from_base64(message["data"].text());
      if (type == std::end(kHarGrpcTypes) || !bytes) {
        return wrong(message, "_grpcMessages",
                     "must have the type send, end, headers or receive, and data in base64");
      }
      entry_.grpc_messages.push_back(
          {static_cast<GrpcTurn>(type - kHarGrpcTypes), std::move(*bytes)});
    }
    return {};
  }

  const Json& json_;
  size_t& inflated_;
  HarEntry entry_;
};

}  // namespace

Result<Json> parse_har(std::string_view text, const std::string& path) {
  // Browsers nest a request's initiator once for each asynchronous call that led to it.
  Result<Json> document =
      parse_json(text, {.max_depth = 256, .allow_comments = true, .keep_duplicate_keys = true});
  if (!document) return fail(Status::kBadInput, "{}:{}", path, document.error().message);
  if ((*document)["log"]["entries"].is_array()) return document;
  return fail(Status::kBadInput, "{}: not a HAR file: it has no list log.entries", path);
}

Result<Har> read_har(std::string_view text, const std::string& path) {
  RETAKE_ASSIGN(const Json document, parse_har(text, path));
  const Json& log = document["log"];
  Har har;
  if (log["creator"]["name"].text() == "retake") {
    const std::int64_t version = parse_integer(log["creator"]["version"].text()).value_or(1);
    if (version > kCassetteVersion) {
      return fail(Status::kBadInput, "{}: a newer retake wrote it, as version {}; upgrade retake",
                  path, version);
    }
    har.version = static_cast<int>(version);
  }
  for (const Json& stand_in : log["_standIns"].items()) har.stand_ins.push_back(stand_in.text());
  size_t inflated = 0;
  const std::vector<Json>& list = log["entries"].items();
  for (size_t i = 0; i < list.size(); ++i) {
    RETAKE_ASSIGN(auto entry, HarEntryReader(list[i], i + 1, path, inflated).read());
    if (entry) har.entries.push_back(std::move(*entry));
  }
  return har;
}

}  // namespace retake::replay
