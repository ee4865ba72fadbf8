#include "replay/http2/session.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <map>

#include "base/os/shared_library.h"
#include "base/text.h"
#include "replay/http/parser.h"

namespace retake::replay {

namespace {

constexpr std::uint32_t kMostOpenStreams = 256;
constexpr std::int32_t kFlowWindowBytes = 16 << 20;
/// What RFC 9113 counts for each field, beside its name and value.
constexpr size_t kFieldOverheadBytes = 32;
/// Frames that carry nothing of a message cost a client less than they cost the server.
constexpr size_t kMostIdleFramesInARow = 10'000;

struct Nghttp2 : SharedLibrary {
  Nghttp2() : SharedLibrary("libnghttp2.so.14") {}
  RETAKE_LIBRARY_FUNCTION(nghttp2_, http2_strerror);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_callbacks_del);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_callbacks_new);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_callbacks_set_on_begin_frame_callback);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_callbacks_set_on_data_chunk_recv_callback);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_callbacks_set_on_frame_recv_callback);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_callbacks_set_on_frame_send_callback);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_callbacks_set_on_header_callback);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_callbacks_set_on_invalid_frame_recv_callback);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_callbacks_set_on_stream_close_callback);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_client_new);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_del);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_mem_recv);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_mem_send);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_resume_data);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_server_new);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_set_local_window_size);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, session_terminate_session);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, strerror);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, submit_request);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, submit_response);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, submit_rst_stream);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, submit_settings);
  RETAKE_LIBRARY_FUNCTION(nghttp2_, submit_trailer);
};

const Nghttp2& nghttp2() {
  static const Nghttp2 loaded;
  return loaded;
}

/// Headers in the form that nghttp2 takes, and copies.
class FieldList {
 public:
  explicit FieldList(NameValues headers) : headers_(std::move(headers)) {
    const auto bytes = [](std::string& text) { return reinterpret_cast<uint8_t*>(text.data()); };
    for (auto& [name, value] : headers_) {
      name = to_lower(name);
      std::replace_if(
          value.begin(), value.end(), [](char c) { return c == '\r' || c == '\n' || c == 0; }, ' ');
      value = std::string(trim(value));
      fields_.push_back({bytes(name), bytes(value), name.size(), value.size(), 0});
    }
  }
  const nghttp2_nv* data() const { return fields_.data(); }
  size_t size() const { return fields_.size(); }

 private:
  NameValues headers_;
  std::vector<nghttp2_nv> fields_;
};

}  // namespace

struct Http2Session::State {
  /// What a stream has yet to send.
  struct Body {
    enum class Then { kMore, kEnd, kReset };
    std::string bytes;
    size_t sent = 0;
    Then then = Then::kMore;
    NameValues trailers;
  };

  nghttp2_session* session = nullptr;
  std::map<StreamId, Body> bodies;
  std::vector<Event> events;
  NameValues block;  ///< Blocks of headers do not interleave.
  size_t block_bytes = 0;
  size_t idle_frames = 0;
  std::string fault;
  bool greeted = false;

  static State& of(void* self) { return *static_cast<State*>(self); }

