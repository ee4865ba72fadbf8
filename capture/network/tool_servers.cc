#include "capture/network/tool_servers.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

#include "base/credential_names.h"
#include "base/text.h"
#include "capture/plan/plan.h"
#include "sandbox/policy/command_rules.h"
#include "schemas/names.h"
#include "schemas/policy.h"
#include "schemas/scenario/variables.h"

namespace retake::capture {

namespace {

/// What a program needs to run as the user at all.
constexpr const char* kVariablesOfEveryServer[] = {"HOME", "LANG",   "LOGNAME",
                                                   "PATH", "TMPDIR", "USER"};

Result<> judge_server_command(const Policy& policy, const process::SpawnPlan& command) {
  const char* const confining_key = policy.sandbox_mode == SandboxMode::kRequired ? "sandbox_mode"
                                    : policy.allowed_write_paths    ? "allowed_write_paths"
                                    : !policy.blocked_roots.empty() ? "blocked_roots"
                                                                    : nullptr;
  if (confining_key != nullptr) {
    return fail(policy_refusal(policy, confining_key,
                               "a real MCP server runs outside the sandbox; give it a url"));
  }
  return sandbox::check_command(
      policy, {command.executable, {command.arguments.begin() + 1, command.arguments.end()}});
}

/// Whole lines only, since half of a secret would not be recognized.
std::string last_line_in(int file) {
  char buffer[2048];
  const off_t size = ::lseek(file, 0, SEEK_END);
  const off_t from = std::max<off_t>(0, size - static_cast<off_t>(sizeof buffer));
  const ssize_t count = ::pread(file, buffer, sizeof buffer, from);
  const auto lines = split(trim({buffer, static_cast<size_t>(std::max<ssize_t>(count, 0))}), '\n');
  return from == 0 || lines.size() > 1 ? std::string(lines.back()) : "";
}

}  // namespace

Result<ToolServers::Server> ToolServers::plan_server(const Scenario& scenario,
                                                     const ScriptedTool& tool,
                                                     const RunOptions& options) {
  const std::string place = to_string(tool.place);
  Server server;
  Variables variables{host_variables(scenario).values};
  for (const char* const name : kVariablesOfEveryServer) {
    if (const char* const value = std::getenv(name)) variables.environment[name] = value;
  }
  std::vector<std::string> names = tool.inherit_environment;
  for (const std::string& name : names) {
    const char* const value = std::getenv(name.c_str());
    if (value == nullptr)
      return fail(Status::kBadInput, "{}: inherit_environment: {} is not set", place,
                  printable(name));
    variables.environment[name] = value;
    if (is_credential_variable(name)) server.secrets.emplace_back(value);
  }
  variables.set_environment({tool.environment.begin(), tool.environment.end()}, true);
  for (const auto& [name, value] : tool.environment) names.push_back(name);
  for (const Policy* const policy : options.policies) {
    for (const std::string& name : names) RETAKE_TRY(sandbox::check_variable(*policy, name));
  }

  if (!tool.url.empty()) {
    const auto url = replay::parse_url(variables.expand(tool.url));
    if (!url || (url->scheme != "http" && url->scheme != "https")) {
      return fail(Status::kBadInput, "{}: url: expected one that starts with http:// or https://",
                  place);
    }
    server.url = *url;
    for (const auto& [name, value] : tool.headers)
      server.headers.emplace_back(name, variables.expand(value));
    return server;
  }
  process::SpawnPlan& command = server.command;
  for (const std::string& word : tool.command) command.arguments.push_back(variables.expand(word));
  const std::string& program = command.arguments.front();
  command.executable = contains(program, "/") ? program : find_on_own_path(program);
  if (!command.executable.starts_with('/') || ::access(command.executable.c_str(), X_OK) != 0) {
    return fail(Status::kBadInput,
                "{}: command: there is no program {} outside the run's own folders", place,
                printable(tool.command.front()));
  }
  command.folder = scenario.origin.folder;
  for (const auto& [name, value] : variables.environment)
    command.environment.push_back(format("{}={}", name, value));
  for (const Policy* const policy : options.policies)
    RETAKE_TRY(judge_server_command(*policy, command));
  return server;
}

Result<std::unique_ptr<ToolServers>> ToolServers::plan(const Scenario& scenario,
                                                       const RunOptions& options) {
  auto planned = std::make_unique<ToolServers>();
  for (const ScriptedTool& tool : scenario.replay.tools) {
    if (!tool.is_server()) continue;
    RETAKE_ASSIGN(planned->servers_[tool.name], plan_server(scenario, tool, options));
  }
  return planned;
}

Result<std::unique_ptr<replay::McpClient>> ToolServers::connect(const ScriptedTool& tool,
                                                                replay::Recording& recording) {
  const Server& server = servers_.at(tool.name);
  for (const std::string& secret : server.secrets) recording.credentials.learn_value(secret);
  if (!tool.url.empty()) {
    recording.credentials.learn({.url = server.url, .headers = server.headers});
    return std::make_unique<replay::McpClient>(recording.context, recording.upstream, server.url,
                                               server.headers);
  }
  if (!reaper_) {
    RETAKE_ASSIGN(reaper_, process::Reaper::start(recording.context.loop, {}));
  }
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return fail_errno("create", "a socket pair");
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const auto errors = std::make_shared<Fd>(::memfd_create("stderr", MFD_CLOEXEC));
  if (!*errors) return fail_errno("create", "a file in memory");
  process::SpawnPlan command = server.command;
  command.input = command.output = theirs.get();
  command.error = errors->get();
  RETAKE_TRY(reaper_->spawn(command, [](const process::ExitStatus&) {}));
  return std::make_unique<replay::McpClient>(recording.context, std::move(ours),
                                             [errors] { return last_line_in(errors->get()); });
}

void ToolServers::stop(Loop& loop, Clock& real_clock) {
  if (!reaper_) return;
  const auto wait = [&](Nanos longest) {
    const Alarm patience = real_clock.after(longest, [] {});
    while (!reaper_->childless() && !reaper_->lost() && patience.pending()) loop.run_once();
  };
  wait(kSecond);  // Their input has ended, which asks them to.
  if (!reaper_->childless()) reaper_->kill_all();
  wait(20 * kSecond);
  reaper_->dismiss();
}

}  // namespace retake::capture
