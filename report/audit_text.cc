#include "report/audit_text.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/utf8.h"
#include "report/escaping.h"
#include "schemas/enum_names.h"

namespace retake::report {
namespace {

constexpr size_t kAuditWidth = 118;
constexpr size_t kLabelWidth = 14;
constexpr size_t kFindingsShown = 11;
constexpr size_t kOutputLinesShown = 5;

/// One safe line of at most `width` characters.
std::string fitted(std::string_view text, size_t width = kAuditWidth) {
  std::string line = safe_line(text.substr(0, 4 * width));
  size_t end = 0;
  for (size_t count = 1; count < width && end < line.size(); ++count) {
    end += decode_utf8(std::string_view(line).substr(end)).size;
  }
  return end < line.size() ? line.substr(0, end) + "…" : line;
}

/// As many items as fit in `lines` lines after the label, and a count of the rest.
std::string labelled(std::string_view label, const std::vector<std::string>& items,
                     size_t lines = 2) {
  constexpr size_t kRoom = kAuditWidth - kLabelWidth - 16;
  std::vector<std::string> rows(1);
  size_t shown = 0;
  for (; shown < items.size(); ++shown) {
    const std::string item = fitted(items[shown], kRoom);
    if (shown > 0) rows.back() += ",";
    if (shown > 0 && rows.back().size() + item.size() >= kRoom) {
      if (rows.size() == lines) break;
      rows.emplace_back();
    }
    rows.back() += (rows.back().empty() ? "" : " ") + item;
  }
  if (shown < items.size()) rows.back() += format(" and {} more", items.size() - shown);
  const std::string between = "\n" + std::string(kLabelWidth, ' ');
  return format("{:<{}}{}\n", label, kLabelWidth, items.empty() ? "none" : join(rows, between));
}

/// Each rule gets a line before any gets a second.
std::vector<const Finding*> findings_to_show(const std::vector<audit::AuditFinding>& findings) {
  std::map<std::string_view, size_t> counts;
  std::vector<std::pair<size_t, const Finding*>> ranked;
  for (const Finding& finding : findings) ranked.emplace_back(counts[finding.rule]++, &finding);
  std::sort(ranked.begin(), ranked.end());
  std::vector<const Finding*> shown;
  for (size_t i = 0; i < std::min(ranked.size(), kFindingsShown); ++i)
    shown.push_back(ranked[i].second);
  std::sort(shown.begin(), shown.end());
  return shown;
}

/// With the paths as the reviewer would type them.
std::string process_text(const Finding& finding, const audit::Summary& summary) {
  std::vector<std::string> words;
  for (const std::string& word : finding.process) {
    const bool is_target = word == "<executable>" && !summary.command.empty();
    words.push_back(is_target ? summary.command[0]
                              : replace_all(replace_all(word, "<temporary-root>/home/", "~/"),
                                            "<working-directory>/", ""));
  }
  return join(words, " ");
}

std::string findings_section(const audit::Summary& summary, bool color) {
  const std::vector<audit::AuditFinding>& findings = summary.findings;
  if (findings.empty()) return labelled("Findings", {});
  std::string text = "Findings\n";
  const std::vector<const Finding*> shown = findings_to_show(findings);
  for (const Finding* finding : shown) {
    const bool is_grave = finding->severity >= Finding::Severity::kHigh;
    const std::string by =
        finding->process.empty() ? "" : "  [" + process_text(*finding, summary) + "]";
    text +=
        format("  {} {:<16} {}\n",
               styled(format("{:<8}", name_of(finding->severity)), is_grave ? "31" : "33", color),
               finding->rule, fitted(finding->message + by, kAuditWidth - 28));
  }
  if (shown.size() < findings.size()) {
    text +=
        format("  and {} more; --report json=FILE lists them\n", findings.size() - shown.size());
  }
  return text;
}

std::vector<std::string> resource_items(const std::map<std::string, std::int64_t>& resources) {
  const auto amount = [&](const char* name) {
    const auto found = resources.find(name);
    return found == resources.end() ? 0.0 : static_cast<double>(found->second);
  };
  const double memory_kb = std::max(amount("peak_memory_kb"), amount("peak_tree_memory_kb"));
  return {format("{:.2f} s", amount("wall_ms") / 1000),
          format("{:.2f} s of CPU", amount("cpu_ms") / 1000),
          format("{:.0f} MB at most", memory_kb / 1024),
          count_of(static_cast<std::uint64_t>(amount("output_bytes")), "byte") + " of output"};
}

std::string run_section(const audit::Summary& summary) {
  std::vector<std::string> programs;
  for (const audit::ProgramRuns& program : summary.programs) {
    programs.push_back(program.runs == 1 ? program.name
                                         : format("{} ×{}", program.name, program.runs));
  }
  return labelled("Commands run", programs) + labelled("Files changed", summary.files_changed, 3) +
         labelled("Hosts asked", summary.hosts);
}

std::string comparison_section(const audit::Comparison& against) {
  std::string text;
  for (const ComparisonLine& line : comparison_lines(against))
    text += labelled(line.label, line.items);
  return text;
}

}  // namespace

std::vector<ComparisonLine> comparison_lines(const audit::Comparison& against) {
  std::vector<ComparisonLine> lines = {{"Against", {against.commit.substr(0, 12)}}};
  const auto add = [&](std::string label, std::vector<std::string> items) {
    if (!items.empty()) lines.push_back({std::move(label), std::move(items)});
  };
  add("Exit status",
      {against.exit_before == against.exit_after
           ? against.exit_after + " on both sides"
           : format("{}, and on the base {}", against.exit_after, against.exit_before)});
  std::vector<std::string> gone;
  for (const audit::AuditFinding& finding : against.gone_findings)
    gone.push_back(format("{} ({})", finding.rule, finding.subject.text));
  for (size_t i = 0; i < against.rows.size(); ++i) {
    add(format("New {}", audit::kActivities[i].label), against.rows[i].added);
    for (const std::string& name : against.rows[i].gone)
      gone.push_back(format("{} ({})", name, audit::kActivities[i].label));
  }
  add("Gone", std::move(gone));
  std::vector<std::string> known;
  for (const Finding& finding : against.known_findings) {
    if (finding.severity > Finding::Severity::kInfo) known.push_back(finding.message);
  }
  add("On both sides", std::move(known));
  std::vector<std::string> edits;
  for (const audit::TestEdit& edit : against.test_edits)
    edits.push_back(format("{} ({})", edit.path, name_of(edit.kind)));
  add("Tests edited", std::move(edits));
  if (against.scenarios_run > 0) {
    add("Scenarios", {format("{} of the base's, {} newly failing", against.scenarios_run,
                             against.scenarios_failed)});
  }
  return lines;
}

std::vector<std::string> accepted_items(const audit::Summary& summary) {
  std::vector<std::string> items;
  for (const audit::UsedException& used : summary.exceptions) {
    const size_t more = used.findings.size() - 1;
    items.push_back(format("{}{} ({})", used.findings[0],
                           more > 0 ? format(" and {} more", more) : "", used.exception.reason));
  }
  return items;
}

std::string audit_text(const audit::Summary& summary, bool color) {
  const bool passed = summary.verdict == audit::Verdict::kPass;
  std::string text =
      format("{}  {}\n", styled(audit::name_of(summary.verdict), passed ? "1;32" : "1;31", color),
             fitted(summary.reason, kAuditWidth - 9));
  if (summary.resources.empty()) return text;
  text += findings_section(summary, color);
  if (!summary.exceptions.empty()) text += labelled("Accepted", accepted_items(summary));
  text += summary.against ? comparison_section(*summary.against) : run_section(summary);
  text += labelled("Resources", resource_items(summary.resources));
  text += labelled("Not observed", summary.not_observed, 3);
  if (!summary.command_failed || summary.output_end.empty()) return text;
  text += "Last output\n";
  const std::vector<std::string>& lines = summary.output_end;
  for (size_t i = lines.size() - std::min(lines.size(), kOutputLinesShown); i < lines.size(); ++i) {
    text += fitted("  | " + lines[i]) + "\n";
  }
  return text;
}

}  // namespace retake::report
