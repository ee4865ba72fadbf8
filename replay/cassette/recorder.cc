#include "replay/cassette/recorder.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "replay/cassette/forwarding.h"
#include "replay/cassette/grpc_forwarding.h"
#include "replay/http/stream.h"
#include "replay/secrets/stand_ins.h"

namespace retake::replay {

namespace {

/// What stays the same when the same exchanges are recorded again, or "" for another kind of file.
std::string steady_part_of(std::string_view text) {
  Result<Har> har = read_har(text, "");
  if (!har || har->version != kCassetteVersion) return "";
  for (HarEntry& entry : har->entries) {
    for (auto& [name, value] : entry.reply.headers) {
      if (is_volatile_header(to_lower(name))) value.clear();
    }
  }
  std::stable_sort(har->entries.begin(), har->entries.end(),
                   [](const HarEntry& a, const HarEntry& b) {
                     const auto key = [](const Request& r) {
                       return std::tie(r.url.authority, r.url.path, r.url.query, r.method, r.body);
                     };
                     return key(a.request) < key(b.request);
                   });
  return write_har(*har);
}

bool is_checksum_header(const std::string& name) {
  const std::string lower = to_lower(name);
  return lower == "content-md5" || lower.ends_with("digest") || lower == "x-goog-hash" ||
         lower.starts_with("x-amz-checksum-");
}

/// Gives a recorded exchange the form in which it is stored.
class EntryScrubber {
 public:
  EntryScrubber(Recording& recording, StandIns& stand_ins)
      : recording_(recording), scrubber_(recording.scrubber), stand_ins_(stand_ins) {}

  HarEntry scrubbed(const HarEntry& raw) {
    HarEntry entry{request(raw.request), reply(raw.reply)};
    for (HarEntry::Message message : raw.messages) {
      std::string& data = message.frame.data;
      data = message.from_client ? stand_ins_.fill(scrubber_.message(marked(data))) : served(data);
      entry.messages.push_back(std::move(message));
    }
    const ProtoSchema::Method method = recording_.schema.method(raw.request.url.path);
    for (HarEntry::GrpcMessage message : raw.grpc_messages) {
      const bool from_client = message.turn == GrpcTurn::kClientMessage;
      message.bytes = map_proto_strings(message.bytes, [&](std::string_view text) {
        // A field's name, which gives a short secret away, is not beside its value here.
        const std::string hidden =
            is_known_secret(text) ? stand_ins_.mark_whole(text) : marked(text);
        return stand_ins_.fill(from_client ? scrubber_.text(hidden)
                                           : scrubber_.secrets_only(hidden));
      });
      message.decoded =
          recording_.schema.decode(message.bytes, from_client ? method.input : method.output);
      entry.grpc_messages.push_back(std::move(message));
    }
    return entry;
  }

 private:
  bool is_known_secret(std::string_view text) const {
    return scrubber_.removes_credentials() && recording_.credentials.index().has(text);
  }

  std::string marked(std::string_view text) {
    return scrubber_.removes_credentials() ? stand_ins_.mark(text) : std::string(text);
  }

  std::string served(std::string_view text) {
    return stand_ins_.fill(scrubber_.secrets_only(marked(text)));
  }

  NameValues marked_headers(NameValues headers) {
    if (!scrubber_.removes_credentials()) return headers;
    for (auto& [name, value] : headers) {
      value = marked(
          map_credentials(name, value, HeaderRule::kSecretCookies, [&](std::string_view one) {
            return recording_.credentials.is_undeclared(one) ? stand_ins_.mark_whole(one)
                                                             : std::string(one);
          }));
    }
    return headers;
  }

  NameValues filled(NameValues headers) const {
    for (auto& [name, value] : headers) value = stand_ins_.fill(value);
    return headers;
  }

  Request request(Request raw) {
    // A secret in a header that is not stored would take a stand-in's number, by chance.
    std::erase_if(raw.headers, [&](const auto& header) {
      return scrubber_.is_left_out(to_lower(header.first));
    });
    raw.headers = marked_headers(std::move(raw.headers));
    for (std::string* part : {&raw.url.path, &raw.url.query, &raw.body}) *part = marked(*part);
    Request stored = scrubber_.request(raw);
    stored.headers = filled(std::move(stored.headers));
    for (std::string* part : {&stored.url.path, &stored.url.query, &stored.body})
      *part = stand_ins_.fill(*part);
    return stored;
  }

  Reply reply(const Reply& raw) {
    Reply stored{.status = raw.status,
                 .reason = served(raw.reason),
                 .headers = filled(scrubber_.response_headers(marked_headers(raw.headers))),
                 .body = served(raw.body),
                 .fault = raw.fault,
                 .trailers = filled(scrubber_.response_headers(marked_headers(raw.trailers)))};
    if (stored.body != raw.body) {
      std::erase_if(stored.headers,
                    [](const auto& header) { return is_checksum_header(header.first); });
    }
    if (raw.stream) stored.stream = split_stream(stored.headers, std::exchange(stored.body, {}));
    return stored;
  }

  Recording& recording_;
  const Scrubber& scrubber_;
  StandIns& stand_ins_;
};

}  // namespace

bool Recorder::has_room() {
  if (std::ssize(forwarders_) < recording_.context.limits.protocol_events) return true;
  recording_.context.event_log.truncate("protocol_events");
  return false;
}

void Recorder::forward(Responder& client) {
  if (!has_room()) return client.refuse(502);
  recording_.bytes += client.request().body.size();
  recording_.credentials.learn(client.request());
  auto* const forwarding = new Forwarding(recording_, client);
  forwarders_.emplace_back(forwarding);
  forwarding->start();
}

void Recorder::forward(GrpcCall& call) {
  if (!has_room())
    return call.finish_with_error(kGrpcUnavailable, "too many calls", EventOutcome::kRefused);
  recording_.credentials.learn(call.request());
  auto* const forwarding = new GrpcForwarding(recording_, call);
  forwarders_.emplace_back(forwarding);
  forwarding->start();
}

Forwarder& Recorder::reserve(Request request) {
  return *forwarders_.emplace_back(std::make_unique<Forwarder>(std::move(request)));
}

bool Recorder::in_flight() const {
  return std::any_of(forwarders_.rbegin(), forwarders_.rend(),
                     [](const auto& one) { return one->in_flight(); });
}

Har Recorder::har(size_t stand_ins_taken) {
  StandIns stand_ins(recording_.credentials.index(), stand_ins_taken);
  EntryScrubber scrubber(recording_, stand_ins);
  Har made{.version = kCassetteVersion};
  for (const auto& forwarder : forwarders_) {
    if (forwarder->entry() != nullptr)
      made.entries.push_back(scrubber.scrubbed(*forwarder->entry()));
  }
  made.stand_ins = stand_ins.given();
  return made;
}

std::string cassette_text(const Har& har, std::string old_text) {
  std::string text = write_har(har);
  const bool is_same =
      !old_text.empty() && (old_text == text || steady_part_of(old_text) == steady_part_of(text));
  return is_same ? std::move(old_text) : std::move(text);
}

}  // namespace retake::replay
