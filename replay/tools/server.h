#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/http/responder.h"
#include "replay/tools/recorded_servers.h"

namespace retake::replay {

/// Has every tool. Under it, the name of a real server has those of that server alone.
inline constexpr std::string_view kToolsPath = "/mcp";

/// Serves `replay.tools` over MCP's streamable HTTP transport, with no session and no event stream.
class ToolServer {
 public:
  /// Says why the policy refuses a tool, if it does.
  using Permission = std::function<Result<>(std::string_view name)>;

  ToolServer(ServerContext& context, const std::vector<ScriptedTool>& tools, std::string token,
             Permission permission, TextMap fill);

  bool serves(const Request& request) const;
  void serve(Responder& responder);
  std::vector<std::string> notes() const;

  std::optional<RecordedServers> servers;  ///< Set where `tools` names any.

 private:
  /// Gets a response that lacks its id, or a null where no answer is due.
  using Answer = std::function<void(Json)>;
  using Sources = std::vector<const ScriptedTool*>;
  struct ToolList {
    std::optional<Json> tools;
    std::vector<std::function<void()>> waiting;
  };

  Sources sources_at(const std::string& path) const;
  void answer(const Json& message, const Sources& sources, const Answer& done);
  /// Calls `then` once the tools of each real server among `sources` are known.
  void with_lists(const Sources& sources, const std::function<void()>& then);
  Json list(const Sources& sources) const;
  void call(const Json& parameters, const Sources& sources, const Answer& done);
  Json call_scripted(const ScriptedTool& tool, const Json& arguments, ProtocolEvent event);
  void call_real(const ScriptedTool& server, const Json& arguments, ProtocolEvent event,
                 const Answer& done);
  void refuse(ProtocolEvent event, EventOutcome outcome, const std::string& why,
              const SourceLocation& place = {});

  ServerContext& context_;
  const std::vector<ScriptedTool>& tools_;
  std::string token_;
  Permission permission_;
  TextMap fill_;
  std::vector<std::vector<std::int64_t>> calls_;  ///< For each tool, of each of its `calls`.
  std::map<const ScriptedTool*, ToolList> lists_;
};

}  // namespace retake::replay
