#include "process/trace/record/socket_accesses.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>

#include "base/text.h"

namespace retake::process::trace {
namespace {

constexpr int kNamePort = 53;

}  // namespace

SocketAccesses::SocketAccesses(Tracer& tracer, FileView& view, FileAccesses& files, AccessLog& log,
                               DescriptorWatch& watch)
    : view_(view), files_(files), log_(log), watch_(watch) {
  tracer.trap("connect",
              [this](Call& call) { on_outgoing(call, "connect", call[1], call[2], {}); });
  tracer.stop_at({"sendto", {argument_is_set(4)}});
  tracer.handle("sendto", [this](Call& call) {
    if (call[4] == 0) return on_send(call, {call[1], call[2]});
    on_outgoing(call, "send", call[4], call[5], {call[1], call[2]});
  });
  tracer.handle("write", [this](Call& call) { on_send(call, {call[1], call[2]}); });
  tracer.handle("writev", [this](Call& call) {
    if (!connected_.empty()) on_send(call, call.thread.read<Payload>(call[1]).value_or(Payload{}));
  });
  tracer.trap("sendmsg", [this](Call& call) { on_messages(call, 1); });
  tracer.trap("sendmmsg", [this](Call& call) {
    on_messages(call, std::min<unsigned>(call.integer(2), UIO_MAXIOV));
  });
  tracer.trap("bind", [this](Call& call) { on_bind(call); });
  tracer.trap("listen", [this](Call& call) { on_listen(call); });
  tracer.trap("getsockname", [this](Call& call) { on_own_address(call); });
}

std::optional<Access> SocketAccesses::attempt_of(const char* kind, const Socket& socket,
                                                 const Endpoint& endpoint,
                                                 std::int64_t result) const {
  const Places& places = files_.places();
  Access access{kind, endpoint.target, "", is_refusal(result) || result == -ENETUNREACH};
  const bool listens = access.kind == "listen";
  if (!endpoint.path.empty()) {
    if (places.is_temporary(endpoint.path) && !files_.is_kept_away(endpoint.path) &&
        !access.refused) {
      return std::nullopt;
    }
    // Whether a server of the run's own is up yet is a matter of timing. Any other is missing on
    // one host, covered in the full sandbox and refused in the fallback.
    const bool is_own = is_within_any(endpoint.path, places.observed) ||
                        is_within_any(endpoint.path, places.writable);
    access.refused = access.refused || (result < 0 && !is_own);
    access.target = "unix " + files_.masked(endpoint.written);
  } else if (listens && socket.protocol == "udp" && endpoint.port == 0) {
    return std::nullopt;  // A client, which waits for its answer there.
  } else if (!listens && endpoint.port >= 0) {
    if (retakes_ports.contains(endpoint.port) && !access.refused &&
        (has_own_network || endpoint.is_loopback())) {
      return std::nullopt;
    }
    // Which of the two `localhost` means, and in which order, is up to the host.
    const std::string host = endpoint.host == "::1" ? "127.0.0.1" : endpoint.host;
    access.target = format("{} {}:{}", socket.protocol,
                           contains(host, ":") ? "[" + host + "]" : host, endpoint.port);
    access.refused = access.refused && !endpoint.is_loopback();
  }
  return access;
}

void SocketAccesses::record(const TracedThread& thread, const Access& access,
                            const Endpoint& endpoint) {
  log_.witness(thread, access);
  if (endpoint.path.empty()) return log_.list(access);
  log_.list({access.kind, "unix " + files_.masked(endpoint.path), "", access.refused});
}

void SocketAccesses::on_messages(Call& call, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto message = call.thread.read<msghdr>(call[1] + i * sizeof(mmsghdr));
    if (!message || (message->msg_name == nullptr && connected_.empty())) return;
    const auto parts = reinterpret_cast<Address>(message->msg_iov);
    const Payload payload = call.thread.read<Payload>(parts).value_or(Payload{});
    const auto name = reinterpret_cast<Address>(message->msg_name);
    name == 0 ? on_send(call, payload)
              : on_outgoing(call, "send", name, message->msg_namelen, payload);
  }
}

