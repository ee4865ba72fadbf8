#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "schemas/replay_script.h"

namespace retake::replay {

/// Turns the bytes of HTTP/2 into events and back, for one end of a connection. It does no I/O, and
/// calls nobody back.
class Http2Session {
 public:
  enum class Side { kServer, kClient };
  using StreamId = std::int32_t;
  struct Event {
    enum class Kind {
      kHeaders,  ///< With the pseudo-headers. A later block holds trailers.
      kData,
      kEnd,      ///< The peer has sent all of the stream.
      kInvalid,  ///< The stream broke a rule, which `data` names, and is being reset.
      kClosed
    };
    Kind kind = Kind::kData;
    StreamId stream = 0;
    NameValues headers;
    std::string data;
  };

  /// The first call of either loads libnghttp2.
  static bool is_available();
  static Result<std::unique_ptr<Http2Session>> create(Side side);
  ~Http2Session();

  std::vector<Event> receive(std::string_view bytes);
  /// The bytes that are to go to the peer.
  std::string take_output();
  /// Why the connection cannot go on, or "". The output then ends with a GOAWAY where it can.
  const std::string& fault() const;
  /// The peer has shown that it speaks HTTP/2.
  bool peer_has_greeted() const;

  /// These take the pseudo-headers too, and put names in lower case.
  StreamId send_request(const NameValues& headers, bool has_body);
  void send_response(StreamId stream, const NameValues& headers, bool has_body);
  void send_data(StreamId stream, std::string_view bytes);
  void send_end(StreamId stream, const NameValues& trailers);
  /// It follows whatever was sent before.
  void send_reset(StreamId stream);

 private:
  struct State;
  Http2Session();
  std::unique_ptr<State> state_;
};

}  // namespace retake::replay
