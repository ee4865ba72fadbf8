#include "capture/isolation/doctor.h"

#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/output.h"
#include "schemas/enum_names.h"
#include "schemas/policy.h"

namespace retake::cli {
namespace {

capture::HostCheck check_policies(const std::string& named) {
  const auto policies = load_policies(named);
  if (!policies) return {"policy", false, policies.error().message, "correct or remove the file"};
  std::vector<std::string> paths;
  for (const Policy& policy : *policies) paths.push_back(policy.path);
  return {"policy", true, paths.empty() ? "none applies" : join(paths, ", "), ""};
}

std::string host_report_json(const capture::HostReport& report) {
  Json enforcement = Json::object();
  for (const auto& [key, entry] : report.enforcement) {
    enforcement.set(key, Json::object({{"level", name_of(entry.level)}, {"by", entry.by}}));
  }
  Json checks = Json::array();
  for (const capture::HostCheck& check : report.checks) {
    checks.push(Json::object({{"name", check.name},
                              {"available", check.available},
                              {"detail", check.detail},
                              {"fix", check.available ? Json() : Json(check.fix)}}));
  }
  return to_pretty_json(Json::object({{"version", std::string_view(kVersion)},
                                      {"kernel", report.kernel},
                                      {"sandbox", report.sandbox},
                                      {"enforcement", enforcement},
                                      {"checks", checks}}));
}

std::string host_report_text(const capture::HostReport& report, bool color) {
  std::string text =
      format("retake {} on {}\n\nSandbox: {}\n", kVersion, report.kernel, report.sandbox);
  for (const auto& [key, entry] : report.enforcement) {
    text += format("  {:<17}{:<14}{}\n", key, name_of(entry.level),
                   replace_all(entry.by, "; ", "\n" + std::string(33, ' ')));
  }
  text += "\nHost\n";
  for (const capture::HostCheck& check : report.checks) {
    std::string mark = check.available ? "ok     " : "missing";
    if (color) mark = format("\x1b[{}m{}\x1b[m", check.available ? 32 : 33, mark);
    std::string label = format("{}  {:<14}", mark, check.name);
    for (const std::string_view line : split(check.detail, '\n')) {
      text += format("  {}{}\n", std::exchange(label, std::string(23, ' ')), printable(line));
    }
    if (!check.available) text += format("  {}fix: {}\n", label, check.fix);
  }
  return text;
}

Result<Status> run_doctor(const Arguments& arguments) {
  capture::HostReport report = capture::probe_host();
  report.checks.push_back(check_policies(arguments.value("--policy")));
  RETAKE_TRY(print(arguments.has("--json") ? host_report_json(report)
                                           : host_report_text(report, use_color(STDOUT_FILENO))));
  return Status::kPassed;
}

Command describe_doctor() {
  return {.description =
              "Runs a small script as a scenario, and says what a run on this host is held to, "
              "what is missing, and how to get it. The exit status is 0 whatever it finds.",
          .runs_in_worker = true,
          .flags = {{"--json", "", "Write the report as JSON"},
                    {"--policy", "FILE", "Check this policy in place of the user's own"}},
          .run = run_doctor};
}

const CommandEntry kDoctorEntry("doctor", "Say what this host can enforce and observe",
                                describe_doctor);

}  // namespace
}  // namespace retake::cli
