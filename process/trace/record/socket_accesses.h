#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "process/trace/record/file_accesses.h"

namespace retake::process::trace {

/// Turns calls on sockets into accesses.
class SocketAccesses {
 public:
  SocketAccesses(Tracer& tracer, FileView& view, FileAccesses& files, AccessLog& log);
  /// What goes to this target is retake's own doing.
  void leave_out(std::string target) { left_out_.insert(std::move(target)); }
  /// Lists what was held back.
  void finish();
  /// An access's target, with "<port>" for a local port that the kernel or retake picked.
  std::string without_picked_port(const std::string& target) const;

  /// The errno with which the sandbox fails a call to this `sockaddr`, or 0.
  std::function<int(pid_t thread, std::string_view address)> judge;
  bool has_own_network = false;

 private:
  struct Socket {
    std::string protocol;  ///< tcp, udp, unix, ...; empty for netlink and for what is no socket.
    ino_t inode = 0;
    bool is_v6 = false;
  };
  struct Endpoint {
    std::string target;
    std::string path;  ///< Of a Unix socket that has one.
    int port = -1;
  };
  struct Aimed {
    int fd = 0;
    Access access;
  };

  static Socket socket_of(const TracedThread& thread, int fd);
  std::optional<Endpoint> endpoint_at(const TracedThread& thread, const Socket& socket,
                                      Address address, size_t size);
  void on_outgoing(Call& call, const char* kind, Address address, size_t size);
  void on_messages(Call& call, size_t count);
  void on_bind(Call& call);
  void on_listen(Call& call);
  void on_own_address(Call& call);
  void learn_port(const TracedThread& thread, const Socket& socket);
  void learn_replay_ports(const TracedThread& thread);
  void record(const TracedThread& thread, const Access& access, const Endpoint& endpoint);

  FileView& view_;
  FileAccesses& files_;
  AccessLog& log_;
  std::unordered_map<ino_t, Endpoint> bound_;
  std::set<int> picked_ports_;
  bool knows_replay_ports_ = false;
  std::set<std::string> left_out_;
  /// Each thread's last connect of a datagram socket, which may yet prove to be a mere probe.
  std::unordered_map<pid_t, Aimed> aimed_;
};

}  // namespace retake::process::trace
