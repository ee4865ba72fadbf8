#include "replay/websocket/codec.h"

#include <openssl/sha.h>
#include <wslay/wslay.h>

#include <algorithm>
#include <cstring>

#include "base/encoding.h"
#include "base/os/shared_library.h"

namespace retake::replay {

namespace {

struct Wslay : SharedLibrary {
  Wslay() : SharedLibrary("libwslay.so.1") {}
  RETAKE_LIBRARY_FUNCTION(wslay_, event_context_server_init);
  RETAKE_LIBRARY_FUNCTION(wslay_, event_context_client_init);
  RETAKE_LIBRARY_FUNCTION(wslay_, event_context_free);
  RETAKE_LIBRARY_FUNCTION(wslay_, event_config_set_max_recv_msg_length);
  RETAKE_LIBRARY_FUNCTION(wslay_, event_recv);
  RETAKE_LIBRARY_FUNCTION(wslay_, event_send);
  RETAKE_LIBRARY_FUNCTION(wslay_, event_set_error);
  RETAKE_LIBRARY_FUNCTION(wslay_, event_get_read_enabled);
  RETAKE_LIBRARY_FUNCTION(wslay_, event_get_status_code_sent);
  RETAKE_LIBRARY_FUNCTION(wslay_, frame_context_init);
  RETAKE_LIBRARY_FUNCTION(wslay_, frame_context_free);
  RETAKE_LIBRARY_FUNCTION(wslay_, frame_send);
};

const Wslay& wslay() {
  static const Wslay loaded;
  return loaded;
}

int make_mask(uint8_t* mask, size_t size, void*) {
  std::memcpy(mask, random_bytes(size).data(), size);
  return 0;
}

}  // namespace

// wslay's event layer only reads here. What it would send by itself is thrown away, because it
// answers a close at once and drops the messages that were to go first.
struct FrameCodec::State {
  Side side = Side::kServer;
  wslay_event_context_ptr reader = nullptr;
  wslay_frame_context_ptr writer = nullptr;
  std::string_view input;
  std::vector<WebSocketFrame> frames;
  std::string output;
  bool closed = false;
  int fault = 0;

  static ssize_t give_input(wslay_event_context_ptr context, uint8_t* buffer, size_t size, int,
                            void* self) noexcept {
    std::string_view& input = static_cast<State*>(self)->input;
    if (input.empty()) {
      wslay().event_set_error(context, WSLAY_ERR_WOULDBLOCK);
      return -1;
    }
    size = input.copy(reinterpret_cast<char*>(buffer), size);
    input.remove_prefix(size);
    return static_cast<ssize_t>(size);
  }

  static void take_frame(wslay_event_context_ptr, const wslay_event_on_msg_recv_arg* message,
                         void* self) noexcept {
    auto& state = *static_cast<State*>(self);
    WebSocketFrame frame{static_cast<WebSocketFrame::Kind>(message->opcode)};
    if (message->msg_length > 0) {
      frame.data.assign(reinterpret_cast<const char*>(message->msg), message->msg_length);
    }
    if (frame.kind == WebSocketFrame::Kind::kClose) {
      state.closed = true;
      frame.code = message->status_code;
      frame.data.erase(0, 2);
    }
    state.frames.push_back(std::move(frame));
  }

  static ssize_t take_output(const uint8_t* bytes, size_t size, int, void* self) noexcept {
    static_cast<State*>(self)->output.append(reinterpret_cast<const char*>(bytes), size);
    return static_cast<ssize_t>(size);
  }
};

FrameCodec::FrameCodec() : state_(std::make_unique<State>()) {}

FrameCodec::~FrameCodec() {
  if (state_->reader != nullptr) wslay().event_context_free(state_->reader);
  if (state_->writer != nullptr) wslay().frame_context_free(state_->writer);
}

Result<std::unique_ptr<FrameCodec>> FrameCodec::create(Side side, size_t max_message_bytes) {
  if (!wslay().complete()) {
    return fail(
        Status::kInconclusive,
        "cannot serve a WebSocket: libwslay.so.1 is missing; install the package libwslay1");
  }
  std::unique_ptr<FrameCodec> codec(new FrameCodec);
  State& state = *codec->state_;
  state.side = side;
  wslay_event_callbacks reading{};
  reading.recv_callback = State::give_input;
  reading.on_msg_recv_callback = State::take_frame;
  reading.send_callback = [](wslay_event_context_ptr, const uint8_t*, size_t size, int, void*) {
    return static_cast<ssize_t>(size);
  };
  reading.genmask_callback = [](wslay_event_context_ptr, uint8_t* mask, size_t size, void*) {
    return make_mask(mask, size, nullptr);
  };
  const wslay_frame_callbacks writing{State::take_output, nullptr, make_mask};
  const auto start =
      side == Side::kServer ? wslay().event_context_server_init : wslay().event_context_client_init;
  if (start(&state.reader, &reading, &state) != 0 ||
      wslay().frame_context_init(&state.writer, &writing, &state) != 0) {
    return fail_errno("start", "a WebSocket", ENOMEM);
  }
  constexpr size_t kMaxControlFrameBytes = 125;
  wslay().event_config_set_max_recv_msg_length(state.reader,
                                               std::max(max_message_bytes, kMaxControlFrameBytes));
  return codec;
}

std::vector<WebSocketFrame> FrameCodec::decode(std::string_view bytes) {
  State& state = *state_;
  if (state.closed || state.fault != 0) return {};
  state.input = bytes;
  int code = 0;
  // It returns at the end of each piece that it asked for, unless a frame ends there too.
  do {
    code = wslay().event_recv(state.reader);
  } while (code == 0 && !state.input.empty() && wslay().event_get_read_enabled(state.reader) != 0);
  wslay().event_send(state.reader);
  if (!state.closed && (code != 0 || wslay().event_get_read_enabled(state.reader) == 0)) {
    const int sent = wslay().event_get_status_code_sent(state.reader);
    const bool specific = sent == kCloseTooLarge || sent == WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA;
    state.fault = specific ? sent : WSLAY_CODE_PROTOCOL_ERROR;
  }
  return std::exchange(state.frames, {});
}

int FrameCodec::fault() const { return state_->fault; }

std::string FrameCodec::encode(const WebSocketFrame& frame) {
  std::string payload;
  if (frame.kind == WebSocketFrame::Kind::kClose && frame.code != 0) {
    payload = {static_cast<char>(frame.code >> 8), static_cast<char>(frame.code & 0xFF)};
  }
  if (frame.kind != WebSocketFrame::Kind::kClose || frame.code != 0) payload += frame.data;
  if (!frame.is_message()) payload.resize(std::min<size_t>(payload.size(), 125));
  wslay_frame_iocb block{};
  block.fin = 1;
  block.opcode = static_cast<uint8_t>(frame.kind);
  block.mask = state_->side == Side::kClient ? 1 : 0;
  block.payload_length = block.data_length = payload.size();
  block.data = reinterpret_cast<const uint8_t*>(payload.data());
  wslay().frame_send(state_->writer, &block);
  return std::exchange(state_->output, {});
}

std::string websocket_accept(std::string_view key) {
  const std::string text = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  unsigned char digest[SHA_DIGEST_LENGTH];
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest);
  return to_base64({reinterpret_cast<const char*>(digest), sizeof digest});
}

}  // namespace retake::replay
