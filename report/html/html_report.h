#pragma once

#include <string>

#include "report/results.h"
#include "schemas/capture.h"

// Pages that need no other file and no network.

namespace retake::report {

std::string html_report(const SuiteResult& suite);
std::string html_capture(const Capture& capture, const std::string& title);

}  // namespace retake::report