  int give_up(std::string why) {
    if (fault.empty()) fault = std::move(why);
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  static int on_begin_frame(nghttp2_session*, const nghttp2_frame_hd* head, void* self) {
    State& state = of(self);
    if (head->type == NGHTTP2_HEADERS) {
      state.block.clear();
      state.block_bytes = 0;
    }
    if (head->type == NGHTTP2_DATA && head->length > 0) state.idle_frames = 0;
    return ++state.idle_frames > kMostIdleFramesInARow ? state.give_up("it is a flood of frames")
                                                       : 0;
  }

  static int on_header(nghttp2_session*, const nghttp2_frame*, const uint8_t* name,
                       size_t name_size, const uint8_t* value, size_t value_size, uint8_t,
                       void* self) {
    State& state = of(self);
    state.block_bytes += name_size + value_size + kFieldOverheadBytes;
    if (state.block_bytes > kMaxHeadBytes)
      return state.give_up("its headers are larger than 64 KiB");
    state.block.emplace_back(std::string(name, name + name_size),
                             std::string(value, value + value_size));
    return 0;
  }

  static int on_data(nghttp2_session*, uint8_t, StreamId stream, const uint8_t* data, size_t size,
                     void* self) {
    of(self).events.push_back({Event::Kind::kData, stream, {}, std::string(data, data + size)});
    return 0;
  }

  static int on_frame(nghttp2_session*, const nghttp2_frame* frame, void* self) {
    State& state = of(self);
    const nghttp2_frame_hd& head = frame->hd;
    state.greeted = true;
    if (head.type == NGHTTP2_HEADERS) {
      state.events.push_back(
          {Event::Kind::kHeaders, head.stream_id, std::exchange(state.block, {})});
    }
    if ((head.type == NGHTTP2_HEADERS || head.type == NGHTTP2_DATA) &&
        (head.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
      state.events.push_back({Event::Kind::kEnd, head.stream_id});
    }
    return 0;
  }

  static int on_invalid_frame(nghttp2_session*, const nghttp2_frame* frame, int code, void* self) {
    // A client may open more streams than are allowed before it has learned of the limit.
    if (code == NGHTTP2_ERR_HTTP_HEADER || code == NGHTTP2_ERR_HTTP_MESSAGING) {
      of(self).events.push_back(
          {Event::Kind::kInvalid, frame->hd.stream_id, {}, nghttp2().strerror(code)});
    }
    return 0;
  }

  static int on_frame_sent(nghttp2_session*, const nghttp2_frame* frame, void* self) {
    State& state = of(self);
    if (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) state.idle_frames = 0;
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR) {
      state.give_up(format("it is not valid HTTP/2 ({})",
                           nghttp2().http2_strerror(frame->goaway.error_code)));
    }
    return 0;
  }

  static int on_close(nghttp2_session*, StreamId stream, uint32_t, void* self) {
    of(self).bodies.erase(stream);
    of(self).events.push_back({Event::Kind::kClosed, stream});
    return 0;
  }

  static ssize_t read_body(nghttp2_session* session, StreamId stream, uint8_t* buffer, size_t room,
                           uint32_t* flags, nghttp2_data_source*, void* self) {
    Body& body = of(self).bodies[stream];
    const size_t size = body.bytes.copy(reinterpret_cast<char*>(buffer), room, body.sent);
    body.sent += size;
    if (body.sent < body.bytes.size()) return static_cast<ssize_t>(size);
    body.bytes.clear();
    body.sent = 0;
    if (body.then != Body::Then::kEnd) {
      if (size > 0) return static_cast<ssize_t>(size);
      return body.then == Body::Then::kReset ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE
                                             : NGHTTP2_ERR_DEFERRED;
    }
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (!body.trailers.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const FieldList fields(body.trailers);
      nghttp2().submit_trailer(session, stream, fields.data(), fields.size());
    }
    return static_cast<ssize_t>(size);
  }

  /// Null for a stream that has closed, or that has no body.
  Body* resume(StreamId stream) {
    const auto found = bodies.find(stream);
    if (found == bodies.end()) return nullptr;
    nghttp2().session_resume_data(session, stream);
    return &found->second;
  }
};

Http2Session::Http2Session() : state_(std::make_unique<State>()) {}

Http2Session::~Http2Session() {
  if (state_->session != nullptr) nghttp2().session_del(state_->session);
}

bool Http2Session::is_available() { return nghttp2().complete(); }

Result<std::unique_ptr<Http2Session>> Http2Session::create(Side side) {
  if (!is_available()) return fail(Error{"HTTP/2 needs libnghttp2.so.14, which is not installed"});
  const Nghttp2& library = nghttp2();
  nghttp2_session_callbacks* callbacks = nullptr;
  if (library.session_callbacks_new(&callbacks) != 0) return fail_errno("start", "HTTP/2", ENOMEM);
  library.session_callbacks_set_on_begin_frame_callback(callbacks, State::on_begin_frame);
  library.session_callbacks_set_on_header_callback(callbacks, State::on_header);
  library.session_callbacks_set_on_data_chunk_recv_callback(callbacks, State::on_data);
  library.session_callbacks_set_on_frame_recv_callback(callbacks, State::on_frame);
  library.session_callbacks_set_on_invalid_frame_recv_callback(callbacks, State::on_invalid_frame);
  library.session_callbacks_set_on_frame_send_callback(callbacks, State::on_frame_sent);
  library.session_callbacks_set_on_stream_close_callback(callbacks, State::on_close);
  std::unique_ptr<Http2Session> made(new Http2Session);
  State& state = *made->state_;
  const auto start =
      side == Side::kServer ? library.session_server_new : library.session_client_new;
  const int code = start(&state.session, callbacks, &state);
  library.session_callbacks_del(callbacks);
  if (code != 0) return fail_errno("start", "HTTP/2", ENOMEM);

  const nghttp2_settings_entry settings[] = {
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kFlowWindowBytes},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, kMaxHeadBytes},
      side == Side::kServer
          ? nghttp2_settings_entry{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMostOpenStreams}
          : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}};
  library.submit_settings(state.session, NGHTTP2_FLAG_NONE, settings, std::size(settings));
  library.session_set_local_window_size(state.session, NGHTTP2_FLAG_NONE, 0, kFlowWindowBytes);
  return made;
}

