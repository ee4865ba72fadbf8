#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/attestation/tree_digest.h"
#include "audit/summary.h"
#include "base/json.h"
#include "schemas/policy.h"

namespace retake::audit {

/// All that a statement is made from.
struct AttestationInput {
  const Summary& summary;
  const TreeFacts& tree;
  const Capture* capture;           ///< Null where the target never started.
  std::string capture_sha256;       ///< Of the file, as it is written.
  std::string base_capture_sha256;  ///< Empty where no base was run.
  std::vector<const Policy*> policies;
  /// The operator's flags that bear on the verdict.
  std::string fail_on;
  std::vector<std::string> allow_change;
  std::vector<std::string> allow_write;
};

/// Why a person must look before this is merged; none where it is fit for an automatic merge.
std::vector<std::string> merge_blockers(const AttestationInput& attested);

/// An in-toto statement, version 1.
Json make_statement(const AttestationInput& attested);

/// What a statement of ours claims.
struct Claims {
  std::string status;
  std::string reason;
  std::string commit;
  std::string against;  ///< The base's commit, or empty.
  size_t exceptions = 0;
  std::string tree_sha256;
  std::string capture_sha256;
  std::string base_capture_sha256;
  bool fit_for_merge = false;
  std::vector<std::string> merge_blockers;
};

/// Fails, as bad input, for any other document.
Result<Claims> read_statement(const Json& statement);

}  // namespace retake::audit
