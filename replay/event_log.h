#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "replay/http/message.h"
#include "replay/playback.h"
#include "schemas/capture.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

namespace retake::replay {

/// Events that stay together, whatever else went on meanwhile: a request and its response, or the
/// whole dialogue of a WebSocket. Nothing in it is normalized yet.
struct Exchange {
  struct Entry {
    ProtocolEvent event;
    Nanos time = 0;
    size_t data_size = 0;  ///< For a response, counting what was not kept.
  };
  std::vector<Entry> entries;
};

/// All that the servers of one run saw, within the scenario's limits.
class EventLog {
 public:
  EventLog(const Limits& limits, const Holds& holds) : limits_(limits), holds_(holds) {}

  /// Takes the next place in the record.
  std::shared_ptr<Exchange> begin();
  /// False where a limit left the event out.
  bool add(Exchange& exchange, ProtocolEvent event);
  /// Appends to the data of the exchange's last event. Past `protocol_body_bytes` it is only
  /// counted: it comes from a script, so the record loses nothing that the target did.
  void add_response_data(Exchange& exchange, std::string_view data);
  /// An exchange of one event that no script served.
  void add_unscripted(ProtocolEvent event, Problem problem);
  void add_unscripted(Problem problem);
  /// False once it has as many of those problems as anybody would read.
  bool wants_unscripted() const;
  void add_shim_call(ShimCall call);
  void add_lookup(const std::string& name);
  void add_failed_tls(const std::string& host, std::string_view cause);
  /// A client left between the server's hello and the end of the handshake.
  void add_abandoned_handshake(const std::string& host);
  void count_request(const std::string& path);
  void truncate(std::string_view limit, Dimension dimension = Dimension::kProtocol);
  void clear();

  bool has_passed(std::string_view limit) const;
  size_t requests_for(std::string_view path) const;

  std::vector<std::shared_ptr<Exchange>> exchanges;
  std::vector<Problem> unscripted;
  std::vector<ShimCall> shim_calls;
  std::set<std::string> lookups;  ///< The names that the resolver was asked for.
  std::set<std::string> abandoned_handshakes;
  std::vector<Truncation> truncations;
  std::int64_t silent_connections = 0;  ///< Those that were closed with nothing sent on them.

 private:
  bool has_room_for(size_t bytes, Dimension dimension = Dimension::kProtocol);

  const Limits& limits_;
  const Holds& holds_;
  std::map<std::string, size_t, std::less<>> request_counts_;
  std::int64_t events_ = 0;
  size_t bytes_ = 0;
};

/// The event for a request, without its outcome.
ProtocolEvent request_event(const Request& request);
/// An event that belongs to `request` and says no more than where it went.
ProtocolEvent event_about(const Request& request, std::string_view direction);
/// "GET api.test/items?page=2"
std::string describe(const Request& request);

}  // namespace retake::replay
