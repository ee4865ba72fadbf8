#pragma once

#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "replay/tcp_stream.h"

namespace retake::replay {

/// One accepted connection, and whatever speaks on it.
class Connection {
 public:
  virtual ~Connection() = default;
  virtual TcpStream& channel() = 0;
};

/// Binds to a port of 127.0.0.1, or with `any_address` of every address. Port 0 takes a free one
/// of five digits, so that URLs have the same length in every run. It returns the port.
Result<int> bind_loopback(const Fd& socket, int port, bool any_address = false);

/// A blocking connection, for the commands that stand in for others in a run.
Result<Fd> connect_to_loopback(int port);

/// The listening sockets of a run, and the connections that came to them.
class Listeners {
 public:
  using Greeter = std::function<std::unique_ptr<Connection>(Fd socket)>;

  explicit Listeners(ServerContext& context) : context_(context) {}

  /// Takes a bound socket.
  Result<> add(Fd socket, Greeter greet);
  /// More bytes will reach a client without its doing anything.
  bool in_flight() const;
  size_t open_connections() const { return connections_.size(); }
  /// Serves what has been sent so far, also by processes that have ended since.
  void read_pending();
  /// The same, and then ends every connection.
  void drain();

 private:
  struct Listener {
    Fd socket;
    Greeter greet;
    FdWatch watch;
  };
  bool accept_one(Listener& listener);
  bool has_room() const;
  void admit(Listener& listener, Fd socket);
  void forget_closed();
  void check_limit();
  bool pump_all();

  ServerContext& context_;
  std::list<Listener> listeners_;
  std::vector<std::unique_ptr<Connection>> connections_;
  Fd spare_;
};

}  // namespace retake::replay
