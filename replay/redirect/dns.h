#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/os/fd.h"
#include "replay/server_context.h"

namespace retake::replay {

struct DnsAnswer {
  std::string name;  ///< In lower case; empty where the query could not be read.
  std::string packet;
  bool is_for_address = false;
};

/// Answers a DNS query: every name has the address 127.0.0.1, and no other record. Bytes that are
/// too short to be a query, or that are themselves an answer, get nothing.
/// Without `resolves`, every answer is a failure of the server.
std::optional<DnsAnswer> answer_query(std::string_view query, bool resolves = true);

/// Gives the loopback of the socket's network those of `names` that are IPv4 addresses. It also
/// gets 127.0.0.2, since with 127.0.0.1 alone glibc's AI_ADDRCONFIG looks up no IPv4 address.
Result<> add_loopback_addresses(const Fd& socket, std::set<std::string> names);

/// The resolver of a run with a network of its own.
class NameServer {
 public:
  /// Takes a bound UDP socket. With `own_name`, the run's host name, no name resolves: the server
  /// only notes which others were asked for.
  NameServer(ServerContext& context, Fd socket, std::optional<std::string> own_name = {});
  void drain();

 private:
  ServerContext& context_;
  std::optional<std::string> own_name_;
  Fd socket_;
  FdWatch watch_;
};

}  // namespace retake::replay
