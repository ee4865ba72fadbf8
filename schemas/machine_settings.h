#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace retake {

/// `machine`: what a run sees of its host. An absent value is the host's own.
struct MachineSettings {
  std::optional<std::string> user = "user";
  std::optional<std::int64_t> cpus = 2;
  std::optional<std::int64_t> memory_mb = 4096;
  /// The default resolves everywhere without a change to /etc/hosts.
  std::optional<std::string> hostname = "localhost";
  /// `machine: host`, which also shows all that has no key: the kernel, /run, listings and limits.
  bool is_host = false;
};

}  // namespace retake
