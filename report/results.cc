#include "report/results.h"

namespace retake::report {

std::string_view name_of(Outcome outcome) {
  static constexpr std::string_view kNames[kOutcomeCount] = {
      "passed", "updated", "skipped", "failed", "invalid", "refused", "inconclusive", "not_run"};
  return kNames[static_cast<size_t>(outcome)];
}

Status status_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::kFailed: return Status::kFailed;
    case Outcome::kInvalid: return Status::kBadInput;
    case Outcome::kRefused: return Status::kRefused;
    case Outcome::kInconclusive: return Status::kInconclusive;
    default: return Status::kPassed;
  }
}

Outcome outcome_of(Status status) {
  switch (status) {
    case Status::kPassed: return Outcome::kPassed;
    case Status::kFailed: return Outcome::kFailed;
    case Status::kBadInput: return Outcome::kInvalid;
    case Status::kRefused: return Outcome::kRefused;
    default: return Outcome::kInconclusive;
  }
}

std::string scenario_id(const std::string& path, const std::string& case_name) {
  return case_name.empty() ? path : path + "#" + case_name;
}

size_t SuiteResult::size() const {
  size_t total = 0;
  for (const size_t some : counts) total += some;
  return total;
}

Status SuiteResult::status() const {
  Status total = interrupted ? Status::kInconclusive : Status::kPassed;
  for (size_t i = 0; i < kOutcomeCount; ++i) {
    if (counts[i] > 0) total = combine(total, status_of(static_cast<Outcome>(i)));
  }
  return total;
}

}  // namespace retake::report
