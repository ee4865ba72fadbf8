#include "sandbox/policy/audit_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/encoding.h"
#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/path.h"
#include "sandbox/policy/refusal.h"

namespace retake::sandbox {
namespace {

std::string utc_time_now() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return format("{}.{:03}Z", utc_text(now.tv_sec), now.tv_nsec / kMillisecond);
}

}  // namespace

Result<AuditLog> AuditLog::open(const std::vector<const Policy*>& policies, std::string scenario) {
  AuditLog log;
  for (const Policy* policy : policies) {
    const std::string& path = policy->audit_log;
    const auto same = [&](const File& file) { return file.policy->audit_log == path; };
    if (path.empty() || std::any_of(log.files_.begin(), log.files_.end(), same)) continue;
    (void)make_folders(parent_path(path), 0700);
    // Without O_NONBLOCK, a FIFO that nobody reads would hang the run.
    Fd file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0600));
    if (!file) {
      return refuse(*policy, "audit_log", fail_errno("open", path).value().message);
    }
    log.files_.push_back({policy, std::move(file)});
  }
  if (!log.empty()) log.run_ = to_hex(random_bytes(8));
  log.scenario_ = std::move(scenario);
  return log;
}

Result<> AuditLog::write(std::string_view event, const Json& details) const {
  if (empty()) return {};
  Json record = Json::object({{"time", utc_time_now()},
                              {"event", event},
                              {"run", run_},
                              {"user", ::geteuid()},
                              {"scenario", scenario_}});
  for (const JsonMember& member : details.members()) record.set(member.key, member.value);
  // The kernel appends one write whole, so the lines of parallel runs never mix.
  const std::string line = to_json(record) + "\n";
  for (const File& file : files_) {
    const auto written = write_all(file.descriptor.get(), line, file.policy->audit_log);
    if (!written) return refuse(*file.policy, "audit_log", written.error().message);
  }
  return {};
}

}  // namespace retake::sandbox
