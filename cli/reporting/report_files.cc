#include "cli/reporting/report_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/os/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/output.h"
#include "report/ci/ci_reports.h"
#include "report/html/html_report.h"
#include "report/results_json.h"

namespace retake::cli {
namespace {

std::string github_annotations(const report::SuiteResult& suite) {
  const char* workspace = getenv("GITHUB_WORKSPACE");
  return report::github_report(suite, absolute_path(workspace != nullptr ? workspace : "."));
}

/// Other commands of the step may have written there, and GitHub drops a summary that is too large.
Result<> append_github_summary(const report::SuiteResult& suite) {
  constexpr off_t kLargestSummary = 1 << 20;
  const char* path = getenv("GITHUB_STEP_SUMMARY");
  if (path == nullptr || *path == '\0') return {};
  const Fd file(open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file) return fail_errno("write", path);
  const off_t used = std::clamp<off_t>(lseek(file.get(), 0, SEEK_END), 0, kLargestSummary);
  return write_all(file.get(), report::github_summary(suite, kLargestSummary - used), path);
}

struct ReportKind {
  std::string_view name;
  std::string (*render)(const report::SuiteResult&);
};

constexpr ReportKind kReportKinds[] = {{"junit", report::junit_report},
                                       {"tap", report::tap_report},
                                       {"json", report::json_report},
                                       {"html", report::html_report},
                                       {"github", github_annotations}};

std::string report_kind_names() {
  std::vector<std::string> names;
  for (const auto& kind : kReportKinds) names.emplace_back(kind.name);
  return join(names, ", ");
}

}  // namespace

Flag ReportFiles::flag() {
  return {.name = "--report",
          .value = "KIND=FILE",
          .help = format("Write a report ({}); FILE - is standard output", report_kind_names()),
          .repeatable = true};
}

Result<ReportFiles> ReportFiles::read(const Arguments& arguments) {
  ReportFiles files;
  for (const auto& given : arguments.values("--report")) {
    const size_t equals = given.find('=');
    const std::string name = to_lower(given.substr(0, equals));
    const auto* kind = std::find_if(std::begin(kReportKinds), std::end(kReportKinds),
                                    [&](const ReportKind& known) { return known.name == name; });
    if (kind == std::end(kReportKinds) || equals >= given.size() - 1) {
      return fail(Status::kBadInput,
                  "--report takes KIND=FILE, not '{}'; KIND is one of {}, and FILE - is standard "
                  "output",
                  given, report_kind_names());
    }
    std::string path = given.substr(equals + 1);
    if (means_standard_output(path)) path = "-";
    for (const auto& earlier : files.requests_) {
      if (is_same_output(earlier.path, path)) {
        return fail(Status::kBadInput, "--report: two reports would be written to {}", path);
      }
    }
    RETAKE_TRY(check_output_path(path));
    RETAKE_TRY(check_name_is_free(path, Stored::kNothing));  // The suite may be about to write it.
    files.requests_.push_back({name, kind->render, path});
  }
  return files;
}

std::set<std::string> ReportFiles::paths() const {
  std::set<std::string> all;
  for (const Request& request : requests_) all.insert(absolute_path(request.path));
  return all;
}

bool ReportFiles::has(std::string_view kind) const {
  return std::any_of(requests_.begin(), requests_.end(),
                     [&](const Request& request) { return request.kind == kind; });
}

bool ReportFiles::use_standard_output() const {
  return std::any_of(requests_.begin(), requests_.end(),
                     [](const Request& request) { return request.path == "-"; });
}

Status ReportFiles::write(const report::SuiteResult& suite) const {
  Status status = Status::kPassed;
  const auto tell = [&](const Result<>& written) {
    if (written) return;
    say(written.error().message);
    status = combine(status, written.error().status);
  };
  for (const auto& request : requests_) tell(write_output(request.path, request.render(suite)));
  if (has("github")) tell(append_github_summary(suite));
  return status;
}

}  // namespace retake::cli
