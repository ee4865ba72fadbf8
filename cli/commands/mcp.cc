#include <algorithm>

#include "base/path.h"
#include "cli/audit/attest.h"
#include "cli/command.h"
#include "cli/mcp/server.h"
#include "cli/target_flags.h"
#include "schemas/policy.h"

namespace retake::cli {
namespace {

Result<Status> mcp_command(const Arguments& arguments) {
  RETAKE_ASSIGN(TargetOptions target, read_target_flags(arguments));
  if (target.run.policies.empty()) {
    return fail(Status::kRefused,
                "mcp lets an agent start programs, so it needs a policy: give --policy FILE or set "
                "RETAKE_POLICY");
  }
  const std::string key = arguments.has("--key") ? absolute_path(arguments.value("--key")) : "";
  Policy guarding = *target.run.policies.back();
  if (!key.empty()) {
    RETAKE_TRY(check_signing_key(key));
    const auto confines = [](const Policy* policy) {
      return policy->sandbox_mode == SandboxMode::kRequired;
    };
    if (std::none_of(target.run.policies.begin(), target.run.policies.end(), confines)) {
      return fail(
          Status::kRefused,
          "--key needs `sandbox_mode: required` in the policy, or a run could read the key");
    }
    guarding.blocked_roots.push_back(key);
    target.run.policies.back() = &guarding;
  }
  RETAKE_TRY(mcp::serve_stdio(target.run, key));
  return Status::kPassed;
}

Command describe_mcp() {
  Command command{
      .description =
          "Serves run, test, compare, audit and live runs to a coding agent, over the Model "
          "Context Protocol on standard input and output. It needs a policy, and every call that "
          "starts "
          "something needs approved: true. When the client goes, its runs are ended.",
      .flags = {{.name = "--key",
                 .value = "FILE",
                 .help = "Sign attestations with this Ed25519 key"}},
      .run = mcp_command};
  add_target_flags(command);
  return command;
}

const CommandEntry kMcpEntry("mcp", "Serve coding agents over MCP", describe_mcp);

}  // namespace
}  // namespace retake::cli
