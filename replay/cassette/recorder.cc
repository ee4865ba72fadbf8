#include "replay/cassette/recorder.h"

#include <algorithm>
#include <tuple>

#include "replay/http/stream.h"

namespace retake::replay {

namespace {

/// The cassette with its entries sorted by request, or "" for one that cannot be read.
std::string har_in_request_order(std::string_view text) {
  auto entries = read_har(text, "");
  if (!entries) return "";
  std::stable_sort(entries->begin(), entries->end(), [](const HarEntry& a, const HarEntry& b) {
    const auto key = [](const Request& r) {
      return std::tie(r.url.authority, r.url.path, r.url.query, r.method, r.body);
    };
    return key(a.request) < key(b.request);
  });
  return write_har(*entries);
}

}  // namespace

Recorder::Recorder(ServerContext& context, UpstreamSettings& upstream, Credentials& credentials,
                   const Scrubber& scrubber)
    : recording_{context, upstream, scrubber}, credentials_(credentials) {}

void Recorder::forward(const Request& request, HttpConnection& client) {
  if (std::ssize(forwardings_) >= recording_.context.limits.protocol_events) {
    recording_.context.event_log.truncate("protocol_events");
    client.refuse(502);
    return;
  }
  recording_.bytes += request.body.size();
  credentials_.learn(request);
  forwardings_.emplace_back(recording_, request, client).start();
}

bool Recorder::in_flight() const {
  return std::any_of(forwardings_.rbegin(), forwardings_.rend(),
                     [](const Forwarding& one) { return one.in_flight(); });
}

HarEntry Recorder::scrubbed(const HarEntry& raw) const {
  const Scrubber& scrubber = recording_.scrubber;
  HarEntry entry{scrubber.request(raw.request),
                 {.status = raw.reply.status,
                  .reason = scrubber.secrets_only(raw.reply.reason),
                  .headers = scrubber.response_headers(raw.reply.headers),
                  .body = scrubber.secrets_only(raw.reply.body)}};
  if (raw.reply.stream) {
    entry.reply.stream = split_stream(entry.reply.headers, std::exchange(entry.reply.body, {}));
  }
  for (HarEntry::Message message : raw.messages) {
    std::string& data = message.frame.data;
    data = message.from_client ? scrubber.text(data) : scrubber.secrets_only(data);
    entry.messages.push_back(std::move(message));
  }
  return entry;
}

std::vector<HarEntry> Recorder::entries() {
  for (const Forwarding& forwarding : forwardings_) {
    if (forwarding.entry() != nullptr) forwarding.entry()->show_to(credentials_);
  }
  std::vector<HarEntry> entries;
  for (const Forwarding& forwarding : forwardings_) {
    if (forwarding.entry() != nullptr) entries.push_back(scrubbed(*forwarding.entry()));
  }
  return entries;
}

std::vector<std::string> Recorder::notes() const {
  std::vector<std::string> notes;
  for (const Forwarding& forwarding : forwardings_) {
    if (forwarding.entry() != nullptr || !forwarding.in_flight()) continue;
    notes.push_back(format("{} is not in the cassette: the run ended before its reply came",
                           describe(forwarding.request())));
  }
  return notes;
}

Result<std::string> cassette_text(const std::vector<HarEntry>& entries, std::string old_text) {
  std::string text = write_har(entries);
  if (text.size() > kMaxCassetteBytes) {
    return fail(Status::kInconclusive, "the cassette would be larger than 256 MiB");
  }
  // A file of another size, such as one with more in it than retake reads, is always replaced.
  const bool is_same =
      old_text.size() == text.size() &&
      (old_text == text || har_in_request_order(old_text) == har_in_request_order(text));
  return is_same ? std::move(old_text) : std::move(text);
}

}  // namespace retake::replay
