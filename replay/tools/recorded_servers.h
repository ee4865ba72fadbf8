#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "replay/cassette/cassette.h"
#include "replay/cassette/recorder.h"
#include "replay/tools/client.h"

namespace retake::replay {

/// The real MCP servers of `replay.tools`: as the cassette has them, or themselves while recording.
/// Their exchanges are entries like any other, at the made-up host NAME.mcp.invalid.
class RecordedServers {
 public:
  using Connect = std::function<Result<std::unique_ptr<McpClient>>(const ScriptedTool& server)>;

  /// Either may be null.
  RecordedServers(Cassette* cassette, Recorder* recorder, Connect connect)
      : cassette_(cassette), recorder_(recorder), connect_(std::move(connect)) {}

  /// The result has the tools of every page.
  void list(const ScriptedTool& server, McpClient::Done done);
  void call(const ScriptedTool& server, const std::string& tool, const Json& arguments,
            McpClient::Done done);
  bool in_flight() const;

 private:
  using Ask = std::function<void(McpClient&, const McpClient::Done&)>;
  void exchange(const ScriptedTool& server, const Request& request, const Ask& ask,
                McpClient::Done done);

  Cassette* cassette_;
  Recorder* recorder_;
  Connect connect_;
  std::map<std::string, Result<std::unique_ptr<McpClient>>> clients_;
};

inline constexpr std::string_view kToolHostSuffix = ".mcp.invalid";

}  // namespace retake::replay
