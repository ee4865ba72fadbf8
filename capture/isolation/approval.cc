#include "capture/isolation/approval.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "schemas/names.h"

namespace retake::capture {
namespace {

Json describe_request(const sandbox::PolicyRequest& request) {
  std::vector<std::string> executables;
  for (const sandbox::Command& command : request.commands) {
    const bool is_new = std::count(executables.begin(), executables.end(), command.executable) == 0;
    if (is_new && !command.executable.empty()) executables.push_back(command.executable);
  }
  const std::vector<std::string> variables(request.variables.begin(), request.variables.end());
  return Json::object({{"executables", executables}, {"environment", variables}});
}

Result<> log_decision(const sandbox::AuditLog& log, const sandbox::PolicyRequest& request,
                      const Result<sandbox::Decision>& decision) {
  if (log.empty()) return {};
  Json details = Json::object({{"decision", decision ? "allowed" : "refused"}});
  if (decision) {
    details.set("sandbox_mode", name_of(decision->mode));
  } else {
    details.set("reason", decision.error().message);
  }
  const Json asked = describe_request(request);
  for (const JsonMember& member : asked.members()) details.set(member.key, member.value);
  return log.write("decision", details);
}

}  // namespace

Error Approval::log_refusal(Error error) const {
  (void)log.write("decision", Json::object({{"decision", "refused"}, {"reason", error.message}}));
  return error;
}

Result<Approval> judge_run(const RunDescription& run, bool only_checking) {
  RETAKE_ASSIGN(sandbox::PolicyRequest request, make_request(run));
  auto decision = sandbox::decide(run.options.policies, run.scenario, request);
  sandbox::AuditLog log;
  if (!only_checking) {
    const Scenario::Origin& origin = run.scenario.origin;
    const std::string id = origin.path + (origin.case_name.empty() ? "" : "#") + origin.case_name;
    RETAKE_ASSIGN(log, sandbox::AuditLog::open(run.options.policies, id));
    RETAKE_TRY(log_decision(log, request, decision));
  }
  if (!decision) return fail(std::move(decision.error()));
  return Approval{std::move(request), std::move(*decision), std::move(log)};
}

Result<> make_writable_paths(const sandbox::PolicyRequest& request) {
  for (const std::string& path : request.written) {
    if (!path_exists(path)) RETAKE_TRY(make_folders(path));
  }
  return {};
}

std::optional<sandbox::BaselineGuard> guard_baseline(const Scenario& scenario,
                                                     const sandbox::FileRules& view) {
  if (scenario.origin.baseline_path.empty() || view.writable.empty()) return std::nullopt;
  std::string real = sandbox::follow_path(scenario.origin.baseline_path).real;
  if (!sandbox::is_within_any(real, view.writable)) return std::nullopt;
  return sandbox::BaselineGuard(std::move(real));
}

std::optional<Problem> restore_baseline(const std::optional<sandbox::BaselineGuard>& guard) {
  if (!guard) return std::nullopt;
  const Result<bool> restored = guard->restore();
  if (restored && !*restored) return std::nullopt;
  return Problem{Status::kFailed,
                 format("the run changed its own baseline {}", printable(guard->path())),
                 restored ? "It has been put back." : restored.error().message};
}

}  // namespace retake::capture
