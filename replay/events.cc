#include "replay/events.h"

#include <algorithm>
#include <tuple>

namespace retake::replay {

namespace {

void normalize_event(ProtocolEvent& event, const Scrubber& scrubber) {
  const bool is_http_request = event.protocol == "http" && event.direction == "request";
  const bool is_from_client = event.direction == "request" || event.direction == "received";
  event.data = is_http_request  ? scrubber.request_body(event.headers, event.data)
               : is_from_client ? scrubber.message(event.data)
                                : scrubber.text(event.data);
  if (!event.headers.empty()) event.headers = scrubber.request_headers(event.headers);
  if (!event.method.empty()) event.method = scrubber.secrets_only(event.method);
  event.host = scrubber.text(scrubber.host(event.host));
  event.path = scrubber.url_text(event.path, false);
  event.query = scrubber.query(event.query);
}

/// A handshake that says nothing of its own is implied by the messages after it.
void drop_plain_handshake(Exchange& exchange) {
  if (exchange.entries.size() < 2) return;
  const ProtocolEvent& first = exchange.entries.front().event;
  if (first.protocol == "websocket" && first.direction == "request" && first.query.empty() &&
      first.headers.empty()) {
    exchange.entries.erase(exchange.entries.begin());
  }
}

bool entry_sorts_before(const Exchange::Entry& left, const Exchange::Entry& right) {
  const auto key = [](const ProtocolEvent& e) {
    return std::tie(e.protocol, e.host, e.path, e.method, e.query, e.direction, e.data, e.headers,
                    e.scheme, e.frame, e.status, e.outcome);
  };
  return key(left.event) < key(right.event);
}

}  // namespace

void record_unused_lookups(EventLog& event_log, const std::set<std::string>& unremarkable_names) {
  std::set<std::string> unused = std::exchange(event_log.lookups, {});
  if (unused.erase("") > 0) {
    event_log.add_unscripted(
        {.protocol = "dns", .direction = "request", .outcome = EventOutcome::kMalformed},
        {.summary = "the run's resolver got bytes that are no DNS query"});
  }
  for (const auto& exchange : event_log.exchanges) {
    if (unused.empty()) return;
    if (!exchange->entries.empty()) {
      unused.erase(split_authority(exchange->entries.front().event.host).name);
    }
  }
  for (const std::string& name : unused) {
    const auto covers = [&](const std::string& pattern) { return host_fits(pattern, name); };
    if (std::any_of(unremarkable_names.begin(), unremarkable_names.end(), covers)) continue;
    event_log.add_unscripted(
        {.protocol = "dns",
         .direction = "request",
         .host = name,
         .outcome = EventOutcome::kUnmatched},
        {.summary = format("the name {} was looked up, and no request followed", name),
         .detail = "For a port other than 80 and 443, give a route the host NAME:PORT."});
  }
}

void record_unresolved_lookups(EventLog& event_log) {
  for (const std::string& name : std::exchange(event_log.lookups, {})) {
    event_log.add(*event_log.begin(), {.protocol = "dns",
                                       .direction = "request",
                                       .host = name,
                                       .outcome = EventOutcome::kUnresolved});
  }
}

void record_abandoned_handshakes(EventLog& event_log) {
  std::set<std::string> hosts = std::exchange(event_log.abandoned_handshakes, {});
  for (const auto& exchange : event_log.exchanges) {
    if (hosts.empty()) return;
    if (!exchange->entries.empty()) {
      hosts.erase(split_authority(exchange->entries.front().event.host).name);
    }
  }
  for (const std::string& host : hosts) {
    event_log.add_failed_tls(host, "The client left once it had been shown the certificate.");
  }
}

std::vector<Exchange::Entry> normalized_events(EventLog& event_log, const Scrubber& scrubber,
                                               bool unordered) {
  size_t count = 0;
  for (const auto& exchange : event_log.exchanges) {
    for (Exchange::Entry& entry : exchange->entries) normalize_event(entry.event, scrubber);
    drop_plain_handshake(*exchange);
    count += exchange->entries.size();
  }
  if (unordered) {
    std::stable_sort(event_log.exchanges.begin(), event_log.exchanges.end(),
                     [](const auto& a, const auto& b) {
                       return std::lexicographical_compare(a->entries.begin(), a->entries.end(),
                                                           b->entries.begin(), b->entries.end(),
                                                           entry_sorts_before);
                     });
  }
  std::vector<Exchange::Entry> entries;
  entries.reserve(count);
  for (const auto& exchange : std::exchange(event_log.exchanges, {})) {
    std::move(exchange->entries.begin(), exchange->entries.end(), std::back_inserter(entries));
  }
  return entries;
}

std::vector<ShimCall> normalized_shim_calls(EventLog& event_log, const Scrubber& scrubber,
                                            const WordsMap& normalize_words, bool unordered) {
  std::vector<ShimCall> calls = std::exchange(event_log.shim_calls, {});
  for (ShimCall& call : calls) {
    call.name = scrubber.secrets_only(call.name);
    call.working_directory = scrubber.text(call.working_directory);
    call.arguments = normalize_words(std::move(call.arguments));
  }
  if (unordered) {
    std::sort(calls.begin(), calls.end(), [](const ShimCall& a, const ShimCall& b) {
      return std::tie(a.name, a.arguments, a.working_directory, a.outcome) <
             std::tie(b.name, b.arguments, b.working_directory, b.outcome);
    });
  }
  return calls;
}

}  // namespace retake::replay
