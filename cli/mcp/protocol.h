#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

// The Model Context Protocol's messages, in the stateless revision and in those with a handshake.
// Nothing here does I/O.

namespace retake::cli::mcp {

inline constexpr size_t kMaxMessageBytes = size_t{16} << 20;

/// Cuts a stream into lines. Of a line past the limit it keeps only enough to show that.
class LineBuffer {
 public:
  void append(std::string_view bytes);
  /// The next whole line, without its newline.
  std::optional<std::string> take();

 private:
  std::string bytes_;
  size_t taken_ = 0;
  size_t open_line_ = 0;  ///< Where the line that has no end yet starts.
};

struct Tool;

struct ToolCall {
  Json id;
  Json progress_token;
  bool stateless = false;
  const Tool* tool = nullptr;
  Json arguments;  ///< Not yet checked.
};

/// What one line from the client asks for. At most one member is set.
struct Incoming {
  std::optional<Json> reply;
  std::optional<ToolCall> call;
  std::optional<Json> cancelled_id;
};

Incoming read_message(std::string_view line);

/// `result` is a tool's structured result.
Json tool_reply(const ToolCall& call, const Json& result);
Json invalid_request_reply(const Json& id, std::string_view message);
Json progress_notification(const ToolCall& call, std::int64_t progress, std::string_view message);

}  // namespace retake::cli::mcp
