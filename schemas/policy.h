#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "schemas/common.h"

namespace retake {

struct Step;

struct Shape;

/// Accepts the findings of one rule of an audit that match each of the globs that are not empty.
struct AuditException {
  std::string rule;
  std::string path;
  std::string host;
  std::string program;
  std::string reason;
  std::string source;  ///< The file that it was read from.
};

/// An operator's policy file. An absent key restricts nothing, and an empty allow-list allows
/// nothing. Paths are absolute, with their links not yet resolved.
struct Policy {
  using AllowList = std::optional<std::vector<std::string>>;
  /// Minutes since local midnight. The end is left out, and may lie before the start.
  struct Period {
    int start = 0;
    int end = 0;
  };

  std::string path;
  std::string text;
  std::string sha256;
  std::map<std::string, SourceLocation, std::less<>> places;  ///< Of the keys that the file has.

  bool enabled = true;
  bool require_approval = false;

  AllowList executable_roots;
  AllowList allowed_executables;  ///< Names, paths, or globs of either.
  std::vector<std::string> blocked_executables;
  bool block_setuid = false;
  bool block_shells = false;
  bool block_inline_code = false;

  std::optional<std::int64_t> max_arguments;
  std::optional<std::int64_t> max_argument_length;
  std::vector<std::string> blocked_argument_patterns;

  AllowList allowed_environment;  ///< Names or globs.
  std::vector<std::string> blocked_environment;
  std::optional<std::int64_t> max_environment;

  AllowList working_roots;
  std::vector<std::string> blocked_roots;
  AllowList allowed_write_paths;

  std::optional<bool> allow_external_network;
  AllowList allowed_hosts;
  std::vector<std::string> blocked_hosts;
  AllowList allowed_tools;

  std::optional<SandboxMode> sandbox_mode;  ///< The loosest mode that a run gets.
  Resources default_resources;
  Resources maximum_resources;
  std::optional<std::int64_t> max_timeout_ms;
  bool allow_input = true;
  std::optional<std::vector<int>> allowed_signals;

  std::optional<std::int64_t> max_concurrent_runs;
  std::optional<std::int64_t> max_runs_per_minute;
  std::optional<std::int64_t> max_runs_per_hour;
  std::optional<std::int64_t> max_total_runs;
  std::optional<std::vector<Period>> allowed_hours;

  std::string audit_log;
  std::string alert_webhook;

  /// Attestations may call a run fit for an automatic merge although it was so.
  bool allow_unconfined_merge = false;
  bool allow_truncated_merge = false;
  bool allow_tree_changing_merge = false;
  std::vector<AuditException> audit_exceptions;

  /// A confined program may ask the model of the MCP client that started it.
  std::optional<bool> allow_sampling;
  std::optional<std::int64_t> max_sampling_rounds;
  std::optional<std::int64_t> max_sampling_tokens;
  AllowList allowed_models;          ///< Globs.
  AllowList allowed_system_prompts;  ///< RE2 patterns.
};

/// Every policy that applies: the one in /etc/retake, and `named` (from --policy; may be empty),
/// else RETAKE_POLICY, else the one in the user's configuration folder. One that is unreadable or
/// wrong is an error with Status::kRefused that lists all its faults, one on each line.
Result<std::vector<Policy>> load_policies(const std::string& named);
Result<Policy> read_policy(std::string_view text, const std::string& path);
/// Reads a project's retake-audit.yaml. Errors are bad input.
Result<std::vector<AuditException>> read_audit_exceptions(std::string text,
                                                          const std::string& path);
/// The files that load_policies looks at, whether or not they exist.
std::vector<std::string> policy_paths(const std::string& named);
/// What schemas/policy.schema.json and the reference table are made from.
extern const Shape kPolicyShape;

/// A refusal that names the rule and where it stands: "refused by the policy's KEY (PLACE): WHY".
Error policy_refusal(const Policy& policy, std::string_view key, std::string_view why);

/// Whether a name, glob or CIDR range covers a host name or address. Letter case, a final dot,
/// brackets and the spelling of an address do not count.
bool host_matches(std::string_view pattern, std::string_view host);
bool is_host_pattern(std::string_view pattern);

/// Judges a host by `allowed_hosts` and `blocked_hosts`. `addresses` are those that the name
/// resolved to, if it was resolved: one blocked address refuses it, and it is allowed by its name
/// or by all of its addresses.
Result<> check_host(const std::vector<const Policy*>& policies, std::string_view host,
                    const std::vector<std::string>& addresses = {});
/// Judges a tool's name by `allowed_tools`.
Result<> check_tool(const std::vector<const Policy*>& policies, std::string_view name);
/// Judges by `allow_input` and `allowed_signals`, for steps that come while a run goes on.
Result<> check_input(const std::vector<const Policy*>& policies);
Result<> check_signal(const std::vector<const Policy*>& policies, int signal);
/// Both of those, by the step's Permit. A command is judged once its program has been found.
Result<> check_step(const std::vector<const Policy*>& policies, const Step& step);
/// Judges a time of day, in minutes since local midnight, by `allowed_hours`.
Result<> check_hours(const std::vector<const Policy*>& policies, int minute_of_day);

}  // namespace retake
