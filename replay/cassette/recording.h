#pragma once

#include <vector>

#include "replay/cassette/har.h"
#include "replay/cassette/upstream.h"
#include "replay/grpc/schema.h"
#include "replay/scrubber.h"

namespace retake::replay {

/// Less than a cassette may hold, since escapes and the parts of streams take room as well.
inline constexpr size_t kMaxRecordedBytes = kMaxCassetteBytes / 4;
/// A stream may stay open for ever, so its silence ends the wait for more.
inline constexpr Nanos kStreamSilence = 2 * kSecond;

/// What the forwardings of one recording share.
struct Recording {
  ServerContext& context;
  UpstreamSettings& upstream;
  Credentials& credentials;
  const Scrubber& scrubber;
  const ProtoSchema& schema;
  std::vector<Problem> problems;
  size_t bytes = 0;

  /// Fails once the recording has grown too large.
  Result<> count_bytes(size_t count);
  void add_problem(const Request& request, const Error& error);
  /// Shows `credentials` every part of the entry that may hold one.
  void learn_from(const HarEntry& entry);
};

/// Takes one exchange to a real server, and records it with its secrets.
class Forwarder {
 public:
  explicit Forwarder(Request request) : entry_{std::move(request)} {}
  virtual ~Forwarder() = default;

  /// The client waits for something that the real server is likely to send.
  virtual bool in_flight() const { return false; }
  /// Null unless there is something to replay.
  const HarEntry* entry() const { return recorded_ ? &entry_ : nullptr; }
  const Request& request() const { return entry_.request; }
  /// For an exchange that was made elsewhere.
  void complete_with(Reply reply) {
    entry_.reply = std::move(reply);
    recorded_ = true;
  }

 protected:
  HarEntry entry_;
  bool recorded_ = false;
};

}  // namespace retake::replay
