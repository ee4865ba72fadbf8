#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "process/trace/record/endpoint.h"
#include "process/trace/record/file_accesses.h"
#include "process/trace/remote/descriptor_watch.h"

namespace retake::process::trace {

/// Turns calls on sockets into accesses.
class SocketAccesses {
 public:
  SocketAccesses(Tracer& tracer, FileView& view, FileAccesses& files, AccessLog& log,
                 DescriptorWatch& watch);
  /// What goes to this target is retake's own doing.
  void leave_out(std::string target) { left_out_.insert(std::move(target)); }
  /// Lists what was held back.
  void finish();
  /// An access's target, with "<port>" for a local port that the kernel or retake picked.
  std::string without_picked_port(const std::string& target) const;

  /// The errno with which the sandbox fails a call to this `sockaddr`, or 0.
  std::function<int(pid_t thread, std::string_view address)> judge;
  bool has_own_network = false;
  std::set<int> retakes_ports;
  /// Where set, what goes to port 53 of such a host is no access, and `on_query` gets it.
  std::function<bool(const std::string& host)> is_name_server;
  std::function<void(const TracedThread&, std::string_view)> on_query;

 private:
  struct Payload {
    Address address = 0;
    size_t size = 0;
  };
  struct Aimed {
    int fd = 0;
    Access access;
  };
  /// A connected datagram socket. Connecting sends nothing, so what counts is the first datagram.
  struct Connected {
    std::optional<Access> access;  ///< Nothing for a name server.
    std::int64_t error = 0;        ///< What the connect would have returned.
  };

  void on_outgoing(Call& call, const char* kind, Address address, size_t size, Payload payload);
  void on_outcome(CallReturn& outcome, int fd, const char* kind, const Socket& socket,
                  const Endpoint& to);
  void on_messages(Call& call, size_t count);
  void on_send(Call& call, Payload payload);
  void await_datagram(CallReturn& outcome, int fd, const Socket& socket,
                      std::optional<Access> access);
  void read_query(const TracedThread& thread, Payload payload) const;
  void on_bind(Call& call);
  void on_listen(Call& call);
  void on_own_address(Call& call);
  void learn_port(const TracedThread& thread, const Socket& socket);
  void learn_replay_ports(const TracedThread& thread);
  /// In the form that is the same on every host. Nothing for what no user would notice.
  std::optional<Access> attempt_of(const char* kind, const Socket& socket, const Endpoint& endpoint,
                                   std::int64_t result) const;
  void record(const TracedThread& thread, const Access& access, const Endpoint& endpoint);
  void record_listening(const CallReturn& outcome, const Socket& socket, const Endpoint& own);

  FileView& view_;
  FileAccesses& files_;
  AccessLog& log_;
  DescriptorWatch& watch_;
  std::unordered_map<ino_t, Endpoint> bound_;
  std::set<int> picked_ports_;
  std::vector<Socket> ports_to_learn_;  ///< Their calls had yet to run when they were seen.
  bool knows_replay_ports_ = false;
  std::set<std::string> left_out_;
  /// Each thread's last connect of a datagram socket, which may yet prove to be a mere probe.
  std::unordered_map<pid_t, Aimed> aimed_;
  std::unordered_map<ino_t, Connected> connected_;
};

}  // namespace retake::process::trace
