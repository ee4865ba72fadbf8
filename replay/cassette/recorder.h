#pragma once

#include <list>
#include <string>
#include <vector>

#include "replay/cassette/forwarding.h"

namespace retake::replay {

/// Forwards requests to their real servers, and makes a cassette of the exchanges.
class Recorder {
 public:
  Recorder(ServerContext& context, UpstreamSettings& upstream, Credentials& credentials,
           const Scrubber& scrubber);

  void forward(const Request& request, HttpConnection& client);
  bool in_flight() const;

  /// The exchanges, with their secrets removed.
  std::vector<HarEntry> entries();
  const std::vector<Problem>& problems() const { return recording_.problems; }
  std::vector<std::string> notes() const;

 private:
  HarEntry scrubbed(const HarEntry& raw) const;

  Recording recording_;
  Credentials& credentials_;
  std::list<Forwarding> forwardings_;
};

/// The cassette as a file. That is `old_text` where it differs only in the order of unlike
/// requests, which concurrent clients send in any order.
Result<std::string> cassette_text(const std::vector<HarEntry>& entries, std::string old_text);

}  // namespace retake::replay
