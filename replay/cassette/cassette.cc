// The half of Cassette that finds the entry for a request.

#include "replay/cassette/cassette.h"

#include <algorithm>

#include "base/text.h"

namespace retake::replay {

namespace {

/// A recorded request that has one of these asked for something else than one without it.
constexpr std::string_view kDecisiveHeaders[] = {"range", "soapaction", "x-amz-copy-source",
                                                 "x-amz-target", "x-http-method-override"};

/// Such a header could be equal to that of a later entry by chance.
bool tells_the_time(std::string_view name, std::string_view value) {
  constexpr size_t kDigitsOfUnixTime = 10;
  const bool is_unix_time = value.size() >= kDigitsOfUnixTime && value.starts_with('1') &&
                            value.find_first_not_of("0123456789.") == std::string_view::npos;
  return is_unix_time || contains(name, "time") || contains(name, "date") ||
         contains(name, "nonce") || contains(name, "signature");
}

/// Another tool's client sent headers of its own, so that one is absent now says nothing.
size_t header_distance(const NameValues& recorded, const NameValues& actual, bool is_same_client) {
  size_t distance = 0;
  for (const auto& [name, value] : actual) {
    if (tells_the_time(name, value)) continue;
    const std::string* const other = find_header(recorded, name);
    distance += other == nullptr ? 1 : *other != value ? 2 : 0;
  }
  for (const auto& [name, value] : recorded) {
    if (is_same_client && find_header(actual, name) == nullptr) ++distance;
  }
  return distance;
}

bool is_safe_method(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS";
}

}  // namespace

Cassette::Cassette(const Har& har, Credentials& credentials, const Scrubber& scrubber,
                   const ProtoSchema& schema, GetSecrets declared_secrets)
    : har_(har),
      credentials_(credentials),
      scrubber_(scrubber),
      schema_(schema),
      declared_secrets_(std::move(declared_secrets)),
      indexed_(har.entries.size()) {
  for (const std::string& stand_in : har.stand_ins) {
    stand_ins_.add(stand_in);
    credentials.index().add(stand_in);
  }
  for (const HarEntry& entry : har.entries) {
    credentials.learn(entry.request);
    credentials.learn(entry.reply.headers, entry.reply.body);
    for (const HarEntry::Message& message : entry.messages)
      credentials.learn({}, message.frame.data);
  }
  StandInIds issued;
  for (size_t i = 0; i < indexed_.size(); ++i) index_entry(i, issued);
}

void Cassette::index_entry(size_t index, StandInIds& issued) {
  const HarEntry& entry = har_.entries[index];
  Indexed& indexed = indexed_[index];
  Request request = entry.request;
  if (entry.is_websocket()) request.url.scheme = "ws";
  const Request normalized = scrubber_.request(request);
  indexed.headers = normalized.headers;
  // What retake recorded is normalized already, and a pattern may change its own replacement.
  indexed.keys = {key_of(normalized)};
  if (RequestKey as_written = key_of(request); as_written != indexed.keys.front()) {
    indexed.keys.push_back(std::move(as_written));
  }
  for (const RequestKey& key : indexed.keys) by_key_[key].push_back(index);
  if (has_open_places(indexed.keys.front())) open_keys_.insert(indexed.keys.front());
  if (har_.stand_ins.empty()) return;

  const auto note_sent = [&](const StandInIds& sent) {
    for (const size_t id : sent) {
      if (!issued.contains(id)) own_stand_ins_.insert(id);
    }
  };
  const auto note_given = [&](std::string_view text) {
    for (const size_t id : stand_ins_in(text)) {
      if (!own_stand_ins_.contains(id)) issued.insert(id);
    }
  };
  const StandInIds without_cookies = stand_ins_in(request, false);
  const StandInIds sent = stand_ins_in(request, true);
  note_sent(sent);
  for (const size_t id : sent) {
    if (own_stand_ins_.contains(id)) continue;
    indexed.issued_with_cookies.insert(id);
    if (without_cookies.contains(id)) indexed.issued.insert(id);
  }
  indexed.has_own_secret = has_own_secret(request.url.target() + "\n" + request.body);
  for (const auto& [name, value] : entry.reply.headers) note_given(value);
  note_given(entry.reply.body);
  if (entry.reply.stream) {
    for (const Reply::Part& part : *entry.reply.stream) note_given(part.data);
  }
  const auto note_message = [&](bool from_client, std::string_view data) {
    from_client ? note_sent(stand_ins_in(data)) : note_given(data);
  };
  for (const auto& message : entry.messages) note_message(message.from_client, message.frame.data);
  for (const auto& message : entry.grpc_messages)
    note_message(message.turn == GrpcTurn::kClientMessage, message.bytes);
  for (const auto& [name, value] : entry.reply.trailers) note_given(value);
}

Cassette::StandInIds Cassette::stand_ins_in(std::string_view text) const {
  StandInIds ids;
  for (const SecretIndex::Occurrence& one : stand_ins_.find(text)) ids.insert(one.id);
  return ids;
}

Cassette::StandInIds Cassette::stand_ins_in(const Request& request, bool with_cookies) const {
  StandInIds ids = stand_ins_in(request.url.target());
  ids.merge(stand_ins_in(request.body));
  for (const auto& [name, value] : request.headers) {
    if (with_cookies || !equals_ignoring_case(name, "cookie")) ids.merge(stand_ins_in(value));
  }
  return ids;
}

bool Cassette::has_own_secret(std::string_view text) const {
  const StandInIds ids = stand_ins_in(text);
  return std::any_of(ids.begin(), ids.end(),
                     [this](size_t id) { return own_stand_ins_.contains(id); });
}

RequestKey Cassette::key_of(const Request& normalized) const {
  RequestKey key = key_of_request(normalized, scrubber_.rules());
  key["host"] = scrubber_.host(key["host"]);
  return key;
}

std::vector<size_t> Cassette::fitting(const RequestKey& key) const {
  if (const auto same = by_key_.find(key); same != by_key_.end()) return same->second;
  std::vector<size_t> found;
  for (const RequestKey& open : open_keys_) {
    if (!KeyComparison(open, key, true).fits()) continue;
    const bool needs_any_secret = !KeyComparison(open, key, false).fits();
    for (const size_t i : by_key_.at(open)) {
      if (!needs_any_secret || indexed_[i].has_own_secret) found.push_back(i);
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

std::vector<std::string> Cassette::conflicts(size_t index, const NameValues& headers,
                                             const StandInIds& sent) const {
  const Indexed& indexed = indexed_[index];
  std::vector<std::string> found;
  for (const std::string_view name : kDecisiveHeaders) {
    const std::string* const wanted = find_header(indexed.headers, name);
    const std::string* const given = find_header(headers, name);
    // A browser asks for a range of media where other clients ask for all of it.
    if (wanted == nullptr || (given != nullptr ? *given == *wanted : *wanted == "bytes=0-"))
      continue;
    found.push_back(format("- header {}: {}", name, *wanted));
    if (given != nullptr) found.push_back(format("+ header {}: {}", name, *given));
  }
  if (!std::includes(sent.begin(), sent.end(), indexed.issued.begin(), indexed.issued.end())) {
    found.emplace_back("It sent back a secret from an earlier reply, which this request does not.");
  }
  return found;
}

std::vector<Cassette::Candidate> Cassette::candidates(const Request& request,
                                                      const Request& normalized) const {
  const StandInIds sent = stand_ins_in(request, true);
  std::vector<Candidate> found;
  for (const size_t i : fitting(key_of(normalized))) {
    const Indexed& indexed = indexed_[i];
    if (!conflicts(i, normalized.headers, sent).empty()) continue;
    const StandInIds& cookies = indexed.issued_with_cookies;
    const bool has_cookies =
        std::includes(sent.begin(), sent.end(), cookies.begin(), cookies.end());
    found.push_back({i, header_distance(indexed.headers, normalized.headers, har_.version > 0) +
                            (has_cookies ? 0 : 2)});
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const Candidate& a, const Candidate& b) { return a.distance < b.distance; });
  return found;
}

Cassette::Choice Cassette::take(const Request& request) {
  credentials_.learn(request);
  Request normalized = scrubber_.request(request);
  const std::vector<Candidate> found = candidates(request, normalized);
  if (found.empty()) {
    if (request.method != "HEAD") return {};
    normalized.method = "GET";  // Its headers are those of the GET, which stays unplayed.
    const std::vector<Candidate> gets = candidates(request, normalized);
    if (gets.empty()) return {};
    indexed_[gets.front().index].is_needed = true;
    return {&har_.entries[gets.front().index]};
  }
  const auto is_farther = [&](const Candidate& one) {
    return one.distance > found.front().distance;
  };
  const auto last_of_nearest = std::find_if(found.begin(), found.end(), is_farther) - 1;
  auto chosen = std::find_if(found.begin(), found.end(),
                             [this](const Candidate& one) { return !indexed_[one.index].played; });
  const bool may_repeat = repeats && is_safe_method(request.method) && !request.url.is_websocket();
  if (may_repeat &&
      (chosen == found.end() || (chosen->distance > 0 && found.front().distance == 0))) {
    chosen = last_of_nearest;
  }
  if (chosen == found.end()) return {.used_up = &har_.entries[last_of_nearest->index]};
  Indexed& indexed = indexed_[chosen->index];
  indexed.played = true;
  if (indexed.has_own_secret) {
    const RequestKey key = key_of(normalized);
    const KeyComparison comparison(indexed.keys.front(), key, true);
    for (const std::string& secret : comparison.secrets()) credentials_.learn_value(secret);
  }
  return {&har_.entries[chosen->index]};
}

std::optional<std::string> Cassette::message_difference(const std::string& recorded,
                                                        const std::string& actual) const {
  credentials_.learn({}, actual);
  const MatchRules& rules = scrubber_.rules();
  const RequestKey key = key_of_message(scrubber_.message(actual), rules);
  if (key == key_of_message(recorded, rules)) return std::nullopt;
  const RequestKey wanted = key_of_message(scrubber_.message(recorded), rules);
  const KeyComparison comparison(wanted, key, has_own_secret(recorded));
  if (!comparison.fits()) return comparison.diff().substr(1);
  for (const std::string& secret : comparison.secrets()) credentials_.learn_value(secret);
  return std::nullopt;
}

GrpcChoice Cassette::take(const GrpcCall& call) {
  const Request& request = call.request();
  credentials_.learn(request);
  std::vector<Candidate> found = candidates(request, scrubber_.request(request));
  std::stable_partition(found.begin(), found.end(),
                        [this](const Candidate& one) { return !indexed_[one.index].played; });
  const std::string type = schema_.method(request.url.path).input;
  GrpcChoice choice;
  for (const Candidate& candidate : found) {
    const HarEntry& entry = har_.entries[candidate.index];
    // What the client said before the server first spoke is what tells entries apart.
    std::optional<std::string> difference;
    size_t count = 0;
    for (const HarEntry::GrpcMessage& message : entry.grpc_messages) {
      const bool is_end = message.turn == GrpcTurn::kClientEnd;
      if (difference || (!is_end && message.turn != GrpcTurn::kClientMessage)) break;
      const bool has_more = count < call.messages().size();
      if (!has_more && !call.client_has_ended()) {
        if (!indexed_[candidate.index].played && !call.client_has_left())
          return {.needs_more = true};
        difference = "It has more messages.";
      } else if (has_more == is_end) {
        difference = format("It has {} messages.", is_end ? "fewer" : "more");
      } else if (has_more) {
        difference = message_difference(to_json(schema_.decode(message.bytes, type)),
                                        to_json(call.decoded(count++)));
      }
    }
    if (!difference && !std::exchange(indexed_[candidate.index].played, true))
      return {grpc_script_for(entry)};
    if (difference && !choice.explanation.empty()) continue;
    choice = {.used_up = !difference,
              .explanation = difference ? format("The nearest in the cassette is entry {}:\n{}",
                                                 entry.number, *difference)
                                        : format("Entry {} of the cassette fits, and is played.",
                                                 entry.number),
              .place = entry.place};
  }
  return choice;
}

std::optional<Routes::Nearest> Cassette::nearest(const Request& request) const {
  const Request normalized = scrubber_.request(request);
  const RequestKey key = key_of(normalized);
  const auto compare = [&](size_t i) {
    return KeyComparison(indexed_[i].keys.front(), key, indexed_[i].has_own_secret);
  };
  std::optional<size_t> best;
  size_t lowest_cost = SIZE_MAX;
  for (size_t i = 0; i < indexed_.size(); ++i) {
    constexpr size_t kMajorCost = size_t{1} << 24;
    size_t cost = indexed_[i].played ? 1 : 0;
    const KeyComparison comparison = compare(i);
    for (const std::string& field : comparison.differing()) {
      cost += field == "host" || field == "path" ? 2 * kMajorCost
              : field == "method"                ? kMajorCost
                                                 : 2;
    }
    if (cost < lowest_cost) best = i;
    lowest_cost = std::min(lowest_cost, cost);
  }
  if (!best) return std::nullopt;
  const HarEntry& entry = har_.entries[*best];
  std::string explanation = format("The nearest in the cassette is entry {}, {}:{}", entry.number,
                                   describe(entry.request), compare(*best).diff());
  for (const std::string& line :
       conflicts(*best, normalized.headers, stand_ins_in(request, true))) {
    explanation += "\n" + line;
  }
  return {{entry.place, explanation + "\nRecord anew with --record-network, or ignore a value that "
                                      "varies with replay.match."}};
}

std::vector<const HarEntry*> Cassette::unplayed() const {
  std::vector<const HarEntry*> entries;
  for (size_t i = 0; i < indexed_.size(); ++i) {
    if (!indexed_[i].played && !indexed_[i].is_needed) entries.push_back(&har_.entries[i]);
  }
  return entries;
}

}  // namespace retake::replay