void SocketAccesses::on_outgoing(Call& call, const char* kind, Address address, size_t size,
                                 Payload payload) {
  std::string raw(std::min<size_t>(static_cast<socklen_t>(size), sizeof(sockaddr_storage)), '\0');
  const bool is_read = call.thread.read_bytes(address, raw.data(), raw.size());
  if (!is_read && errno == EPERM) return;  // Its memory is closed to retake.
  if (const int error = is_read ? judge(call.thread.id, raw) : EFAULT) call.answer = -error;

  const int fd = call.integer(0);
  const Socket socket = Socket::of(call.thread, fd);
  const bool connects = std::string_view(kind) == "connect";
  if (connects) connected_.erase(socket.inode);
  auto endpoint = Endpoint::at(call.thread, view_, socket, address, size);
  if (!endpoint) return;
  for (const Socket& other : std::exchange(ports_to_learn_, {})) learn_port(call.thread, other);
  if (endpoint->port == kNamePort && is_name_server && is_name_server(endpoint->host)) {
    if (socket.protocol != "udp") return;
    if (!connects) return read_query(call.thread, payload);
    return call.then(
        [this, fd, socket](CallReturn& outcome) { await_datagram(outcome, fd, socket, {}); });
  }
  if (endpoint->port > 0 && !files_.places().attempts_only) learn_replay_ports(call.thread);
  if (left_out_.contains(endpoint->target)) return;
  // Freezing the record must not lose a connect that is still waiting.
  const bool recorded = log_.records(call.thread);
  call.then([this, fd, kind, socket, recorded, to = std::move(*endpoint)](CallReturn& outcome) {
    // Only a server in the run can answer to the port that the kernel has picked.
    const bool may_be_answered = !files_.places().attempts_only || !bound_.empty();
    if (socket.protocol == "udp" && may_be_answered && !bound_.contains(socket.inode)) {
      outcome.unseen ? ports_to_learn_.push_back(socket) : learn_port(outcome.thread, socket);
    }
    if (recorded) on_outcome(outcome, fd, kind, socket, to);
  });
}

void SocketAccesses::on_outcome(CallReturn& outcome, int fd, const char* kind, const Socket& socket,
                                const Endpoint& to) {
  const bool aims = socket.protocol == "udp" && std::string_view(kind) == "connect";
  if (files_.places().attempts_only) {
    std::int64_t result = outcome.result;
    if (outcome.unseen && has_own_network && to.port >= 0 && !to.is_loopback() &&
        !retakes_ports.contains(to.port)) {
      result = -ENETUNREACH;
    }
    if (outcome.unseen && !to.path.empty() &&
        !S_ISSOCK(view_.status(to.path).value_or((struct stat){}).st_mode)) {
      result = -ENOENT;
    }
    auto attempt = attempt_of(kind, socket, to, result);
    if (!attempt) return;
    // To sort a name's addresses, a C library connects to each and sends nothing.
    if (aims && (result == 0 || to.is_loopback()))
      return await_datagram(outcome, fd, socket, attempt);
    if (aims && !has_own_network && !outcome.answered) return;
    return log_.list(std::move(*attempt));
  }
  const bool kept_away = !to.path.empty() && outcome.result < 0 && files_.is_kept_away(to.path);
  const bool refused = is_refusal(outcome.result) || outcome.result == -ENETUNREACH || kept_away;
  const Access access{kind, to.target, "", refused};
  if (!aims || outcome.result != 0) return record(outcome.thread, access, to);
  log_.witness(outcome.thread, access);
  if (const auto earlier = aimed_.extract(outcome.thread.id)) log_.list(earlier.mapped().access);
  aimed_[outcome.thread.id] = {fd, access};
}

/// Where the sandbox refuses the connect, it is the datagram that fails, so that it can be seen.
void SocketAccesses::await_datagram(CallReturn& outcome, int fd, const Socket& socket,
                                    std::optional<Access> access) {
  if (connected_.size() >= AccessLog::kCeiling || (outcome.result != 0 && !outcome.answered))
    return;
  connected_[socket.inode] = {std::move(access), std::exchange(outcome.result, 0)};
  watch_.watch(outcome.thread, fd, [this](const TracedThread& thread, int watched) {
    return connected_.contains(Socket::of(thread, watched).inode);
  });
}

void SocketAccesses::on_send(Call& call, Payload payload) {
  if (connected_.empty()) return;
  const auto found = connected_.find(Socket::of(call.thread, call.integer(0)).inode);
  if (found == connected_.end()) return;
  const auto [access, error] = found->second;
  if (!access) read_query(call.thread, payload);
  if (access && log_.records(call.thread)) log_.list(*access);
  if (access && error == 0) connected_.erase(found);
  // The socket is not connected, so the call fails by itself where it cannot be skipped.
  if (error != 0 && !call.thread.process->has_own_filter) call.answer = error;
}

void SocketAccesses::read_query(const TracedThread& thread, Payload payload) const {
  constexpr size_t kLongestQuery = 512;
  std::string query(std::min(payload.size, kLongestQuery), '\0');
  if (thread.read_bytes(payload.address, query.data(), query.size())) on_query(thread, query);
}

