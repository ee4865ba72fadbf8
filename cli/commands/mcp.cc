#include "cli/command.h"
#include "cli/mcp/server.h"
#include "cli/target_flags.h"
#include "schemas/policy.h"

namespace retake::cli {
namespace {

Result<Status> mcp_command(const Arguments& arguments) {
  RETAKE_ASSIGN(const TargetOptions target, read_target_flags(arguments));
  if (target.run.policies.empty()) {
    return fail(Status::kRefused,
                "mcp lets an agent start programs, so it needs a policy: give --policy FILE or set "
                "RETAKE_POLICY");
  }
  RETAKE_TRY(mcp::serve_stdio(target.run));
  return Status::kPassed;
}

Command describe_mcp() {
  Command command{
      .description =
          "Serves run, test, compare, audit and live runs to a coding agent, over the Model "
          "Context Protocol on standard input and output. It needs a policy, and every call that "
          "starts "
          "something needs approved: true. When the client goes, its runs are ended.",
      .run = mcp_command};
  add_target_flags(command);
  return command;
}

const CommandEntry kMcpEntry("mcp", "Serve coding agents over MCP", describe_mcp);

}  // namespace
}  // namespace retake::cli
