#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/change/comparison.h"
#include "audit/change/exceptions.h"
#include "schemas/capture.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

namespace retake::audit {

enum class Verdict { kPass, kFail, kTimeout, kError };
/// "PASS", "FAIL", "TIMEOUT" or "ERROR".
std::string_view name_of(Verdict verdict);

/// What a reviewer needs of an audit. All of it is normalized, and none of it is safe to print.
struct Summary {
  Verdict verdict = Verdict::kError;
  Status status = Status::kInconclusive;
  std::string reason;
  bool command_failed = false;
  bool only_truncated = false;       ///< It would have passed, had no budget been too small.
  std::vector<std::string> command;  ///< As it was given.
  /// Those that count: neither accepted by an exception, nor the base's too.
  std::vector<AuditFinding> findings;
  std::vector<UsedException> exceptions;
  std::optional<Comparison> against;
  std::vector<ProgramRuns> programs;
  std::vector<std::string> files_changed;
  std::vector<std::string> hosts;
  std::map<std::string, std::int64_t> resources;
  std::vector<std::string> not_observed;
  std::vector<std::string> output_end;  ///< The last lines.
};

/// How the run ended, for a comparison: "code 0", "SIGSEGV" or "timeout".
std::string exit_text(const Capture& capture);
/// Why the command counts as failed, or "".
std::string failure_of(const Scenario& scenario, const Capture& capture,
                       const std::vector<Problem>& problems);

/// Fills in the verdict and what the capture tells. `summary` has its findings, and one of
/// `fail_on` or above fails the audit. So does a failure of the command, unless it is
/// `failure_of_base`.
void conclude(Summary& summary, const Scenario& scenario, const Capture& capture,
              std::vector<Problem> problems, std::optional<Severity> fail_on,
              const std::string& failure_of_base);
/// For a target that never started.
Summary summarize_problems(const std::vector<Problem>& problems);

/// Which of network, filesystem and process_cleanup were not fully enforced.
std::vector<std::string> unenforced_guards(const Evidence& evidence);

}  // namespace retake::audit
