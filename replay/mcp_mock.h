#pragma once

#include <functional>
#include <string>
#include <vector>

#include "replay/http/connection.h"

namespace retake::replay {

inline constexpr std::string_view kToolsPath = "/mcp";

/// Serves `replay.tools` over MCP's streamable HTTP transport, with no session and no event stream.
class ToolServer {
 public:
  /// Says why the policy refuses a tool, if it does.
  using Permission = std::function<Result<>(std::string_view name)>;

  ToolServer(ServerContext& context, const std::vector<ScriptedTool>& tools, std::string token,
             Permission permission, TextMap fill);

  void serve(const Request& request, HttpConnection& connection);
  std::vector<std::string> notes() const;

 private:
  /// Null for a message that needs no answer.
  Json answer(const Json& message);
  Json list() const;
  /// An object with `result` or `error`.
  Json call(const Json& parameters);
  Json call_tool(size_t index, const Json& arguments, ProtocolEvent event);
  void refuse(ProtocolEvent event, std::string_view outcome, const std::string& why,
              const SourceLocation& place = {});

  ServerContext& context_;
  const std::vector<ScriptedTool>& tools_;
  std::string token_;
  Permission permission_;
  TextMap fill_;
  std::vector<std::vector<std::int64_t>> calls_;  ///< For each tool, of each of its `calls`.
};

}  // namespace retake::replay
