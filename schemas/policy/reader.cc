#include <sys/stat.h>

#include <cstdlib>

#include "base/os/files.h"
#include "base/os/signals.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "schemas/document/checker.h"
#include "schemas/names.h"
#include "schemas/policy.h"
#include "schemas/scenario/shared_keys.h"

namespace retake {
namespace {

constexpr const char* kSystemPolicy = "/etc/retake/policy.yaml";
constexpr int kMinutesInDay = 24 * 60;

std::string variable_or_empty(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// "9" or "09:30".
std::optional<int> parse_time_of_day(std::string_view text) {
  const auto parts = split(trim(text), ':');
  const auto hour = parse_integer(parts[0]);
  const auto minute = parts.size() == 2 ? parse_integer(parts[1]) : 0;
  if (parts.size() > 2 || !hour || !minute || *hour < 0 || *hour > 24 || *minute < 0 ||
      *minute > 59 || *hour * 60 + *minute > kMinutesInDay) {
    return std::nullopt;
  }
  return static_cast<int>(*hour * 60 + *minute);
}

/// "09:00-17:30", "22-6", or one whole hour: "14".
std::optional<Policy::Period> parse_period(std::string_view text) {
  const auto ends = split(text, '-');
  const auto start = parse_time_of_day(ends[0]);
  if (!start || *start == kMinutesInDay || ends.size() > 2) return std::nullopt;
  if (ends.size() == 1 && contains(text, ":")) return std::nullopt;
  const auto end = ends.size() == 1 ? *start + 60 : parse_time_of_day(ends[1]);
  if (!end || *end == *start) return std::nullopt;
  return Policy::Period{*start, *end};
}

std::string period_rule(std::string_view text) {
  return parse_period(text) ? "" : "expected a period of local time, such as 09:00-17:30";
}

std::string host_pattern_rule(std::string_view text) {
  return is_host_pattern(text) ? "" : "expected a name, a glob or a CIDR range, without a port";
}

std::string policy_path_rule(std::string_view text) {
  if (contains(text, "{{")) return "a policy's paths take no {{...}} values";
  if (text.starts_with('~') && text != "~" && !text.starts_with("~/")) {
    return "only ~/ can stand for a home";
  }
  if (text.starts_with('~') && !variable_or_empty("HOME").starts_with('/')) {
    return "~ stands for HOME, which is not set to an absolute path";
  }
  return shape::word_rule(text);
}

std::string webhook_rule(std::string_view text) {
  const bool is_url = text.starts_with("http://") || text.starts_with("https://");
  return is_url ? "" : "expected an http:// or https:// URL";
}

/// `*` or `**/*` would accept every finding of a rule.
std::string narrow_glob_rule(std::string_view text) {
  const bool names_something = text.find_first_not_of("*?/.~! ") != std::string_view::npos;
  return names_something ? "" : "an exception must name what it accepts, and this matches anything";
}

namespace policy_shape {

constexpr Shape kPath = shape::text(policy_path_rule, 1);
constexpr Shape kPaths = shape::list(kPath);
constexpr Shape kName = shape::text(shape::word_rule, 1);
constexpr Shape kNames = shape::list(kName);
constexpr Shape kPattern = shape::text(shape::regex_rule, 1);
constexpr Shape kHost = shape::text(host_pattern_rule);
constexpr Shape kSignal = shape::text(shape::signal_rule);
constexpr Shape kPeriod = shape::text(period_rule);
constexpr Shape kCount = shape::integer(0);
constexpr Shape kAmount = shape::integer(1, std::int64_t{1} << 30);

constexpr Field kResourceFields[] = {
    {"memory_mb", kAmount, "Memory, in MiB."},
    {"cpu_seconds", kAmount, "CPU time."},
    {"cpu_percent", kAmount, "Share of one core."},
    {"open_files", kAmount, "Open descriptors."},
    {"processes", kAmount, "Processes at one time."},
    {"tmp_mb", kAmount, "Temporary files, in MiB."},
};
constexpr Shape kResources = shape::object(kResourceFields).named("resources");

constexpr Shape kNarrowGlob = shape::text(narrow_glob_rule);
constexpr Field kExceptionFields[] = {
    {"rule",
     shape::choice("git-hook startup-file config-tampered credential-read network-attempt "
                   "write-outside head-moved tree-modified ignored-modified scenario-failed "
                   "test-edited leftover-process"),
     "The rule of the finding.", "", true},
    {"path", kNarrowGlob, "A glob of its path, from the top of the repository or `~/`."},
    {"host", kNarrowGlob, "A name or a glob of its host."},
    {"program", kNarrowGlob, "A name or a glob of the program behind it."},
    {"reason", shape::kFilledText, "Why it is acceptable.", "", true},
};
constexpr Shape kException = shape::object(kExceptionFields).named("audit_exception");
constexpr Field kProjectFields[] = {{"exceptions", shape::list(kException)}};
constexpr Shape kProject = shape::object(kProjectFields);

constexpr Field kFields[] = {
    {"$schema", shape::kText, "For editors."},
    {"enabled", shape::kFlag, "False refuses every run.", "true"},
    {"require_approval", shape::kFlag, "A scenario needs `approved: true`.", "false"},
    {"executable_roots", kPaths, "The folders that a program's real file must lie under."},
    {"allowed_executables", kPaths, "Names, paths or globs of the programs that may be started."},
    {"blocked_executables", kPaths, "Names, paths or globs of programs that may not run."},
    {"block_setuid", shape::kFlag, "Refuses setuid and setgid programs.", "false"},
    {"block_shells", shape::kFlag, "Refuses shells, and so `shell` and `setup`.", "false"},
    {"block_inline_code", shape::kFlag,
     "Refuses `script`, `shell`, `setup`, and options such as `python -c`.", "false"},
    {"max_arguments", kCount, "The most arguments of one command."},
    {"max_argument_length", kCount, "The most bytes in one argument."},
    {"blocked_argument_patterns", shape::list(kPattern),
     "RE2 patterns that no argument, script or shell line may match."},
    {"allowed_environment", kNames, "Names or globs of the variables that a run may add."},
    {"blocked_environment", kNames, "Names or globs of variables that a run may not add."},
    {"max_environment", kCount, "The most variables that a run may add."},
    {"working_roots", kPaths, "The folders that the working directory and the roots lie under."},
    {"blocked_roots", kPaths, "Paths that a scenario may not name, and that the sandbox hides."},
    {"allowed_write_paths", kPaths, "Where `sandbox.write` and `--allow-write` may point."},
    {"allow_external_network", shape::kFlag,
     "True allows the host's network without the flag; false refuses it even with the flag."},
    {"allowed_hosts", shape::list(kHost), "Names, globs or CIDR ranges that recording may reach."},
    {"blocked_hosts", shape::list(kHost), "Names, globs or CIDR ranges that it may not reach."},
    {"allowed_tools", kNames, "Names or globs of the scripted tools that may be offered."},
    {"sandbox_mode", shape::choice("off preferred required"), "The loosest mode that a run gets."},
    {"default_resources", kResources, "The limits of a scenario that names none."},
    {"maximum_resources", kResources, "The highest limits that a run gets."},
    {"max_timeout_ms", shape::integer(1), "The highest `timeout_ms`."},
    {"allow_input", shape::kFlag, "False refuses `stdin`, typing, keys and the mouse.", "true"},
    {"allowed_signals", shape::list(kSignal), "The signals that steps and events may send."},
    {"max_concurrent_runs", kCount, "The most runs at one time over MCP."},
    {"max_runs_per_minute", kCount, "The most runs in any minute over MCP."},
    {"max_runs_per_hour", kCount, "The most runs in any hour over MCP."},
    {"max_total_runs", kCount, "The most runs of one MCP server."},
    {"allowed_hours", shape::one_or_list(kPeriod),
     "The periods of local time in which runs may start over MCP, such as `09:00-17:30`."},
    {"allow_sampling", shape::kFlag, "Over MCP, a program may ask the client's model.", "false"},
    {"max_sampling_rounds", kCount, "The most questions of one run.", "10"},
    {"max_sampling_tokens", kAmount, "The most tokens of one answer.", "4096"},
    {"allowed_models", kNames,
     "Names or globs of the models that may be asked for, and may answer."},
    {"allowed_system_prompts", shape::list(kPattern),
     "RE2 patterns, of which one must match a whole system prompt."},
    {"audit_log", kPath, "The JSON Lines file that decisions, starts, kills and cleanups go to."},
    {"alert_webhook", shape::text(webhook_rule),
     "The URL to which the MCP server posts refusals and violations."},
    {"allow_unconfined_merge", shape::kFlag,
     "An attestation may call an unconfined run fit for an automatic merge.", "false"},
    {"allow_truncated_merge", shape::kFlag, "The same for a truncated run.", "false"},
    {"allow_tree_changing_merge", shape::kFlag, "The same for a run that changed the tree.",
     "false"},
    {"audit_exceptions", shape::list(kException), "Findings that an audit accepts."},
};

}  // namespace policy_shape

/// Takes a Policy's values from a document that has been checked.
class PolicyValues {
 public:
  PolicyValues(const Checker& checker, const Json& document)
      : checker_(checker), document_(document) {}

  bool has(const char* key) const { return !document_[key].is_null(); }
  bool flag(const char* key, bool otherwise = false) const {
    return document_[key].is_null() ? otherwise : document_[key].is_true();
  }
  std::optional<std::int64_t> number(const char* key) const { return document_[key].integer(); }

  Policy::AllowList texts(const char* key) const {
    return document_[key].is_null() ? std::nullopt : Policy::AllowList(texts_of(document_[key]));
  }

  std::string path(const Json& value) const {
    if (!value.text().starts_with('~')) return checker_.path_from(value);
    return clean_path(format("{}/{}", variable_or_empty("HOME"), value.text().substr(1)));
  }

  /// With `names_too`, an entry without a slash is a program's name and stays as it is.
  Policy::AllowList paths(const char* key, bool names_too = false) const {
    if (document_[key].is_null()) return std::nullopt;
    std::vector<std::string> list;
    for (const Json& item : document_[key].items()) {
      list.push_back(names_too && !contains(item.text(), "/") ? item.text() : path(item));
    }
    return list;
  }

  Resources resources(const char* key) const { return resources_from(document_[key]); }

 private:
  const Checker& checker_;
  const Json& document_;
};

void take_run_rules(const PolicyValues& values, Policy& policy) {
  const std::vector<std::string> none;
  policy.enabled = values.flag("enabled", true);
  policy.require_approval = values.flag("require_approval");
  policy.executable_roots = values.paths("executable_roots");
  policy.allowed_executables = values.paths("allowed_executables", true);
  policy.blocked_executables = values.paths("blocked_executables", true).value_or(none);
  policy.block_setuid = values.flag("block_setuid");
  policy.block_shells = values.flag("block_shells");
  policy.block_inline_code = values.flag("block_inline_code");
  policy.max_arguments = values.number("max_arguments");
  policy.max_argument_length = values.number("max_argument_length");
  policy.blocked_argument_patterns = values.texts("blocked_argument_patterns").value_or(none);
  policy.allowed_environment = values.texts("allowed_environment");
  policy.blocked_environment = values.texts("blocked_environment").value_or(none);
  policy.max_environment = values.number("max_environment");
  policy.working_roots = values.paths("working_roots");
  policy.blocked_roots = values.paths("blocked_roots").value_or(none);
  policy.allowed_write_paths = values.paths("allowed_write_paths");
  policy.allowed_hosts = values.texts("allowed_hosts");
  policy.blocked_hosts = values.texts("blocked_hosts").value_or(none);
  policy.allowed_tools = values.texts("allowed_tools");
  policy.default_resources = values.resources("default_resources");
  policy.maximum_resources = values.resources("maximum_resources");
  policy.max_timeout_ms = values.number("max_timeout_ms");
  policy.allow_input = values.flag("allow_input", true);
  if (const auto names = values.texts("allowed_signals")) {
    auto& signals = policy.allowed_signals.emplace();
    for (const std::string& name : *names) signals.push_back(signal_number(name).value_or(0));
  }
}

void take_serving_rules(const PolicyValues& values, Policy& policy) {
  policy.max_concurrent_runs = values.number("max_concurrent_runs");
  policy.max_runs_per_minute = values.number("max_runs_per_minute");
  policy.max_runs_per_hour = values.number("max_runs_per_hour");
  policy.max_total_runs = values.number("max_total_runs");
  if (const auto texts = values.texts("allowed_hours")) {
    auto& periods = policy.allowed_hours.emplace();
    for (const std::string& text : *texts) {
      if (const auto period = parse_period(text)) periods.push_back(*period);
    }
  }
  if (values.has("allow_sampling")) policy.allow_sampling = values.flag("allow_sampling");
  policy.max_sampling_rounds = values.number("max_sampling_rounds");
  policy.max_sampling_tokens = values.number("max_sampling_tokens");
  policy.allowed_models = values.texts("allowed_models");
  policy.allowed_system_prompts = values.texts("allowed_system_prompts");
  policy.allow_unconfined_merge = values.flag("allow_unconfined_merge");
  policy.allow_truncated_merge = values.flag("allow_truncated_merge");
  policy.allow_tree_changing_merge = values.flag("allow_tree_changing_merge");
}

std::vector<AuditException> take_exceptions(Checker& checker, const Json& document, const char* key,
                                            const std::string& source) {
  std::vector<AuditException> exceptions;
  for (const Json& item : document[key].items()) {
    const AuditException& one = exceptions.emplace_back(
        AuditException{item["rule"].text(), item["path"].text(), item["host"].text(),
                       item["program"].text(), item["reason"].text(), source});
    if (!checker.failed() && one.path.empty() && one.host.empty() && one.program.empty()) {
      checker.report(item, key, "an exception needs a path, a host or a program");
    }
  }
  return exceptions;
}

Failure refuse_wrong_policy(const std::string& path, const std::vector<Problem>& problems) {
  std::string text = format("the policy {} is wrong, so every run is refused", path);
  for (const Problem& problem : problems) {
    text += format("\n{}: {}", to_string(problem.place), problem.summary);
  }
  return fail(Error{std::move(text), Status::kRefused});
}

bool has_only_comments(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) return false;
  }
  return true;
}

/// A path behind a closed folder may hold a policy, which must then not be passed over in silence.
bool may_hold_policy(const std::string& path) {
  struct stat info {};
  if (::lstat(path.c_str(), &info) == 0) return true;
  return errno != ENOENT && errno != ENOTDIR && path_exists(parent_path(path));
}

}  // namespace

