// The first byte chooses the side, and the size of the pieces that the frames come in.
#include "replay/websocket/codec.h"
#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {

void try_input(std::string_view input) {
  constexpr size_t kLongestMessage = 300;
  const unsigned choice = take_byte(input);
  const auto codec = replay::FrameCodec::create(static_cast<replay::FrameCodec::Side>(choice % 2),
                                                kLongestMessage);
  require(codec.has_value(), "libwslay is installed");
  for (size_t at = 0, piece = choice / 2 + 1; at < input.size(); at += piece) {
    for (const replay::WebSocketFrame& frame : (*codec)->decode(input.substr(at, piece))) {
      require(frame.data.size() <= kLongestMessage, "no message passes the limit");
      (void)(*codec)->encode(frame);
    }
  }
}

}  // namespace retake::fuzz
