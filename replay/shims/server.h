#pragma once

#include <memory>
#include <string>
#include <vector>

#include "replay/listener.h"

namespace retake::replay {

/// Answers the calls of `command_shims`. The routes and the record stay in retake's own process,
/// out of the target's reach.
class ShimServer {
 public:
  ShimServer(ServerContext& context, const std::vector<CommandShim>& shims, TextMap fill);

  /// Makes `folder`, with a link to `executable` for each shim.
  Result<> install(const std::string& folder, const std::string& executable, int port) const;
  std::unique_ptr<Connection> greet(Fd socket);
  std::vector<std::string> notes() const;

 private:
  class Caller;
  /// Records the call, and gives the route that serves it, if any.
  const CommandShim::Route* take(ShimCall call);
  std::vector<std::string> filled(const std::vector<std::string>& words) const;

  ServerContext& context_;
  const std::vector<CommandShim>& shims_;
  TextMap fill_;
  std::map<const CommandShim::Route*, std::int64_t> calls_;
};

}  // namespace retake::replay