constinit const Shape kPolicyShape = shape::object(policy_shape::kFields);

Result<Policy> read_policy(std::string_view text, const std::string& path) {
  Policy policy{.path = path, .text = std::string(text), .sha256 = sha256_hex(text)};
  if (has_only_comments(text)) return policy;
  Checker checker;
  std::optional<Json> document = checker.parse(path, std::string(text));
  if (!document) return refuse_wrong_policy(path, checker.take_problems());
  for (const JsonMember& member : document->members()) {
    policy.places[member.key] = checker.place_of(member);
    // Taken as absent, an allow-list whose items were all removed would allow everything.
    if (member.value.is_null())
      checker.report(member, member.key, "has no value; [] is an empty list");
  }
  checker.check(*document, kPolicyShape);
  policy.audit_exceptions = take_exceptions(checker, *document, "audit_exceptions", path);
  if (checker.failed()) return refuse_wrong_policy(path, checker.take_problems());

  const PolicyValues values(checker, *document);
  take_run_rules(values, policy);
  take_serving_rules(values, policy);
  if (const Json* allowed = document->find("allow_external_network")) {
    policy.allow_external_network = allowed->is_true();
  }
  policy.sandbox_mode = sandbox_mode_named((*document)["sandbox_mode"].text());
  if (const Json* log = document->find("audit_log")) policy.audit_log = values.path(*log);
  policy.alert_webhook = (*document)["alert_webhook"].text();
  return policy;
}

