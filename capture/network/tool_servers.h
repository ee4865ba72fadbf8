#pragma once

#include <memory>
#include <string>
#include <vector>

#include "capture/run_options.h"
#include "process/reaper.h"
#include "replay/cassette/recording.h"
#include "replay/tools/client.h"
#include "schemas/scenario.h"

namespace retake::capture {

/// The real MCP servers of a recording. Commands run on the host, as the user, under a reaper of
/// their own, so the target can neither see nor signal them.
class ToolServers {
 public:
  /// Finds each server's program and variables, and has the policies judge them. No side effect.
  static Result<std::unique_ptr<ToolServers>> plan(const Scenario& scenario,
                                                   const RunOptions& options);

  /// Starts the server, or prepares to reach it. Its secrets become known to `recording`.
  Result<std::unique_ptr<replay::McpClient>> connect(const ScriptedTool& server,
                                                     replay::Recording& recording);
  /// Ends all that the servers started.
  void stop(Loop& loop, Clock& real_clock);

 private:
  struct Server {
    process::SpawnPlan command;
    replay::Url url;
    NameValues headers;
    std::vector<std::string> secrets;
  };
  static Result<Server> plan_server(const Scenario& scenario, const ScriptedTool& tool,
                                    const RunOptions& options);

  std::map<std::string, Server> servers_;
  std::unique_ptr<process::Reaper> reaper_;
};

}  // namespace retake::capture
