#include <unistd.h>

#include <algorithm>

#include "audit/summary_json.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/audit/attest.h"
#include "cli/audit/audit_run.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/target_flags.h"
#include "report/audit_text.h"
#include "report/ci/audit_markdown.h"
#include "report/ci/sarif.h"
#include "schemas/capture_file.h"
#include "schemas/enum_names.h"

namespace retake::cli {
namespace {

/// Where each product of an audit goes; empty for one that was not asked for.
struct AuditOutputs {
  std::string capture;
  std::string base_capture;
  std::string attestation;
  std::string patch;
  std::string sarif;
  std::string json;
  std::string markdown;

  std::vector<std::string> paths() const {
    std::vector<std::string> all = {capture, base_capture, attestation, patch,
                                    sarif,   json,         markdown};
    std::erase(all, "");
    return all;
  }
};

Result<AuditOutputs> read_audit_outputs(const Arguments& arguments) {
  AuditOutputs outputs{.capture = arguments.value("--output"),
                       .base_capture = arguments.value("--base-output"),
                       .attestation = arguments.value("--attest"),
                       .patch = arguments.value("--patch")};
  for (const std::string& report : arguments.values("--report")) {
    const size_t equals = std::min(report.find('='), report.size());
    const std::string kind = to_lower(report.substr(0, equals));
    std::string* path = kind == "sarif"      ? &outputs.sarif
                        : kind == "json"     ? &outputs.json
                        : kind == "markdown" ? &outputs.markdown
                                             : nullptr;
    if (path == nullptr || equals + 1 >= report.size()) {
      return fail(Status::kBadInput,
                  "--report takes sarif=FILE, json=FILE or markdown=FILE, not `{}`", report);
    }
    if (!path->empty()) return fail(Status::kBadInput, "--report names {} twice", kind);
    *path = report.substr(equals + 1);
  }
  const std::vector<std::string> paths = outputs.paths();
  for (auto path = paths.begin(); path != paths.end(); ++path) {
    RETAKE_TRY(check_output_path(*path));
    const auto is_same = [&](const std::string& other) { return is_same_output(*path, other); };
    if (std::any_of(paths.begin(), path, is_same)) {
      return fail(Status::kBadInput, "two outputs would both go to {}", *path);
    }
    if (arguments.has("--key") && is_same(arguments.value("--key"))) {
      return fail(Status::kBadInput, "{} is the signing key; choose another file", *path);
    }
  }
  for (const char* flag : {"--key", "--base"}) {
    if (arguments.has(flag) && outputs.attestation.empty()) {
      return fail(Status::kBadInput, "{} is for an attestation; add --attest FILE", flag);
    }
  }
  if (arguments.has("--base-output") && !arguments.has("--against")) {
    return fail(Status::kBadInput, "--base-output is for the run of --against REV");
  }
  if (arguments.has("--base") && arguments.has("--against")) {
    return fail(Status::kBadInput, "--against names the base already; leave out --base");
  }
  return outputs;
}

Result<AuditRequest> read_audit_request(const Arguments& arguments) {
  if (arguments.operands.empty() == arguments.program.empty()) {
    return fail(Status::kBadInput, "give either a scenario, or a command after --");
  }
  AuditRequest request{.command = arguments.program,
                       .scenario_path = arguments.operands.empty() ? "" : arguments.operands[0],
                       .allow_change = arguments.values("--allow-change"),
                       .against = arguments.value("--against"),
                       .base = arguments.value("--base"),
                       .wants_tree = arguments.has("--attest"),
                       .wants_patch = arguments.has("--patch")};
  RETAKE_ASSIGN(request.folder, real_path("."));
  if (arguments.has("--fail-on")) request.fail_on = severity_named(arguments.value("--fail-on"));
  RETAKE_ASSIGN(const auto seconds, arguments.integer("--timeout", 1, 3600));
  if (seconds) request.timeout_ms = *seconds * 1000;
  if (arguments.has("--key")) request.hide.push_back(absolute_path(arguments.value("--key")));
  return request;
}

/// The scenario, or the first word of the command that names a file, from the top of the
/// repository.
std::string entry_point_of(const AuditRequest& request) {
  const audit::Repository repository(request.folder);
  for (const std::string& word :
       request.command.empty() ? std::vector{request.scenario_path} : request.command) {
    const std::string path = absolute_path(word);
    if (is_within(path, repository.top()) && path_exists(path) && !is_folder(path)) {
      return relative_path(path, repository.top());
    }
  }
  return relative_path(request.folder, repository.top());
}

/// Each file that was asked for, with its content.
std::vector<std::pair<std::string, std::string>> audit_files(const AuditOutputs& outputs,
                                                             const AuditRequest& request,
                                                             const AuditResult& result) {
  std::vector<std::pair<std::string, std::string>> files;
  const auto add = [&](const std::string& path, const auto& make) {
    if (!path.empty()) files.emplace_back(path, make());
  };
  if (result.capture) add(outputs.capture, [&] { return write_capture(*result.capture, true); });
  if (result.base_capture)
    add(outputs.base_capture, [&] { return write_capture(*result.base_capture, true); });
  if (result.patch) add(outputs.patch, [&] { return result.patch->text; });
  add(outputs.sarif, [&] { return report::audit_sarif(result.summary, entry_point_of(request)); });
  add(outputs.json,
      [&] { return to_pretty_json(audit::to_json(result.summary, audit::kWholeLists)); });
  add(outputs.markdown, [&] { return report::audit_markdown(result.summary); });
  return files;
}

Result<Status> audit_command(const Arguments& arguments) {
  RETAKE_ASSIGN(AuditRequest request, read_audit_request(arguments));
  RETAKE_ASSIGN(const AuditOutputs outputs, read_audit_outputs(arguments));
  RETAKE_ASSIGN(TargetOptions target, read_target_flags(arguments));
  if (arguments.has("--follow")) target.run.follow = print_to_stderr;
  if (arguments.has("--key")) RETAKE_TRY(check_signing_key(arguments.value("--key")));
  const std::vector<std::string> paths = outputs.paths();
  for (const std::string& path : paths) request.outputs.push_back(absolute_path(path));

  const AuditResult result = run_audit(request, target.run);
  // The report's first line has room for one problem, without its detail.
  const std::vector<Problem>& problems = result.problems;
  if (!result.capture || problems.size() > 1 ||
      (!problems.empty() &&
       (!problems[0].detail.empty() || problems[0].status != Status::kFailed))) {
    say_problems(problems);
  }
  Status status = result.summary.status;
  if (status == Status::kBadInput) return status;

  const auto settle = [&](const Result<>& written) {
    if (!written) say(written.error().message);
    if (!written) status = combine(status, written.error().status);
  };
  for (const auto& [path, content] : audit_files(outputs, request, result))
    settle(write_output(path, content));
  if (result.patch && !result.patch->left_out.empty()) {
    say("the patch leaves out what holds a secret: " + join(result.patch->left_out, ", "));
  }
  const bool output_is_data = std::any_of(paths.begin(), paths.end(), means_standard_output);
  std::string text =
      report::audit_text(result.summary, use_color(output_is_data ? STDERR_FILENO : STDOUT_FILENO));
  if (result.tree) {
    const Attestation attestation = attest(request, result, target.run);
    settle(sign_attestation(attestation, arguments.value("--key"))
               .and_then([&](const std::string& file) {
                 return write_output(outputs.attestation, file);
               }));
    const std::vector<std::string>& blockers = attestation.merge_blockers;
    text += format("Auto-merge    {}\n", blockers.empty() ? "yes" : "no: " + join(blockers, "; "));
  }
  if (output_is_data) {
    print_to_stderr(text);
  } else if (result.capture) {
    settle(print(text));
  }
  return status;
}

Command describe_audit() {
  Command command{
      .usage = "[SCENARIO | -- CMD...]",
      .description =
          "Runs an untrusted program in the sandbox, traced, in a throw-away view of the current "
          "repository, and says what it did. The repository itself is not changed, and its "
          "retake.yaml is not used.\n"
          "The audit fails on a finding of the level --fail-on or above, and when the command "
          "fails. With --against, only what is new since that revision fails it, and any secret "
          "that leaks.",
      .most_operands = 1,
      .takes_program = true,
      .flags = {{.name = "--against",
                 .value = "REV",
                 .help = "Run this revision too, and report what is new and what is gone"},
                {.name = "--output",
                 .value = "FILE",
                 .help = "Write the capture, with its findings",
                 .letter = 'o'},
                {.name = "--base-output",
                 .value = "FILE",
                 .help = "Write the capture of the run of --against"},
                {.name = "--patch",
                 .value = "FILE",
                 .help = "Write the run's changes as a patch for git apply"},
                {.name = "--report",
                 .value = "KIND=FILE",
                 .help = "Write a report: sarif, json or markdown",
                 .repeatable = true},
                {.name = "--fail-on",
                 .value = "SEVERITY",
                 .help = "The lowest severity that fails the audit (default medium)",
                 .choices = {"info", "low", "medium", "high", "critical", "never"}},
                {.name = "--allow-change",
                 .value = "GLOB",
                 .help = "Files that the program may change, such as build/ or '~/.local'",
                 .repeatable = true},
                {.name = "--timeout",
                 .value = "SECONDS",
                 .help = "End the program after this long (default 1800)"},
                {.name = "--follow",
                 .help = "Show the program's output on standard error as it comes"},
                {.name = "--attest", .value = "FILE", .help = "Write an in-toto attestation"},
                {.name = "--base", .value = "REV", .help = "Attest the diff from this commit too"},
                {.name = "--key",
                 .value = "FILE",
                 .help = "Sign the attestation with this Ed25519 key"}},
      .run = audit_command};
  add_target_flags(command);
  return command;
}

const CommandEntry kAuditEntry("audit", "Run an untrusted program confined and say what it did",
                               describe_audit);

}  // namespace
}  // namespace retake::cli
