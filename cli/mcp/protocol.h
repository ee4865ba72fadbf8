#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

/// What `initialize` has settled. The stateless revision says it in each request.
struct Session {
  std::string version;
  bool offers_sampling = false;
};

struct ToolCall {
  Json id;  ///< Null once nobody waits for the reply.
  Json progress_token;
  bool stateless = false;
  const Tool* tool = nullptr;
  Json arguments;  ///< Not yet checked.
  bool offers_sampling = false;
  /// For a stateless call that comes again with the model's answer: which question that was to.
  std::string request_state;
  Json sampling_result;
  std::shared_ptr<Json> batch;  ///< Collects the replies of the batch that it came in.
};

/// What one message from the client asks for. At most one member is set.
struct Incoming {
  std::optional<Json> reply;
  std::optional<ToolCall> call;
  std::optional<Json> cancelled_id;
  std::optional<Json> response;  ///< To a request of the server's.
};

struct IncomingLine {
  std::vector<Incoming> messages;
  bool is_batch = false;
};

IncomingLine read_line(std::string_view line, Session& session);

/// Asks the client's model: in the stateless revision by replying to `call`, else by a request.
Json sampling_question(const ToolCall& call, const std::string& question_id, const Json& params);

/// `result` is a tool's structured result.
Json tool_reply(const ToolCall& call, const Json& result);
Json progress_notification(const ToolCall& call, std::int64_t progress, std::string_view message);

}  // namespace retake::cli::mcp
