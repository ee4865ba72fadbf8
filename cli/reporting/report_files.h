#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/command.h"
#include "report/results.h"

namespace retake::cli {

/// The reports that --report asks for.
class ReportFiles {
 public:
  static Flag flag();
  static Result<ReportFiles> read(const Arguments& arguments);

  /// Absolute.
  std::set<std::string> paths() const;
  bool has(std::string_view kind) const;
  bool use_standard_output() const;
  /// Writes all that it can, and tells of each that it cannot.
  Status write(const report::SuiteResult& suite) const;

 private:
  struct Request {
    std::string kind;
    std::string (*render)(const report::SuiteResult&);
    std::string path;
  };
  std::vector<Request> requests_;
};

}  // namespace retake::cli