Result<std::vector<AuditException>> read_audit_exceptions(std::string text,
                                                          const std::string& path) {
  if (has_only_comments(text)) return {};
  Checker checker;
  std::optional<Json> document = checker.parse(path, std::move(text));
  if (!document) return fail(to_error(checker.take_problems()));
  checker.check(*document, policy_shape::kProject);
  auto exceptions = take_exceptions(checker, *document, "exceptions", path);
  if (checker.failed()) return fail(to_error(checker.take_problems()));
  return exceptions;
}

std::vector<std::string> policy_paths(const std::string& named) {
  std::vector<std::string> paths{kSystemPolicy};
  const std::string chosen = named.empty() ? variable_or_empty("RETAKE_POLICY") : named;
  const std::string configuration = variable_or_empty("XDG_CONFIG_HOME");
  if (!chosen.empty()) {
    paths.push_back(absolute_path(chosen));
  } else if (configuration.starts_with('/')) {
    paths.push_back(join_path(configuration, "retake/policy.yaml"));
  } else if (const std::string home = variable_or_empty("HOME"); home.starts_with('/')) {
    paths.push_back(join_path(home, ".config/retake/policy.yaml"));
  }
  return paths;
}

Result<std::vector<Policy>> load_policies(const std::string& named) {
  const bool was_chosen = !named.empty() || !variable_or_empty("RETAKE_POLICY").empty();
  const std::vector<std::string> paths = policy_paths(named);
  std::vector<Policy> policies;
  for (const std::string& path : paths) {
    if (!(was_chosen && &path == &paths.back()) && !may_hold_policy(path)) continue;
    const auto text = read_text_file(path, kMaxDocumentBytes);
    if (!text) {
      return fail(Status::kRefused, "the policy cannot be read, so every run is refused: {}",
                  text.error().message);
    }
    RETAKE_ASSIGN(policies.emplace_back(), read_policy(*text, path));
  }
  return policies;
}

}  // namespace retake
