#pragma once

#include <string>
#include <vector>

#include "audit/findings/finding.h"
#include "audit/repository.h"
#include "schemas/policy.h"

namespace retake::audit {

struct UsedException {
  AuditException exception;
  std::vector<std::string> findings;  ///< Their messages.
};

/// Those of the policies that lie outside the repository, and those in retake-audit.yaml as the
/// commit `base` has it. `base` may be empty.
Result<std::vector<AuditException>> load_exceptions(Repository& repository, const std::string& base,
                                                    const std::vector<const Policy*>& policies);

/// Takes out the findings that an exception accepts.
std::vector<UsedException> apply_exceptions(const std::vector<AuditException>& exceptions,
                                            std::vector<AuditFinding>& findings);

}  // namespace retake::audit
