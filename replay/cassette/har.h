#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "replay/http/message.h"
#include "replay/http/reply.h"
#include "replay/websocket/codec.h"

namespace retake::replay {

inline constexpr size_t kMaxCassetteBytes = size_t{256} << 20;
/// The `creator.version` of the cassettes that retake writes.
inline constexpr int kCassetteVersion = 2;

/// In the order of GrpcTurn. As for WebSockets, they are named from the client's side.
inline constexpr std::string_view kHarGrpcTypes[] = {"receive", "headers", "send", "end"};

/// One recorded exchange.
struct HarEntry {
  struct Message {
    bool from_client = false;
    WebSocketFrame frame;
  };
  struct GrpcMessage {
    GrpcTurn turn = GrpcTurn::kServerMessage;
    std::string bytes;
    Json decoded;  ///< Only written, for people to read.
  };
  Request request;
  Reply reply;  ///< With the fault kStall where the client left before it was whole.
  std::vector<Message> messages;  ///< For a WebSocket. The last may be the server's close.
  std::vector<GrpcMessage> grpc_messages;
  size_t number = 0;  ///< In the file, from 1.
  SourceLocation place;

  bool is_websocket() const { return reply.status == 101; }
};

struct Har {
  std::vector<HarEntry> entries;
  std::vector<std::string> stand_ins;  ///< The values that took the places of secrets.
  int version = 0;                     ///< 0 where another tool wrote it.
};

/// Reads HAR as retake, browsers and proxies write it. Entries that never got a response, or that
/// are not HTTP, are left out. The error is bad input, and names the entry.
Result<Har> read_har(std::string_view text, const std::string& path);
/// The document alone, with all that retake has no use for.
Result<Json> parse_har(std::string_view text, const std::string& path);
/// HAR 1.2 with nothing in it that depends on when it is written.
std::string write_har(const Har& har);
/// The file `text`, without the entries that have the numbers in `dropped`, and with those of
/// `added`.
Result<std::string> edit_har(std::string_view text, const std::set<size_t>& dropped,
                             const Har& added);
/// A short hash of a body, which tells whether its `text` or its `_json` was edited.
std::string har_text_check(std::string_view text);

}  // namespace retake::replay
