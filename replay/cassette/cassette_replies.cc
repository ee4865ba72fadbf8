// The half of Cassette that makes an entry into what is played.

#include "base/text.h"
#include "replay/cassette/cassette.h"
#include "schemas/secret_marks.h"

namespace retake::replay {

namespace {

bool is_conditional(const Request& request) {
  return find_header(request.headers, "if-none-match") != nullptr ||
         find_header(request.headers, "if-modified-since") != nullptr;
}

std::string escaped_for(std::string_view media, const std::string& value) {
  if (contains(media, "json")) {
    const std::string quoted = to_json(value);
    return quoted.substr(1, quoted.size() - 2);
  }
  return contains(media, "xml") ? replace_all(replace_all(value, "&", "&amp;"), "<", "&lt;")
                                : value;
}

}  // namespace

std::string Cassette::restored(std::string_view given, std::string_view media) const {
  std::string text(given);
  if (!contains(text, kSecretMarkStart)) return text;
  for (const auto& [name, value] : declared_secrets_()) {
    text = replace_all(text, secret_mark(name), escaped_for(media, value));
  }
  return text;
}

NameValues Cassette::restored_headers(NameValues headers) const {
  for (auto& [name, value] : headers) value = restored(value);
  return headers;
}

std::shared_ptr<const Reply> Cassette::reply_for(const Request& request, const HarEntry& entry) {
  auto reply = std::make_shared<Reply>(entry.reply);
  // The browser that got a 304 had the body in its cache. A client that did not ask so has not.
  if (reply->status == 304 && !is_conditional(request)) {
    if (!reply->body.empty()) {
      reply->status = 200;
      reply->reason.clear();
    } else {
      for (const size_t i : fitting(key_of(scrubber_.request(request)))) {
        const HarEntry& other = har_.entries[i];
        if (other.reply.status != 200 || (reply->status == 200 && other.number > entry.number))
          continue;
        *reply = other.reply;
        indexed_[i].is_needed = true;
      }
    }
  }
  const std::string media = media_type(reply->headers);
  reply->headers = restored_headers(std::move(reply->headers));
  reply->trailers = restored_headers(std::move(reply->trailers));
  reply->body = restored(reply->body, media);
  if (reply->stream) {
    for (Reply::Part& part : *reply->stream) part.data = restored(part.data, media);
  }
  return reply;
}

DialogueScript Cassette::script_for(const HarEntry& entry) const {
  DialogueScript script{.headers = restored_headers(entry.reply.headers), .place = entry.place};
  for (const HarEntry::Message& message : entry.messages) {
    DialogueScript::Turn turn{message.frame};
    if (message.from_client) {
      turn.accepts = [this, &message](const WebSocketFrame& frame) {
        return !message_difference(message.frame.data, frame.data);
      };
    } else {
      turn.frame.data = restored(turn.frame.data);
    }
    script.turns.push_back(std::move(turn));
  }
  return script;
}

GrpcScript Cassette::grpc_script_for(const HarEntry& entry) const {
  GrpcScript script{.reply = entry.reply, .place = entry.place};
  script.reply.headers = restored_headers(entry.reply.headers);
  script.reply.trailers = restored_headers(entry.reply.trailers);
  const std::string type = schema_.method(entry.request.url.path).input;
  for (const HarEntry::GrpcMessage& message : entry.grpc_messages) {
    script.turns.push_back(
        {message.turn,
         [this, &message] {
           return map_proto_strings(message.bytes,
                                    [this](std::string_view text) { return restored(text); });
         },
         [this, &message, type](const Json& actual) {
           return message_difference(to_json(schema_.decode(message.bytes, type)), to_json(actual));
         }});
  }
  return script;
}

}  // namespace retake::replay
