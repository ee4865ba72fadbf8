#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// The run's tools as a command that speaks MCP on stdio: a link to retake itself, which takes each
// line to the tools' HTTP endpoint.

namespace retake::replay {

/// In the folder of those links: the port and the token.
inline constexpr std::string_view kToolBridgeFile = ".retake-tools";
/// The link for every tool. No server can have this name.
inline constexpr std::string_view kAllToolsCommand = "all.tools";

Result<> install_tool_commands(const std::string& folder, const std::string& executable,
                               std::vector<std::string> server_names, int port,
                               const std::string& token);
/// Serves standard input until it ends.
Result<int> run_tool_bridge(const std::string& link);

}  // namespace retake::replay
