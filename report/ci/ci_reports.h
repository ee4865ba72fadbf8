#pragma once

#include <string>

#include "report/results.h"

// The reports that CI systems read.

namespace retake::report {

std::string junit_report(const SuiteResult& suite);
/// TAP version 13.
std::string tap_report(const SuiteResult& suite);
/// Workflow commands for GitHub Actions. Files count from `repository`, an absolute path.
std::string github_report(const SuiteResult& suite, const std::string& repository);

}  // namespace retake::report
