#include "sandbox/kept_network.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/text.h"

namespace retake::sandbox {
namespace {

Fd open_proc_file(pid_t pid, std::string_view name) {
  return Fd(::open(format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
}

std::optional<std::string> read_from_start(const Fd& file) {
  if (::lseek(file.get(), 0, SEEK_SET) != 0) return std::nullopt;
  auto text = read_all(file.get(), "the network's counters");
  return text ? std::optional(std::move(*text)) : std::nullopt;
}

}  // namespace

std::optional<KeptNetwork> KeptNetwork::of_reaper(pid_t reaper, std::optional<uid_t> user_id) {
  KeptNetwork kept;
  kept.user_id_ = user_id;
  kept.user_ = open_proc_file(reaper, "ns/user");
  kept.network_ = open_proc_file(reaper, "ns/net");
  kept.sockets_ = open_proc_file(reaper, "net/sockstat");
  if (!kept.user_ || !kept.network_ || !kept.sockets_) return std::nullopt;
  // They count each packet, and each that had no route. A flow label outlives its socket.
  for (const char* name : {"net/snmp", "net/snmp6", "net/ip6_flowlabel"}) {
    Fd file = open_proc_file(reaper, name);
    if (!file && errno != ENOENT) return std::nullopt;
    if (file) kept.counters_.push_back(std::move(file));
  }
  const auto counters = kept.read_counters();
  if (!counters || counters->empty()) return std::nullopt;
  kept.counters_when_new_ = *counters;
  return kept;
}

std::optional<std::string> KeptNetwork::read_counters() const {
  std::string all;
  for (const Fd& file : counters_) {
    const auto text = read_from_start(file);
    if (!text) return std::nullopt;
    all += *text;
  }
  return all;
}

bool KeptNetwork::is_as_new_for(std::optional<uid_t> user_id) const {
  // A Unix socket that was sent through itself outlives every process, and keeps its name.
  return user_id == user_id_ &&
         read_from_start(sockets_).value_or("").starts_with("sockets: used 0\n") &&
         read_counters() == counters_when_new_;
}

}  // namespace retake::sandbox
