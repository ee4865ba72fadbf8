#include "capture/isolation/container.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/encoding.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/isolation/approval.h"
#include "capture/isolation/container_message.h"
#include "capture/isolation/sandbox_paths.h"
#include "fsdiff/run_root.h"
#include "sandbox/container/bundle.h"
#include "sandbox/container/engine.h"
#include "sandbox/container/engine_process.h"

namespace retake::capture {
namespace {

constexpr uid_t kNobody = 65534;
/// Beyond the scenario's own deadlines, which the worker keeps.
constexpr Nanos kContainerGrace = 120 * kSecond;

/// The host's side of a run in a container. Its commands are found and judged in the image, so this
/// has only the programs that the host lends.
Plan plan_outside(const Scenario& scenario, const RunOptions& options) {
  std::vector<Problem> found_again_inside;
  Scenario outside = scenario;
  outside.required_programs.clear();
  Plan plan = make_plan(outside, options, found_again_inside);
  plan.commands.clear();
  plan.programs.clear();
  std::vector<std::string> named{options.executable, scenario.interpreter.at(0)};
  if (!scenario.command.empty()) named.push_back(scenario.command[0]);
  for (const Plan::PlannedStep& planned : plan.steps) {
    if (const auto* start = planned.step.as<verb::Start>()) named.push_back(start->command[0]);
  }
  for (const auto* programs : {&scenario.programs, &options.programs}) {
    for (const auto& [name, path] : *programs) named.push_back(path);
  }
  for (const std::string& written : named) {
    const std::string path = fill_host_folders(scenario, written);
    const bool is_images = sandbox::is_within_any(path, {"/usr", "/bin", "/sbin", "/lib", "/opt"});
    if (path.starts_with('/') && !is_images && path_exists(path)) plan.programs[path] = path;
  }
  return plan;
}

Result<> refuse_what_cannot_cross(const RunOptions& options) {
  const char* what = nullptr;
  if (options.audit) what = "an audit";
  if (options.driver != nullptr) what = "a live run";
  if (options.record_network) what = "--record-network";
  if (options.network.prune) what = "--prune-cassette";
  if (options.keep) what = "--keep";
  if (what == nullptr) return {};
  return fail(Status::kRefused, "{} is not possible with sandbox.image", what);
}

/// Never root. Where retake is, the owner of the working directory comes nearest.
void choose_user(const std::string& working_directory, sandbox::ContainerPlan& plan) {
  plan.user = ::geteuid();
  plan.group = ::getegid();
  if (plan.user != 0) return;
  struct stat info {};
  const bool has_owner = ::stat(working_directory.c_str(), &info) == 0 && info.st_uid != 0;
  plan.user = has_owner ? info.st_uid : kNobody;
  plan.group = has_owner && info.st_gid != 0 ? info.st_gid : kNobody;
}

/// A folder of root's that is closed to others, as mktemp makes them, is shown entry by entry.
void open_closed_folders(sandbox::FileRules& view) {
  constexpr size_t kMostEntries = 200;
  for (const std::string& path : std::set(view.readable)) {
    struct stat info {};
    if (::stat(path.c_str(), &info) != 0 || info.st_uid != 0 || (info.st_mode & S_IXOTH) != 0)
      continue;
    const auto names = list_folder(path);
    if (!names || names->size() > kMostEntries) continue;
    view.readable.erase(path);
    for (const std::string& name : *names) {
      // A link would be followed on the host, to what the scenario has not named.
      const std::string entry = join_path(path, name);
      if (::lstat(entry.c_str(), &info) == 0 && (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode))) {
        show_in_view(entry, view);
      }
    }
  }
}

sandbox::ContainerPlan plan_container(const RunDescription& run, const Approval& verdict) {
  sandbox::ContainerPlan plan{.name = "retake-" + to_hex(random_bytes(8)),
                              .view = make_view(run, verdict.request),
                              .own_network = !run.scenario.host_network,
                              .resources = verdict.decision.resources,
                              .arguments = {std::string(kContainerWorkerArgument)}};
  for (const std::string& path : verdict.request.read) show_in_view(path, plan.view);
  plan.view.readable.erase("/");
  choose_user(run.plan.working_directory, plan);
  if (::geteuid() == 0) open_closed_folders(plan.view);
  return plan;
}

ContainerJob make_order(const RunDescription& run, const Approval& verdict) {
  ContainerJob order{run.scenario, run.options, run.options.follow != nullptr};
  order.scenario.resources = verdict.decision.resources;
  order.scenario.timeout_ms = verdict.decision.timeout_ms;
  order.scenario.grace_for_load_ms = verdict.decision.longest_ms - verdict.decision.timeout_ms;
  order.scenario.sandbox.write = {verdict.request.written.begin(), verdict.request.written.end()};
  for (const Policy* policy : run.options.policies) order.policies.push_back(*policy);
  if (const char* home = std::getenv("HOME")) order.environment["HOME"] = home;
  order.environment.insert(run.plan.inherited.begin(), run.plan.inherited.end());
  return order;
}

void describe_container(const sandbox::Image& image, const Scenario& scenario, Evidence& evidence) {
  const auto took = [&](const char* key, std::string_view what) {
    evidence.enforcement[key] = {Enforcement::Level::kEnforced,
                                 format("{}: {}", image.engine_name(), what)};
  };
  if (!scenario.host_network) took("network", "no network but the loopback");
  took("filesystem", "read-only root, not root, no capabilities, no new privileges");
  took("process_cleanup", "the container is removed");
  evidence.manifest["sandbox"] = "container";
  evidence.manifest["container_engine"] = image.engine_name();
  evidence.manifest["image"] = scenario.sandbox.image;
  evidence.manifest["image_id"] = image.id;
  evidence.manifest["image_digest"] = image.digest;
}

Result<RunResult> run_worker(const RunDescription& run, const Approval& verdict,
                             const sandbox::Image& image) {
  RETAKE_TRY(make_writable_paths(verdict.request));
  RETAKE_ASSIGN(const auto workspace, fsdiff::RunRoot::create());
  sandbox::ContainerPlan plan = plan_container(run, verdict);
  // Any other number would be a stranger to the user's files.
  if (::geteuid() != 0 && sandbox::maps_user_to_root(image)) plan.user = plan.group = 0;
  plan.bundle = workspace->paths().bin();
  RETAKE_TRY(sandbox::make_bundle(plan.bundle));

  // Each line of `setup` and `shell`, and each service, may take as long as the target.
  const auto parts = std::ssize(run.scenario.setup) + std::ssize(run.scenario.services) + 2;
  sandbox::EngineCall call{
      .patience = parts * verdict.decision.longest_ms * kMillisecond + kContainerGrace,
      .on_error_output = run.options.follow};
  RETAKE_ASSIGN(call.words, sandbox::run_command(image, plan));
  call.input = encode_order(make_order(run, verdict));
  const auto baseline = guard_baseline(run.scenario, plan.view);
  (void)verdict.log.write("start", Json::object({{"container", plan.name}, {"image", image.id}}));
  RETAKE_ASSIGN(const sandbox::EngineAnswer answer, sandbox::call_engine(call));
  if (answer.code != 0) sandbox::remove_container(image, plan.name);
  (void)verdict.log.write("cleanup", Json::object({{"container", plan.name}}));

  auto result = decode_run_result(answer.output);
  if (!result) {
    // 125 to 127 are the engine's own, for a container that it could not start.
    const bool never_started = answer.code >= 125 && answer.code <= 127;
    result = RunResult{.problems = {{never_started ? Status::kRefused : Status::kInconclusive,
                                     format("{} {}", image.engine_name(),
                                            never_started ? "could not start the container"
                                                          : "lost the container's worker"),
                                     std::string(trim(answer.error_output))}}};
  }
  if (auto tampered = restore_baseline(baseline)) result->problems.push_back(*tampered);
  result->cancelled_by = answer.cancelled_by;
  return result;
}

Result<RunResult> judge_and_run(const Scenario& scenario, const RunOptions& options) {
  const Plan plan = plan_outside(scenario, options);
  const RunDescription run{scenario, options, plan};
  RETAKE_TRY(refuse_what_cannot_cross(options));
  RETAKE_ASSIGN(const Approval verdict, judge_run(run, false));
  const auto image = sandbox::find_image(scenario.sandbox.image);
  if (!image) return fail(verdict.log_refusal(image.error()));
  RETAKE_ASSIGN(RunResult result, run_worker(run, verdict, *image));
  for (const Problem& problem : result.problems) {
    if (problem.status == Status::kRefused) verdict.log_refusal({problem.summary});
  }
  if (result.capture && result.capture->evidence) {
    describe_container(*image, scenario, *result.capture->evidence);
  }
  return result;
}

}  // namespace

bool needs_container(const Scenario& scenario) {
  return !scenario.sandbox.image.empty() && !is_container_worker();
}

RunResult run_in_container(const Scenario& scenario, const RunOptions& options) {
  auto result = judge_and_run(scenario, options);
  if (result) return std::move(*result);
  return {.problems = {{result.error().status, result.error().message}}};
}

std::vector<Problem> check_for_container(const Scenario& scenario, const RunOptions& options) {
  const Plan plan = plan_outside(scenario, options);
  const auto verdict = judge_run({scenario, options, plan}, true);
  if (verdict) return {};
  return {{verdict.error().status, verdict.error().message}};
}

}  // namespace retake::capture
