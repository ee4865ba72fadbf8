#include "report/console.h"

#include "base/text.h"
#include "schemas/names.h"

namespace retake::report {
namespace {

/// GitHub obeys a line that starts with "::" after any indent. It obeys "##[" anywhere in a line,
/// as Azure Pipelines does "##vso[".
std::string without_log_commands(std::string line) {
  const size_t start = line.find_first_not_of(' ');
  if (start != std::string::npos && line.compare(start, 2, "::") == 0) {
    line.replace(start, 1, "\\x3a");
  }
  if (!contains(line, "##")) return line;
  return replace_all(replace_all(line, "##[", "##\\x5b"), "##vso[", "##vso\\x5b");
}

}  // namespace

std::string safe_lines(std::string_view text, std::string_view indent) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string out;
  for (const auto line : split(text, '\n')) {
    if (!line.empty()) out.append(indent).append(without_log_commands(printable(line)));
    out += '\n';
  }
  return out;
}

std::string problem_text(const Problem& problem, std::string_view indent, bool color) {
  const std::string place = problem.place.file.empty() ? "" : to_string(problem.place) + ": ";
  std::string out = safe_lines(place + problem.summary, indent);
  if (color) out = format("\x1b[1m{}\x1b[0m\n", out.substr(0, out.size() - 1));
  if (!problem.detail.empty()) out += safe_lines(problem.detail, format("{}  ", indent));
  return out;
}

}  // namespace retake::report
