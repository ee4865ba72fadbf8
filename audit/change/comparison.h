#pragma once

#include <string>
#include <vector>

#include "audit/change/behaviour.h"
#include "audit/change/test_edits.h"
#include "audit/findings/finding.h"

namespace retake::audit {

/// What a change does that its base did not. All of it is normalized.
struct Comparison {
  struct Row {
    std::vector<std::string> added;
    std::vector<std::string> gone;
  };

  std::string commit;
  /// Such as "code 0" or "SIGSEGV"; "not started" where the base lacks the command.
  std::string exit_before;
  std::string exit_after;
  std::array<Row, std::size(kActivities)> rows;
  std::vector<AuditFinding> known_findings;  ///< The base has them too.
  std::vector<AuditFinding> gone_findings;
  std::vector<TestEdit> test_edits;
  size_t scenarios_run = 0;
  size_t scenarios_failed = 0;  ///< With the new code alone.
};

void compare_behaviour(const Behaviour& before, const Behaviour& after, Comparison& comparison);

/// Moves those of `findings` that the base has too into `comparison`. A leaked secret stays.
void keep_new_findings(const std::vector<AuditFinding>& before, std::vector<AuditFinding>& findings,
                       Comparison& comparison);

}  // namespace retake::audit
