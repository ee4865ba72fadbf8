#pragma once

#include <string>

#include "report/results.h"

// The reports that CI systems read.

namespace retake::report {

std::string junit_report(const SuiteResult& suite);
/// TAP version 13.
std::string tap_report(const SuiteResult& suite);
/// Workflow commands for GitHub Actions. Files count from `repository`, an absolute path.
/// A step shows ten of a kind, so there are no more.
std::string github_report(const SuiteResult& suite, const std::string& repository);
/// Markdown for the job's summary, with all that did not pass and all orphans, in at most `room`
/// bytes. Empty where there are none.
std::string github_summary(const SuiteResult& suite, size_t room);

}  // namespace retake::report
