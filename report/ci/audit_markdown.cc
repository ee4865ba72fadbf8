#include "report/ci/audit_markdown.h"

#include "base/text.h"
#include "base/utf8.h"
#include "report/audit_text.h"
#include "report/escaping.h"
#include "schemas/enum_names.h"

namespace retake::report {
namespace {

constexpr size_t kCommentFindings = 15;
constexpr size_t kCommentItems = 10;
constexpr size_t kLongestSpan = 200;

std::string audit_code_span(std::string_view text) {
  const bool is_long = text.size() > kLongestSpan;
  const std::string line =
      safe_line(is_long ? text.substr(0, character_start(text, kLongestSpan)) : text) +
      (is_long ? "…" : "");
  std::string fence = "`";
  while (contains(line, fence)) fence += '`';
  const char* padding = fence.size() > 1 || line.empty() ? " " : "";
  return format("{0}{1}{2}{1}{0}", fence, padding, line);
}

std::string audit_list_item(std::string_view label, const std::vector<std::string>& items) {
  if (items.empty()) return "";
  std::vector<std::string> spans;
  for (size_t i = 0; i < std::min(items.size(), kCommentItems); ++i)
    spans.push_back(audit_code_span(items[i]));
  if (items.size() > kCommentItems)
    spans.push_back(format("and {} more", items.size() - kCommentItems));
  return format("- **{}:** {}\n", label, join(spans, ", "));
}

}  // namespace

std::string audit_markdown(const audit::Summary& summary) {
  std::string text = format("### retake audit: {}\n\nResult: {}\n\n",
                            audit::name_of(summary.verdict), audit_code_span(summary.reason));
  const std::vector<audit::AuditFinding>& findings = summary.findings;
  for (size_t i = 0; i < std::min(findings.size(), kCommentFindings); ++i) {
    const std::string program = audit::program_name(findings[i].process);
    text += format("1. **{}** {}: {}{}\n", name_of(findings[i].severity), findings[i].rule,
                   audit_code_span(findings[i].message),
                   program.empty() ? "" : " by " + audit_code_span(program));
  }
  if (findings.size() > kCommentFindings)
    text += format("1. and {} more\n", findings.size() - kCommentFindings);
  if (!findings.empty()) text += "\n";
  if (!summary.command.empty()) text += audit_list_item("Command", {shell_join(summary.command)});
  text += audit_list_item("Accepted", accepted_items(summary));
  if (summary.against) {
    for (const ComparisonLine& line : comparison_lines(*summary.against))
      text += audit_list_item(line.label, line.items);
  } else {
    text += audit_list_item("Files changed", summary.files_changed) +
            audit_list_item("Hosts asked", summary.hosts);
  }
  return text + audit_list_item("Not observed", summary.not_observed);
}

}  // namespace retake::report