std::vector<Http2Session::Event> Http2Session::receive(std::string_view bytes) {
  State& state = *state_;
  if (!state.fault.empty()) return std::exchange(state.events, {});
  const ssize_t taken = nghttp2().session_mem_recv(
      state.session, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (taken < 0) {
    const bool is_too_much = !state.fault.empty() || taken == NGHTTP2_ERR_FLOODED;
    state.give_up(
        format("it is not valid HTTP/2 ({})", nghttp2().strerror(static_cast<int>(taken))));
    nghttp2().session_terminate_session(
        state.session, is_too_much ? NGHTTP2_ENHANCE_YOUR_CALM : NGHTTP2_PROTOCOL_ERROR);
  }
  return std::exchange(state.events, {});
}

std::string Http2Session::take_output() {
  std::string out;
  const uint8_t* bytes = nullptr;
  for (ssize_t size = 0; (size = nghttp2().session_mem_send(state_->session, &bytes)) > 0;) {
    out.append(bytes, bytes + size);
  }
  return out;
}

const std::string& Http2Session::fault() const { return state_->fault; }

bool Http2Session::peer_has_greeted() const { return state_->greeted; }

Http2Session::StreamId Http2Session::send_request(const NameValues& headers, bool has_body) {
  const FieldList fields(headers);
  const nghttp2_data_provider provider{{}, State::read_body};
  const StreamId stream =
      nghttp2().submit_request(state_->session, nullptr, fields.data(), fields.size(),
                               has_body ? &provider : nullptr, nullptr);
  if (has_body) state_->bodies[stream];
  return stream;
}

void Http2Session::send_response(StreamId stream, const NameValues& headers, bool has_body) {
  const FieldList fields(headers);
  const nghttp2_data_provider provider{{}, State::read_body};
  const int code = nghttp2().submit_response(state_->session, stream, fields.data(), fields.size(),
                                             has_body ? &provider : nullptr);
  if (code == 0 && has_body) state_->bodies[stream];
}

void Http2Session::send_data(StreamId stream, std::string_view bytes) {
  if (State::Body* const body = state_->resume(stream)) body->bytes += bytes;
}

void Http2Session::send_end(StreamId stream, const NameValues& trailers) {
  if (State::Body* const body = state_->resume(stream)) {
    body->then = State::Body::Then::kEnd;
    body->trailers = trailers;
  }
}

void Http2Session::send_reset(StreamId stream) {
  if (State::Body* const body = state_->resume(stream)) {
    body->then = State::Body::Then::kReset;
  } else {
    nghttp2().submit_rst_stream(state_->session, NGHTTP2_FLAG_NONE, stream, NGHTTP2_INTERNAL_ERROR);
  }
}

}  // namespace retake::replay
