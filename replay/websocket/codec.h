#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace retake::replay {

inline constexpr int kCloseNormal = 1000;
inline constexpr int kClosePolicyViolation = 1008;
inline constexpr int kCloseTooLarge = 1009;

/// A whole WebSocket message, or a control frame.
struct WebSocketFrame {
  enum class Kind { kText = 1, kBinary = 2, kClose = 8, kPing = 9, kPong = 10 };
  Kind kind = Kind::kText;
  std::string data;  ///< For kClose, the reason.
  int code = 0;      ///< For kClose; 0 where it has none.

  bool is_message() const { return kind == Kind::kText || kind == Kind::kBinary; }
};

/// Turns bytes into frames and back, for one end of a connection.
class FrameCodec {
 public:
  enum class Side { kServer, kClient };

  /// The first call loads libwslay, which no distribution offers for static linking.
  static Result<std::unique_ptr<FrameCodec>> create(Side side, size_t max_message_bytes);
  ~FrameCodec();

  /// The frames that these bytes complete. None comes after a close or a fault.
  std::vector<WebSocketFrame> decode(std::string_view bytes);
  /// The close code for what was wrong with the bytes, or 0.
  int fault() const;
  std::string encode(const WebSocketFrame& frame);

 private:
  struct State;
  FrameCodec();
  std::unique_ptr<State> state_;
};

/// The Sec-WebSocket-Accept for a Sec-WebSocket-Key.
std::string websocket_accept(std::string_view key);

}  // namespace retake::replay