void SocketAccesses::on_own_address(Call& call) {
  // To sort a name's addresses, getaddrinfo connects a datagram socket to each, asks for its own
  // address with room for just a sockaddr_in6, and sends nothing.
  const auto found = aimed_.find(call.thread.id);
  if (found != aimed_.end() && found->second.fd == call.integer(0) &&
      call.thread.read<socklen_t>(call[2]) == sizeof(sockaddr_in6)) {
    aimed_.erase(found);
  }
  // A program finds a free port by binding to port 0, and may then listen on it with another
  // socket.
  if (bound_.empty()) return;
  const auto own = bound_.find(Socket::of(call.thread, call.integer(0)).inode);
  if (own == bound_.end() || own->second.port != 0) return;
  call.then([this, address = call[1]](CallReturn& outcome) {
    const auto name = outcome.thread.read<sockaddr_in>(address);
    if (name && outcome.result == 0 && !outcome.unseen) picked_ports_.insert(ntohs(name->sin_port));
  });
}

void SocketAccesses::record_listening(const CallReturn& outcome, const Socket& socket,
                                      const Endpoint& own) {
  if (own.port == 0 && outcome.result == 0) {
    outcome.unseen ? ports_to_learn_.push_back(socket) : learn_port(outcome.thread, socket);
  }
  if (!log_.records(outcome.thread)) return;
  if (!files_.places().attempts_only) {
    return record(outcome.thread, {"listen", own.target, "", outcome.result != 0}, own);
  }
  if (auto attempt = attempt_of("listen", socket, own, outcome.result))
    log_.list(std::move(*attempt));
}

void SocketAccesses::on_bind(Call& call) {
  const Socket socket = Socket::of(call.thread, call.integer(0));
  auto endpoint = Endpoint::at(call.thread, view_, socket, call[1], call[2]);
  if (!endpoint) return;
  call.then([this, socket, own = std::move(*endpoint)](CallReturn& outcome) mutable {
    const bool refused = is_refusal(outcome.result);
    if (outcome.result != 0 && !refused) return;
    if (own.port == 0) own.target.replace(own.target.size() - 1, 1, "<port>");
    if (!refused) bound_[socket.inode] = own;
    if (!refused && !own.path.empty()) files_.note_socket_file(own.path);
    if (socket.protocol == "udp" || refused) record_listening(outcome, socket, own);
  });
}

void SocketAccesses::on_listen(Call& call) {
  const Socket socket = Socket::of(call.thread, call.integer(0));
  if (socket.protocol.empty()) return;
  call.then([this, socket](CallReturn& outcome) {
    if (outcome.result != 0 && !is_refusal(outcome.result)) return;
    const auto found = bound_.find(socket.inode);
    const Endpoint unbound{
        format("{} {}:<port>", socket.protocol, socket.is_v6 ? "[::]" : "0.0.0.0"), "", 0};
    record_listening(outcome, socket, found != bound_.end() ? found->second : unbound);
  });
}

void SocketAccesses::learn_port(const TracedThread& thread, const Socket& socket) {
  if (bound_.size() < AccessLog::kCeiling) bound_.try_emplace(socket.inode);
  for (const SocketRow& row :
       read_socket_table(thread, socket.protocol + (socket.is_v6 ? "6" : ""))) {
    if (row.inode == socket.inode) picked_ports_.insert(row.port);
  }
}

/// In a network of the run's own, a server that no traced process has bound is retake's. Without
/// one, a host's name leads to retake's proxy and takes no query, and the record must be the same.
void SocketAccesses::learn_replay_ports(const TracedThread& thread) {
  if (!has_own_network || std::exchange(knows_replay_ports_, true)) return;
  const auto is_retakes = [&](const SocketRow& row) {
    return !row.has_peer && !bound_.contains(row.inode);
  };
  for (const SocketRow& row : read_socket_table(thread, "tcp")) {
    if (is_retakes(row)) picked_ports_.insert(row.port);
  }
  for (const SocketRow& row : read_socket_table(thread, "udp")) {
    if (is_retakes(row) && row.port == kNamePort) leave_out("udp 127.0.0.1:53");
  }
}

std::string SocketAccesses::without_picked_port(const std::string& target) const {
  const auto host_is = [&](std::string_view start) { return target.find(start) == 3; };
  if (!host_is(" 127.") && !host_is(" [::1]") && !host_is(" [::ffff:127.") && !host_is(" [::]") &&
      !host_is(" 0.0.0.0")) {
    return target;
  }
  const size_t colon = target.rfind(':');
  const auto port = parse_integer(std::string_view(target).substr(colon + 1));
  const bool is_picked = port && picked_ports_.contains(static_cast<int>(*port));
  return is_picked ? target.substr(0, colon + 1) + "<port>" : target;
}

void SocketAccesses::finish() {
  for (const auto& entry : aimed_) log_.list(entry.second.access);
  aimed_.clear();
}

}  // namespace retake::process::trace
