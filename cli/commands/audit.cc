#include <unistd.h>

#include <algorithm>

#include "audit/attestation/attestation.h"
#include "audit/attestation/envelope.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "cli/audit_run.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/target_flags.h"
#include "cli/worker.h"
#include "report/audit_text.h"
#include "report/ci/sarif.h"
#include "schemas/capture_file.h"
#include "schemas/enum_names.h"

namespace retake::cli {
namespace {

/// Where each product of an audit goes; empty for one that was not asked for.
struct AuditOutputs {
  std::string capture;
  std::string sarif;
  std::string json;
  std::string attestation;

  std::vector<std::string> paths() const {
    std::vector<std::string> all = {capture, sarif, json, attestation};
    std::erase(all, "");
    return all;
  }
};

Result<AuditOutputs> read_audit_outputs(const Arguments& arguments) {
  AuditOutputs outputs{.capture = arguments.value("--output"),
                       .attestation = arguments.value("--attest")};
  for (const std::string& report : arguments.values("--report")) {
    const size_t equals = std::min(report.find('='), report.size());
    const std::string kind = to_lower(report.substr(0, equals));
    if ((kind != "sarif" && kind != "json") || equals + 1 >= report.size()) {
      return fail(Status::kBadInput, "--report takes sarif=FILE or json=FILE, not `{}`", report);
    }
    std::string& path = kind == "sarif" ? outputs.sarif : outputs.json;
    if (!path.empty()) return fail(Status::kBadInput, "--report names {} twice", kind);
    path = report.substr(equals + 1);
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
  return outputs;
}

Result<AuditRequest> read_audit_request(const Arguments& arguments) {
  if (arguments.operands.empty() == arguments.program.empty()) {
    return fail(Status::kBadInput, "give either a scenario, or a command after --");
  }
  AuditRequest request{.command = arguments.program,
                       .scenario_path = arguments.operands.empty() ? "" : arguments.operands[0],
                       .allow_change = arguments.values("--allow-change")};
  RETAKE_ASSIGN(request.folder, real_path("."));
  if (arguments.has("--fail-on")) request.fail_on = severity_named(arguments.value("--fail-on"));
  RETAKE_ASSIGN(const auto seconds, arguments.integer("--timeout", 1, 3600));
  if (seconds) request.timeout_ms = *seconds * 1000;
  if (arguments.has("--key")) request.hide.push_back(absolute_path(arguments.value("--key")));
  return request;
}

/// In a worker, so that the key is in no memory that the run's processes are forked from.
Result<> check_signing_key(const std::string& path) {
  RETAKE_ASSIGN(const std::string error, ask_worker([&] {
                  const auto key = audit::SigningKey::load_private(path);
                  return key ? std::string("ok") : key.error().message;
                }));
  return error == "ok" ? Result<>() : fail(Error{error, Status::kBadInput});
}

/// Taken before the run, so that a wrong --base costs nothing.
Result<audit::TreeFacts> prepare_attestation(const Arguments& arguments,
                                             const AuditRequest& request,
                                             const AuditOutputs& outputs) {
  std::set<std::string> left_out(request.hide.begin(), request.hide.end());
  for (const std::string& path : outputs.paths()) left_out.insert(absolute_path(path));
  if (arguments.has("--key")) RETAKE_TRY(check_signing_key(arguments.value("--key")));
  audit::Repository repository(request.folder);
  return audit::digest_tree(repository, arguments.value("--base"), left_out);
}

Result<> write_attestation(const audit::AttestationInput& attested, const std::string& key_path,
                           const std::string& path) {
  const Json statement = audit::make_statement(attested);
  if (key_path.empty()) return write_output(path, to_pretty_json(statement));
  RETAKE_ASSIGN(const auto key, audit::SigningKey::load_private(key_path));
  RETAKE_ASSIGN(const auto envelope, audit::Envelope::sign(to_json(statement), key));
  return write_output(path, to_pretty_json(envelope.to_json()));
}

/// The scenario, or the first word of the command that names a file of the folder.
std::string entry_point_of(const AuditRequest& request) {
  for (const std::string& word :
       request.command.empty() ? std::vector{request.scenario_path} : request.command) {
    const std::string path = absolute_path(word);
    if (is_within(path, request.folder) && path_exists(path) && !is_folder(path)) {
      return relative_path(path, request.folder);
    }
  }
  return ".";
}

Result<Status> audit_command(const Arguments& arguments) {
  RETAKE_ASSIGN(const AuditRequest request, read_audit_request(arguments));
  RETAKE_ASSIGN(const AuditOutputs outputs, read_audit_outputs(arguments));
  RETAKE_ASSIGN(TargetOptions target, read_target_flags(arguments));
  if (arguments.has("--follow")) target.run.follow = print_to_stderr;
  std::optional<audit::TreeFacts> tree;
  if (!outputs.attestation.empty()) {
    RETAKE_ASSIGN(tree, prepare_attestation(arguments, request, outputs));
  }

  const AuditResult result = run_audit(request, target.run);
  // The report's first line has room for one problem, without its detail.
  const std::vector<Problem>& problems = result.problems;
  if (!result.capture || problems.size() > 1 ||
      (!problems.empty() && !problems[0].detail.empty())) {
    say_problems(problems);
  }
  Status status = result.summary.status;
  if (status == Status::kBadInput) return status;

  const auto settle = [&](const Result<>& written) {
    if (!written) say(written.error().message);
    if (!written) status = combine(status, written.error().status);
  };
  const bool needs_capture = result.capture && (tree || !outputs.capture.empty());
  const std::string capture = needs_capture ? write_capture(*result.capture, true) : "";
  if (needs_capture && !outputs.capture.empty()) settle(write_output(outputs.capture, capture));
  if (!outputs.sarif.empty()) {
    settle(
        write_output(outputs.sarif, report::audit_sarif(result.summary, entry_point_of(request))));
  }
  if (!outputs.json.empty())
    settle(write_output(outputs.json, to_pretty_json(audit::to_json(result.summary))));

  const std::vector<std::string> paths = outputs.paths();
  const bool output_is_data = std::any_of(paths.begin(), paths.end(), means_standard_output);
  std::string text =
      report::audit_text(result.summary, use_color(output_is_data ? STDERR_FILENO : STDOUT_FILENO));
  if (tree) {
    const audit::AttestationInput attested{
        result.summary,
        *tree,
        result.capture ? &*result.capture : nullptr,
        sha256_hex(capture),
        target.run.policies,
        std::string(request.fail_on ? name_of(*request.fail_on) : "never"),
        request.allow_change,
        target.run.allow_write};
    settle(write_attestation(attested, arguments.value("--key"), outputs.attestation));
    const std::vector<std::string> blockers = audit::merge_blockers(attested);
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
          "folder, and says what it did. The folder itself is not changed, and its retake.yaml and "
          "git configuration are not used.\n"
          "The audit fails on a finding of the level --fail-on or above, and when the command "
          "fails.",
      .most_operands = 1,
      .takes_program = true,
      .flags = {{.name = "--output",
                 .value = "FILE",
                 .help = "Write the capture, with its findings",
                 .letter = 'o'},
                {.name = "--report",
                 .value = "KIND=FILE",
                 .help = "Write a report: sarif or json",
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
