#include "schemas/problem.h"

#include "base/text.h"
#include "schemas/names.h"

namespace retake {

Error to_error(const std::vector<Problem>& problems) {
  std::vector<std::string> lines;
  Status status = Status::kPassed;
  for (const Problem& problem : problems) {
    status = combine(status, problem.status);
    const std::string place = problem.place.file.empty() ? "" : to_string(problem.place) + ": ";
    lines.push_back(printable(place + problem.summary));
    for (const std::string& line : split_lines(problem.detail)) {
      lines.push_back("  " + printable(line));
    }
  }
  return {join(lines, "\n"), status};
}

Problem to_problem(const Error& error) {
  const size_t end = error.message.find('\n');
  return {error.status, error.message.substr(0, end),
          end == std::string::npos ? "" : error.message.substr(end + 1)};
}

}  // namespace retake
