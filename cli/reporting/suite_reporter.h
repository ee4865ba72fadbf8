#pragma once

#include <vector>

#include "cli/reporting/progress_line.h"
#include "cli/reporting/report_files.h"
#include "cli/reporting/result_buffer.h"
#include "cli/suite/scenario_test.h"

namespace retake::cli {

/// Takes a suite's answers in any order, shows them in the suite's, and writes the reports.
class SuiteReporter {
 public:
  /// `heading` has all but the results. With `quiet`, no line is shown for what passed.
  SuiteReporter(size_t count, report::SuiteResult heading, const ReportFiles& reports, bool quiet);

  bool color() const { return color_; }
  /// False once the output is closed or full.
  bool can_print() const { return can_print_; }
  bool has(size_t index) const { return answers_.has(index); }
  report::SuiteResult& suite() { return suite_; }

  void show_running(std::string_view id);
  void add(size_t index, TestAnswer answer);
  /// Every index must have its answer. Returns the exit status.
  Status finish();

 private:
  TestAnswer answer_at(size_t index) const;
  void show_line(const report::ScenarioResult& result);
  void show_sections();
  void show(std::string_view text);

  const size_t count_;
  report::SuiteResult suite_;
  const ReportFiles& reports_;
  const bool quiet_;
  const int fd_;  ///< Standard error where a report takes standard output.
  const bool color_;
  bool can_print_ = true;
  ResultBuffer answers_;
  size_t shown_ = 0;
  std::vector<size_t> not_passed_;
  ProgressLine progress_;
};

void say_orphans(const std::vector<std::string>& baselines);

}  // namespace retake::cli
