#include "replay/cassette/cassette.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "replay/json_subset.h"

namespace retake::replay {

namespace {

constexpr std::string_view kKeyPartNames[] = {"method", "host", "path", "query", "body"};

/// Fields with the same name keep their order, which can mean something.
std::string canonical_form(std::string_view form) {
  NameValues pairs = parse_query(form);
  std::stable_sort(pairs.begin(), pairs.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::string out;
  for (const auto& [name, value] : pairs) out += url_encode(name) + "=" + url_encode(value) + "&";
  return out;
}

std::string canonical_body(const NameValues& headers, const std::string& body) {
  if (auto json = parse_json(body)) return to_json(sort_keys(std::move(*json)));
  return media_type(headers) == "application/x-www-form-urlencoded" ? canonical_form(body) : body;
}

bool is_conditional(const Request& request) {
  return find_header(request.headers, "if-none-match") != nullptr ||
         find_header(request.headers, "if-modified-since") != nullptr;
}

}  // namespace

Cassette::Cassette(const std::vector<HarEntry>& entries, Credentials& credentials,
                   const Scrubber& scrubber, TextMap restore)
    : entries_(entries),
      credentials_(credentials),
      scrubber_(scrubber),
      restore_(std::move(restore)),
      played_(entries.size()) {
  for (const HarEntry& entry : entries) entry.show_to(credentials);
  for (size_t i = 0; i < entries.size(); ++i) {
    Request request = entries[i].request;
    if (entries[i].is_websocket()) request.url.scheme = "ws";
    // What retake recorded is normalized already, and a pattern may change its own replacement.
    const Key as_written = key_as_written(request);
    const Key normalized = key_of(request);
    index_[normalized].push_back(i);
    if (as_written != normalized) index_[as_written].push_back(i);
  }
}

Cassette::Key Cassette::key_as_written(const Request& request) {
  return {request.url.is_websocket() ? "WebSocket" : to_lower(request.method),
          host_of(request.url.authority), url_decode(request.url.path),
          canonical_form(request.url.query), canonical_body(request.headers, request.body)};
}

Cassette::Key Cassette::key_of(const Request& request) const {
  return key_as_written(scrubber_.request(request));
}

Cassette::Choice Cassette::take(const Request& request) {
  credentials_.learn(request);
  Key key = key_of(request);
  const auto found = index_.find(key);
  if (found == index_.end()) {
    if (request.method != "HEAD") return {};
    key.front() = "get";  // Its headers are those of the GET, which stays unplayed.
    const auto get = index_.find(key);
    return {get != index_.end() ? &entries_[get->second.front()] : nullptr};
  }
  for (const size_t i : found->second) {
    if (played_[i]) continue;
    played_[i] = true;
    return {&entries_[i]};
  }
  return {.used_up = &entries_[found->second.back()]};
}

NameValues Cassette::restored(NameValues headers) const {
  for (auto& [name, value] : headers) value = restore_(value);
  return headers;
}

std::shared_ptr<const Reply> Cassette::reply_for(const Request& request,
                                                 const HarEntry& entry) const {
  auto reply = std::make_shared<Reply>(entry.reply);
  // The browser that got a 304 had the body in its cache. A client that did not ask so has not.
  if (reply->status == 304 && !is_conditional(request)) {
    if (!reply->body.empty()) {
      reply->status = 200;
      reply->reason.clear();
    } else if (const auto same = index_.find(key_of(request)); same != index_.end()) {
      for (const size_t i : same->second) {
        const bool has_one_before = reply->status == 200 && entries_[i].number > entry.number;
        if (entries_[i].reply.status == 200 && !has_one_before) *reply = entries_[i].reply;
      }
    }
  }
  reply->headers = restored(std::move(reply->headers));
  reply->body = restore_(reply->body);
  if (reply->stream) {
    for (Reply::Part& part : *reply->stream) part.data = restore_(part.data);
  }
  return reply;
}

DialogueScript Cassette::script_for(const HarEntry& entry) const {
  DialogueScript script{.headers = restored(entry.reply.headers), .place = entry.place};
  for (const HarEntry::Message& message : entry.messages) {
    DialogueScript::Turn turn{message.frame};
    if (message.from_client) {
      turn.accepts = [this, &message](const WebSocketFrame& frame) {
        credentials_.learn({}, frame.data);
        const std::string got = canonical_body({}, scrubber_.text(frame.data));
        return got == canonical_body({}, message.frame.data) ||
               got == canonical_body({}, scrubber_.text(message.frame.data));
      };
    } else {
      turn.frame.data = restore_(turn.frame.data);
    }
    script.turns.push_back(std::move(turn));
  }
  return script;
}

std::optional<Routes::Nearest> Cassette::nearest(const Request& request) const {
  constexpr size_t kCosts[] = {2, 4, 4, 1, 1};
  const Key key = key_of(request);
  std::optional<Routes::Nearest> nearest;
  size_t lowest_cost = SIZE_MAX;
  for (const auto& [other, indices] : index_) {
    size_t cost = 0;
    std::vector<std::string> differing;
    for (size_t part = 0; part < key.size(); ++part) {
      if (key[part] == other[part]) continue;
      cost += kCosts[part];
      differing.emplace_back(kKeyPartNames[part]);
    }
    if (cost >= lowest_cost) continue;
    lowest_cost = cost;
    const HarEntry& entry = entries_[indices.front()];
    nearest = {entry.place,
               format("The nearest in the cassette is entry {}, {}, which differs in "
                      "its {}. To record anew, use --record-network.",
                      entry.number, describe(entry.request), join(differing, " and "))};
  }
  return nearest;
}

size_t Cassette::unplayed() const {
  return static_cast<size_t>(std::count(played_.begin(), played_.end(), false));
}

}  // namespace retake::replay
