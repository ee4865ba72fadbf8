#include "audit/summary.h"

#include <algorithm>

#include "audit/findings/findings.h"
#include "base/os/signals.h"
#include "base/path.h"
#include "base/text.h"
#include "base/utf8.h"
#include "schemas/enum_names.h"
#include "schemas/names.h"

namespace retake::audit {
namespace {

constexpr size_t kOutputLinesKept = 20;
constexpr size_t kLongestSummaryText = 400;
constexpr size_t kLongestSummaryList = 100;

/// An interpreter is named with its script.
std::string program_name(const std::vector<std::string>& command) {
  const std::string name(base_name(command[0]));
  const bool interprets =
      contains(" sh bash dash node perl ruby ", " " + name + " ") || name.starts_with("python");
  const bool has_script = interprets && command.size() > 1 && !command[1].starts_with('-');
  return has_script ? format("{} {}", name, base_name(command[1])) : name;
}

void count_programs(const ProcessNode& node, std::map<std::string, size_t>& places,
                    std::vector<Summary::Program>& programs) {
  const auto count = [&](const std::vector<std::string>& command) {
    if (command.empty()) return;
    const auto [place, is_new] = places.emplace(program_name(command), programs.size());
    if (is_new) programs.push_back({place->first, 0});
    ++programs[place->second].runs;
  };
  if (!node.forked_only) count(node.command);
  for (const std::vector<std::string>& command : node.execs) count(command);
  for (const ProcessNode& child : node.children) count_programs(child, places, programs);
}

std::vector<std::string> changed_files_of(const Capture& capture) {
  std::vector<std::string> files;
  for (const bool of_git : {false, true}) {
    for (const FileEffect& effect : capture.filesystem_effects) {
      const FileType type = (effect.after ? effect.after : effect.before)->type;
      if (type == FileType::kDirectory || is_within(effect.path, ".git") != of_git) continue;
      files.push_back(format("{} {}", status_word(effect), effect.path));
    }
  }
  return files;
}

std::vector<std::string> last_output_of(const Capture& capture) {
  std::vector<std::string> lines;
  const auto add = [&](const std::string& line) {
    if (trim(line).empty()) return;
    if (lines.size() == kOutputLinesKept) lines.erase(lines.begin());
    lines.push_back(line.substr(0, kLongestSummaryText));
  };
  const auto add_all = [&](const auto& terminal, const Streams& streams) {
    for (const std::string& line : streams.out) add(line);
    for (const std::string& line : streams.err) add(line);
    if (!terminal) return;
    for (const Line& line : terminal->transcript) add(line.text);
  };
  if (capture.streams || capture.terminal)
    add_all(capture.terminal, capture.streams.value_or(Streams()));
  for (const ProgramCapture& program : capture.programs)
    add_all(program.terminal, program.streams.value_or(Streams()));
  for (const CommandCapture& command : capture.commands) add_all(command.terminal, command.streams);
  return lines;
}

std::vector<std::string> blind_spots_of(const Scenario& scenario, const Capture& capture) {
  std::vector<std::string> spots;
  for (const Truncation& cut : capture.truncations) {
    spots.push_back(format("{} past limits.{}", retake::name_of(cut.dimension), cut.limit));
  }
  for (const Unobserved& unknown : capture.residual_unknowns) spots.push_back(unknown.reason);
  for (const std::string& guard : unenforced_guards(*capture.evidence)) {
    spots.push_back(guard + " was not fully enforced");
  }
  if (!scenario.setup.empty()) spots.emplace_back("the scenario's setup lines");
  if (!scenario.services.empty()) spots.emplace_back("the scenario's services");
  spots.emplace_back("reads of ordinary files");
  spots.emplace_back("the contents of TMPDIR and of caches");
  return spots;
}

/// Why the command counts as failed, or "".
std::string failure_of(const Scenario& scenario, const Capture& capture) {
  const auto describe = [](std::string_view who, const Exit& exit) {
    if (exit.signal) return format("{} was ended by {}", who, signal_name(*exit.signal));
    return exit.code.value_or(0) == 0 ? "" : format("{} exited with code {}", who, *exit.code);
  };
  const bool is_expected = scenario.expect.exit_code || scenario.expect.signal;
  for (const CommandCapture& line : capture.commands) {
    if (is_expected && &line == &capture.commands.back()) break;
    std::string failure = describe(format("`{}`", line.command), line.exit);
    if (!failure.empty()) return failure;
  }
  for (const ProgramCapture& program : capture.programs) {
    std::string failure = describe("the program " + program.name, program.exit);
    if (!failure.empty()) return failure;
  }
  return is_expected ? "" : describe("the command", capture.exit);
}

std::string findings_text(const std::vector<Finding>& findings, Severity least) {
  std::vector<std::string> rules;
  size_t count = 0;
  for (const Finding& finding : findings) {
    if (finding.severity < least) continue;
    ++count;
    if (std::count(rules.begin(), rules.end(), finding.rule) == 0) rules.push_back(finding.rule);
  }
  return count == 0 ? "" : format("{} ({})", count_of(count, "finding"), join(rules, ", "));
}

Json bounded_text(std::string_view text) {
  return to_lossless(text.substr(0, kLongestSummaryText));
}

Json bounded_list(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (size_t i = 0; i < std::min(texts.size(), kLongestSummaryList); ++i) {
    list.push(bounded_text(texts[i]));
  }
  if (texts.size() > kLongestSummaryList) {
    list.push(format("and {} more", texts.size() - kLongestSummaryList));
  }
  return list;
}

Json finding_json(const Finding& finding) {
  Json json = Json::object({{"rule", finding.rule},
                            {"severity", retake::name_of(finding.severity)},
                            {"message", bounded_text(finding.message)}});
  if (!finding.process.empty()) json.set("process", bounded_list(finding.process));
  if (const std::optional<Access>& access = finding.access) {
    Json& shown = json.set("access", Json::object({{"kind", access->kind},
                                                   {"target", bounded_text(access->target)},
                                                   {"refused", access->refused}}));
    if (!access->to.empty()) shown.set("to", bounded_text(access->to));
  }
  return json;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view kNames[] = {"PASS", "FAIL", "TIMEOUT", "ERROR"};
  return kNames[static_cast<size_t>(verdict)];
}

std::vector<std::string> unenforced_guards(const Evidence& evidence) {
  std::vector<std::string> guards = {"network", "filesystem", "process_cleanup"};
  std::erase_if(guards, [&](const std::string& guard) {
    const auto found = evidence.enforcement.find(guard);
    return found != evidence.enforcement.end() &&
           found->second.level == Enforcement::Level::kEnforced;
  });
  return guards;
}

Summary summarize_problems(const std::vector<Problem>& problems) {
  Summary summary{.status = Status::kPassed};
  for (const Problem& problem : problems) summary.status = combine(summary.status, problem.status);
  for (const Problem& problem : problems) {
    if (problem.status == summary.status && summary.reason.empty())
      summary.reason = problem.summary;
  }
  return summary;
}

Summary summarize(const Scenario& scenario, const Capture& capture,
                  const std::vector<Problem>& problems, std::optional<Severity> fail_on) {
  Summary summary = summarize_problems(problems);
  const ExitReason ended = capture.exit.reason;
  const bool timed_out = ended == ExitReason::kTimeout || ended == ExitReason::kIdleTimeout;
  std::vector<std::string> failures = {
      summary.status == Status::kFailed ? summary.reason : failure_of(scenario, capture),
      fail_on ? findings_text(capture.findings, *fail_on) : ""};
  if (timed_out && failures[0].empty()) failures[0] = "the command did not end in time";
  summary.command_failed = !failures[0].empty();
  std::erase(failures, "");
  if (!failures.empty() && ended != ExitReason::kCancelled) {
    summary.verdict = timed_out ? Verdict::kTimeout : Verdict::kFail;
    summary.status = Status::kFailed;
    summary.reason = join(failures, "; ");
  } else if (summary.status == Status::kPassed) {
    const std::string lesser = findings_text(capture.findings, Severity::kInfo);
    summary.verdict = Verdict::kPass;
    summary.reason = lesser.empty() ? "no findings" : lesser + " below the level that fails";
  }

  summary.only_truncated =
      summary.verdict == Verdict::kError && problems.size() == capture.truncations.size();
  summary.changed_tree = std::any_of(
      capture.findings.begin(), capture.findings.end(),
      [](const Finding& one) { return one.rule == kTreeModified.id || one.rule == kHeadMoved.id; });

  if (const std::optional<ProcessNode>& tree = capture.processes.tree) {
    std::map<std::string, size_t> places;
    count_programs(*tree, places, summary.programs);
  }

  summary.findings = capture.findings;
  summary.files_changed = changed_files_of(capture);
  summary.hosts = hosts_asked_for(capture);
  summary.resources = capture.evidence->resources;
  summary.not_observed = blind_spots_of(scenario, capture);
  summary.output_end = last_output_of(capture);
  return summary;
}

Json to_json(const Summary& summary) {
  Json json = Json::object({{"status", name_of(summary.verdict)},
                            {"reason", bounded_text(summary.reason)},
                            {"command", bounded_list(summary.command)},
                            {"finding_count", summary.findings.size()}});
  Json& findings = json.set("findings", Json::array());
  for (size_t i = 0; i < std::min(summary.findings.size(), kLongestSummaryList); ++i) {
    findings.push(finding_json(summary.findings[i]));
  }
  Json& commands = json.set("commands", Json::array());
  for (size_t i = 0; i < std::min(summary.programs.size(), kLongestSummaryList); ++i) {
    commands.push(Json::object(
        {{"name", bounded_text(summary.programs[i].name)}, {"runs", summary.programs[i].runs}}));
  }
  json.set("files_changed", bounded_list(summary.files_changed));
  json.set("hosts", bounded_list(summary.hosts));
  Json& resources = json.set("resources", Json::object());
  for (const auto& [name, amount] : summary.resources) resources.set(name, amount);
  json.set("not_observed", bounded_list(summary.not_observed));
  json.set("output_preview", bounded_list(summary.output_end));
  return json;
}

}  // namespace retake::audit
