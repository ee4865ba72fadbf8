#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "replay/credentials.h"
#include "replay/http/message.h"
#include "replay/http/reply.h"
#include "replay/websocket/codec.h"

namespace retake::replay {

inline constexpr size_t kMaxCassetteBytes = size_t{256} << 20;

/// One recorded exchange.
struct HarEntry {
  struct Message {
    bool from_client = false;
    WebSocketFrame frame;
  };
  Request request;
  Reply reply;
  std::vector<Message> messages;  ///< For a WebSocket. The last may be the server's close.
  size_t number = 0;              ///< In the file, from 1.
  SourceLocation place;

  bool is_websocket() const { return reply.status == 101; }
  /// Shows `credentials` every part of it that may hold one.
  void show_to(Credentials& credentials) const {
    credentials.learn(request);
    credentials.learn(reply.headers, reply.body);
    for (const Message& message : messages) credentials.learn({}, message.frame.data);
  }
};

/// Reads HAR as retake, browsers and proxies write it. Entries that never got a response, or that
/// are not HTTP, are left out. The error is bad input, and names the entry.
Result<std::vector<HarEntry>> read_har(std::string_view text, const std::string& path);
/// HAR 1.2 with nothing in it that depends on time.
std::string write_har(const std::vector<HarEntry>& entries);

}  // namespace retake::replay
