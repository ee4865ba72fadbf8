#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/findings/rules.h"
#include "base/json.h"
#include "schemas/capture.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

namespace retake::audit {

enum class Verdict { kPass, kFail, kTimeout, kError };
/// "PASS", "FAIL", "TIMEOUT" or "ERROR".
std::string_view name_of(Verdict verdict);

/// What a reviewer needs of an audit. All of it is normalized, and none of it is safe to print.
struct Summary {
  struct Program {
    std::string name;
    size_t runs = 0;
  };

  Verdict verdict = Verdict::kError;
  Status status = Status::kInconclusive;
  std::string reason;
  bool command_failed = false;
  bool changed_tree = false;         ///< There is a finding of tree-modified or head-moved.
  bool only_truncated = false;       ///< It would have passed, had no budget been too small.
  std::vector<std::string> command;  ///< As it was given; the caller fills it in.
  std::vector<Finding> findings;
  std::vector<Program> programs;           ///< In order of their first run.
  std::vector<std::string> files_changed;  ///< Such as "modified a.txt"; git's own come last.
  std::vector<std::string> hosts;
  std::map<std::string, std::int64_t> resources;
  std::vector<std::string> not_observed;
  std::vector<std::string> output_end;  ///< The last lines.
};

/// `capture` has its evidence and findings. A finding of `fail_on` or above fails the audit.
Summary summarize(const Scenario& scenario, const Capture& capture,
                  const std::vector<Problem>& problems, std::optional<Severity> fail_on);
/// For a target that never started.
Summary summarize_problems(const std::vector<Problem>& problems);

/// Which of network, filesystem and process_cleanup were not fully enforced.
std::vector<std::string> unenforced_guards(const Evidence& evidence);

/// Bounded.
Json to_json(const Summary& summary);

}  // namespace retake::audit
