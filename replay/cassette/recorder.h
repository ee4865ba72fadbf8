#pragma once

#include <memory>
#include <string>
#include <vector>

#include "replay/cassette/recording.h"
#include "replay/grpc/call.h"

namespace retake::replay {

/// Forwards requests to their real servers, and makes a cassette of the exchanges.
class Recorder {
 public:
  explicit Recorder(Recording recording) : recording_(std::move(recording)) {}

  void forward(Responder& client);
  void forward(GrpcCall& call);
  /// Takes the next place in the cassette, for an exchange that the caller makes.
  Forwarder& reserve(Request request);
  bool in_flight() const;

  /// The exchanges, with stand-ins for their secrets. `stand_ins_taken` are in the file already.
  Har har(size_t stand_ins_taken);
  Recording& recording() { return recording_; }

 private:
  bool has_room();

  Recording recording_;
  std::vector<std::unique_ptr<Forwarder>> forwarders_;
};

/// The cassette as a file. That is `old_text` where it differs only in the values of headers that
/// vary, and in the order of unlike requests.
std::string cassette_text(const Har& har, std::string old_text);

}  // namespace retake::replay
