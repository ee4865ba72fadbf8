#include "replay/event_log.h"

#include <algorithm>

namespace retake::replay {

namespace {
constexpr size_t kMaxEventLogBytes = size_t{256} << 20;
constexpr size_t kMaxUnscriptedProblems = 50;
constexpr size_t kMaxCountedPaths = 100'000;
constexpr size_t kMaxCountedPathBytes = 2048;
}  // namespace

std::shared_ptr<Exchange> EventLog::begin() {
  auto exchange = std::make_shared<Exchange>();
  if (events_ < limits_.protocol_events) exchanges.push_back(exchange);
  return exchange;
}

bool EventLog::has_room_for(size_t bytes, Dimension dimension) {
  if (bytes_ + bytes > kMaxEventLogBytes) {
    truncate("protocol_body_bytes", dimension);
    return false;
  }
  bytes_ += bytes;
  return true;
}

bool EventLog::add(Exchange& exchange, ProtocolEvent event) {
  if (events_ >= limits_.protocol_events) {
    truncate("protocol_events");
    return false;
  }
  size_t bytes = event.data.size() + event.host.size() + event.path.size() + event.query.size();
  for (const auto& [name, value] : event.headers)
    bytes += sizeof(NameValues::value_type) + name.size() + value.size();
  ++events_;
  if (!has_room_for(bytes)) return false;
  exchange.entries.push_back({std::move(event), holds_.now()});
  return true;
}

void EventLog::add_response_data(Exchange& exchange, std::string_view data) {
  Exchange::Entry& entry = exchange.entries.back();
  entry.data_size += data.size();
  if (entry.data_size > static_cast<size_t>(limits_.protocol_body_bytes)) {
    entry.event.data = format("<{} bytes>", entry.data_size);
  } else if (has_room_for(data.size())) {
    entry.event.data += data;
  }
}

void EventLog::add_unscripted(ProtocolEvent event, Problem problem) {
  add(*begin(), std::move(event));
  add_unscripted(std::move(problem));
}

void EventLog::add_unscripted(Problem problem) {
  const bool known = std::any_of(unscripted.begin(), unscripted.end(), [&](const Problem& other) {
    return other.summary == problem.summary && other.detail == problem.detail;
  });
  if (!known && wants_unscripted()) unscripted.push_back(std::move(problem));
}

bool EventLog::wants_unscripted() const { return unscripted.size() < kMaxUnscriptedProblems; }

void EventLog::add_shim_call(ShimCall call) {
  size_t bytes = call.name.size() + call.working_directory.size();
  for (const std::string& argument : call.arguments) bytes += sizeof(std::string) + argument.size();
  if (std::ssize(shim_calls) >= limits_.protocol_events) {
    truncate("protocol_events", Dimension::kShim);
  } else if (has_room_for(bytes, Dimension::kShim)) {
    shim_calls.push_back(std::move(call));
  }
}

void EventLog::add_lookup(const std::string& name) {
  if (std::ssize(lookups) < limits_.protocol_events) {
    lookups.insert(name);
  } else if (!lookups.contains(name)) {
    truncate("protocol_events");
  }
}

void EventLog::add_failed_tls(const std::string& host, std::string_view cause) {
  add_unscripted(
      {.protocol = "tls",
       .direction = "request",
       .host = host,
       .outcome = EventOutcome::kMalformed},
      {.summary = format("TLS failed{}{}", host.empty() ? "" : " for ", host),
       .detail = format("{}\nA client with a list of authorities of its own must be told to trust "
                        "the file in SSL_CERT_FILE.",
                        cause)});
}

void EventLog::add_abandoned_handshake(const std::string& host) {
  if (std::ssize(abandoned_handshakes) < limits_.protocol_events) abandoned_handshakes.insert(host);
}

void EventLog::count_request(const std::string& path) {
  if (request_counts_.contains(path) ||
      (request_counts_.size() < kMaxCountedPaths && path.size() <= kMaxCountedPathBytes)) {
    ++request_counts_[path];
  }
}

size_t EventLog::requests_for(std::string_view path) const {
  const auto found = request_counts_.find(path);
  return found == request_counts_.end() ? 0 : found->second;
}

void EventLog::truncate(std::string_view limit, Dimension dimension) {
  Truncation truncation{dimension, std::string(limit)};
  if (std::find(truncations.begin(), truncations.end(), truncation) == truncations.end()) {
    truncations.push_back(std::move(truncation));
  }
}

bool EventLog::has_passed(std::string_view limit) const {
  return std::any_of(truncations.begin(), truncations.end(),
                     [&](const Truncation& one) { return one.limit == limit; });
}

void EventLog::clear() {
  exchanges.clear();
  unscripted.clear();
  shim_calls.clear();
  lookups.clear();
  abandoned_handshakes.clear();
  truncations.clear();
  silent_connections = 0;
  request_counts_.clear();
  events_ = 0;
  bytes_ = 0;
}

ProtocolEvent event_about(const Request& request, std::string_view direction) {
  ProtocolEvent event;
  const bool is_websocket = request.url.is_websocket();
  event.protocol = is_websocket ? "websocket" : request.is_grpc() ? "grpc" : "http";
  event.direction = direction;
  if (event.protocol == "http") event.method = request.method;
  event.host = host_of(request.url.authority);
  if (!event.host.empty() && direction != "response") event.scheme = request.url.scheme;
  event.path = request.url.path;
  return event;
}

ProtocolEvent request_event(const Request& request) {
  ProtocolEvent event = event_about(request, "request");
  event.query = request.url.query;
  event.headers = request.headers;
  event.data = request.body;
  return event;
}

std::string describe(const Request& request) {
  return request.method + " " + host_of(request.url.authority) + request.url.target();
}

}  // namespace retake::replay
