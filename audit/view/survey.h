#pragma once

#include <string>
#include <vector>

#include "audit/repository.h"

namespace retake::audit {

/// What one walk through a repository finds before a run. Paths are absolute.
struct Survey {
  /// What the user may change but a view would refuse to, since it belongs to another user or
  /// group, of whom the sandbox knows nothing.
  std::vector<std::string> foreign;
  std::vector<std::string> secret_files;
  /// Ignored files that a test runner would load. They steer the tests, and no diff shows them.
  std::vector<std::string> ignored_test_settings;
};

Survey survey_repository(Repository& repository, bool with_test_settings);

}  // namespace retake::audit
