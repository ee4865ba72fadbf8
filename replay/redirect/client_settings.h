#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"

// How unmodified clients are led to the replay server, and made to trust it.

namespace retake::replay {

using Environment = std::map<std::string, std::string>;

/// Path to content, for a run with mounts and a network of its own. These lead look-ups to retake.
std::map<std::string, std::string> resolver_files();
/// These also make every client trust `certificate`. `java_homes` are the JDKs that the run may
/// use.
std::map<std::string, std::string> system_files(std::string_view host_name,
                                                const std::string& certificate,
                                                const std::vector<std::string>& java_homes);

/// The run's root as retake reaches it, and as the run's processes see it.
struct RootFolder {
  std::string host;
  std::string seen;
};

/// These write a file into the run's root, and leave the variables that the scenario sets.
Result<> trust_authority(const RootFolder& root, const std::string& certificate,
                         Environment& environment);
/// Loopback names stay direct, but for those in `scripted_names`.
Result<> use_proxy(const RootFolder& root, int port, const std::set<std::string>& scripted_names,
                   Environment& environment);
/// Java reads none of those variables, nor those of proxies.
Result<> point_java_at_proxy(const RootFolder& root, const std::string& certificate, int port,
                             Environment& environment);
/// Keeps the proxy's own reply out of what `curl -i` prints.
Result<> hide_proxy_from_curl(const RootFolder& root, Environment& environment);

}  // namespace retake::replay
