#include <sys/stat.h>

#include "base/sha256.h"
#include "capture/verbs/verbs.h"

namespace retake::capture {
namespace {

std::string hash_executable(const RunHost& host) {
  for (const Plan::Command& command : host.plan.commands) {
    if (!command.is_target()) continue;
    const std::string path = host.layout.host_path(command.executable);
    struct stat info {};
    const bool is_file = ::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode);
    return is_file ? sha256_of_file(path).value_or("") : "";
  }
  return "";
}

}  // namespace

Result<> perform(StepContext& context, const verb::BeginCapture& /*verb*/) {
  RunState& run = context.run;
  RunHost& host = run.host;
  if (!host.scenario.setup.empty() || !host.scenario.services.empty()) {
    run.run_loop.call_the_living_helpers();
    host.network().forget_events();
  }
  run.observation.files_before = host.snapshot_files();
  if (host.options.evidence) run.observation.executable_sha256 = hash_executable(host);
  run.cpu_of_setup = host.reaper().usage().cpu_us * kMicrosecond;
  run.capture_began = monotonic_now();
  run.log.start();
  run.run_loop.start_deadlines(&run.log);
  return {};
}

}  // namespace retake::capture
