#pragma once

#include <string>
#include <vector>

#include "audit/repository.h"
#include "capture/run_options.h"
#include "report/results.h"
#include "sandbox/files/throwaway.h"

namespace retake::cli {

/// The scenario files that the commit has under the audited folder, from the top of the repository.
Result<std::vector<std::string>> scenarios_of_commit(audit::Repository& repository,
                                                     const std::string& commit);

/// What `retake test` says of `scenarios` at `top`, in the full sandbox, were the folders as in
/// `view`.
Result<std::vector<report::ScenarioResult>> test_in_view(const sandbox::Throwaway& view,
                                                         const std::vector<std::string>& hidden,
                                                         const std::string& top,
                                                         const std::vector<std::string>& scenarios,
                                                         const capture::RunOptions& options);

}  // namespace retake::cli
