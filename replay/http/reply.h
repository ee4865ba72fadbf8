#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schemas/replay_script.h"

namespace retake::replay {

/// A response as it is to be played, from a route or a cassette.
struct Reply {
  enum class Fault { kNone, kDisconnect, kReset, kCloseMidBody, kStall };
  struct Part {
    std::string data;
    std::int64_t delay_ms = 0;
    std::string hold;
  };

  int status = 200;
  std::string reason;  ///< Empty for the usual one.
  NameValues headers;
  std::string body;
  std::optional<std::vector<Part>> stream;  ///< In place of `body`; each part is one chunk.
  std::int64_t delay_ms = 0;
  std::string hold;
  Fault fault = Fault::kNone;
  NameValues trailers;
};

}  // namespace retake::replay
