#include "capture/machine/machine_files.h"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <ctime>

#include "base/os/files.h"
#include "base/text.h"
#include "process/descendants.h"
#include "process/trace/machine/kernel_answers.h"

namespace retake::capture {
namespace {

constexpr uid_t kOrdinaryUserId = 1000;

struct SystemAccount {
  std::string_view name;
  int id = 0;
};
/// Those that servers' stock configurations name.
constexpr SystemAccount kSystemUsers[] = {
    {"root", 0}, {"daemon", 1}, {"bin", 2}, {"www-data", 33}, {"nobody", 65534}};
constexpr SystemAccount kSystemGroups[] = {{"root", 0}, {"daemon", 1},    {"bin", 2},
                                           {"tty", 5},  {"www-data", 33}, {"nogroup", 65534}};

void add_accounts(const RunMachine& machine, const std::string& home, MachineFiles& shown) {
  const std::string& user = *machine.user;
  const uid_t id = user_id_of(machine);
  std::string& users = shown.files["/etc/passwd"];
  for (const auto& [name, number] : kSystemUsers) {
    if (name == user) continue;
    users += format("{0}:x:{1}:{1}:{0}:{2}\n", name, number,
                    number == 0 ? "/root:/bin/sh" : "/nonexistent:/usr/sbin/nologin");
  }
  const passwd* real = machine.has_real_home ? ::getpwuid(::geteuid()) : nullptr;
  const char* shell = ::access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
  users += format("{0}:x:{1}:{1}:{0}:{2}:{3}\n", user, id, real ? real->pw_dir : home,
                  real ? real->pw_shell : shell);
  std::string& groups = shown.files["/etc/group"];
  for (const auto& [name, number] : kSystemGroups) {
    if (name != user) groups += format("{}:x:{}:\n", name, number);
  }
  groups += format("{}:x:{}:\n", user, id);
  shown.run_folders.insert(format("/run/user/{}", id));
}

void add_host_name(const std::string& name, MachineFiles& shown) {
  shown.files["/etc/hostname"] = shown.files["/proc/sys/kernel/hostname"] = name + "\n";
  if (name == MachineSettings().hostname) return;
  shown.files["/etc/hosts"] =
      format("127.0.1.1 {}\n{}", name, read_file("/etc/hosts").value_or(""));
}

/// `ps` dates processes from it.
std::int64_t host_boot_time() {
  timespec now{};
  timespec up{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  ::clock_gettime(CLOCK_BOOTTIME, &up);
  return now.tv_sec - up.tv_sec - (now.tv_nsec < up.tv_nsec ? 1 : 0);
}

/// As the kernel writes a set of CPUs: hexadecimal, in groups of 32.
std::string mask_of_cpus(std::int64_t first, std::int64_t last) {
  std::vector<std::uint32_t> groups(last / 32 + 1);
  for (std::int64_t cpu = first; cpu <= last; ++cpu) groups[cpu / 32] |= 1U << cpu % 32;
  std::string mask = format("{:x}", groups.back());
  for (size_t i = groups.size() - 1; i > 0; --i) mask += format(",{:08x}", groups[i - 1]);
  return mask + "\n";
}

void add_cpus(std::int64_t cpus, MachineFiles& shown) {
  // Only what every CPU of the kind has.
#if defined(__x86_64__)
  constexpr std::string_view kFeatures = "flags\t\t: fpu tsc cx8 cmov mmx fxsr sse sse2 syscall lm";
#else
  constexpr std::string_view kFeatures = "Features\t: fp asimd\nCPU architecture: 8";
#endif
  constexpr std::string_view kIdleTicks = "0 0 0 {} 0 0 0 0 0 0\n";
  const std::string folder = "/sys/devices/system/cpu";
  shown.folders.insert(folder);
  for (const char* name : {"/online", "/possible", "/present"}) {
    shown.files[folder + name] = cpus == 1 ? "0\n" : format("0-{}\n", cpus - 1);
  }
  std::string& models = shown.files["/proc/cpuinfo"];
  std::string& ticks = shown.files["/proc/stat"] = "cpu  " + format(kIdleTicks, 100 * cpus);
  for (std::int64_t cpu = 0; cpu < cpus; ++cpu) {
    models += format(
        "processor\t: {0}\nvendor_id\t: retake\nmodel name\t: retake CPU\ncpu MHz\t\t: 1000.000\n"
        "physical id\t: 0\nsiblings\t: {1}\ncore id\t\t: {0}\ncpu cores\t: {1}\n{2}\n\n",
        cpu, cpus, kFeatures);
    ticks += format("cpu{} ", cpu) + format(kIdleTicks, 100);
    const std::string topology = format("{}/cpu{}/topology/", folder, cpu);
    shown.files[topology + "thread_siblings"] = mask_of_cpus(cpu, cpu);
    shown.files[topology + "core_siblings"] = mask_of_cpus(0, cpus - 1);
  }
  ticks += format("intr 0\nctxt 0\nbtime {}\nprocesses 1\nprocs_running 1\nprocs_blocked 0\n",
                  host_boot_time());
  ticks += "softirq 0\n";
  // Without that file, the reaper needs the real one's last pid.
  if (path_exists(process::kLastPidFile)) shown.files["/proc/loadavg"] = "0.00 0.00 0.00 1/1 1\n";
}

std::string memory_table(std::int64_t total_kb) {
  const std::int64_t free_kb = process::trace::free_part_of(total_kb);
  const std::pair<std::string_view, std::int64_t> rows[] = {{"MemTotal:", total_kb},
                                                            {"MemFree:", free_kb},
                                                            {"MemAvailable:", free_kb},
                                                            {"Buffers:", 0},
                                                            {"Cached:", 0},
                                                            {"SwapCached:", 0},
                                                            {"Active:", 0},
                                                            {"Inactive:", 0},
                                                            {"SwapTotal:", 0},
                                                            {"SwapFree:", 0},
                                                            {"Dirty:", 0},
                                                            {"Shmem:", 0},
                                                            {"Slab:", 0},
                                                            {"SReclaimable:", 0},
                                                            {"CommitLimit:", total_kb / 2},
                                                            {"Committed_AS:", 0},
                                                            {"Hugepagesize:", 2048}};
  std::string table;
  for (const auto& [name, kb] : rows) table += format("{:<16}{:>8} kB\n", name, kb);
  return table;
}

}  // namespace

RunMachine machine_of(const Scenario& scenario, const RunOptions& options) {
  RunMachine machine{scenario.machine, options.capture_version == 1};
  const Json& written = scenario.document["machine"];
  if (options.audit && written.find("cpus") == nullptr) machine.cpus.reset();
  if (options.audit && written.find("memory_mb") == nullptr) machine.memory_mb.reset();
  return machine;
}

uid_t user_id_of(const MachineSettings& machine) {
  return machine.user == "root" ? 0 : kOrdinaryUserId;
}

std::string host_name_of(const MachineSettings& machine) {
  utsname system{};
  if (!machine.hostname) ::uname(&system);
  return machine.hostname.value_or(system.nodename);
}

std::vector<std::string> own_places(const Scenario& scenario, const RunLayout& layout,
                                    std::vector<std::string> writable) {
  writable.insert(writable.end(), {layout.seen.root, layout.working_directory, "/run", "/tmp/",
                                   "/dev/shm/", "/dev/pts/"});
  if (!scenario.origin.project_folder.empty()) writable.push_back(scenario.origin.project_folder);
  return writable;
}

MachineFiles machine_files(const RunMachine& machine, const std::string& home) {
  using process::trace::kKernelRelease;
  MachineFiles shown;
  if (machine.is_host) return shown;
  shown.run_folders = {"/run", "/run/lock", "/run/user"};
  shown.files = {{"/proc/version", format("Linux version {} (retake) {}\n", kKernelRelease,
                                          process::trace::kKernelVersion)},
                 {"/proc/sys/kernel/osrelease", format("{}\n", kKernelRelease)},
                 {"/etc/machine-id", "0123456789abcdef0123456789abcdef\n"},
                 {"/etc/timezone", "Etc/UTC\n"}};
  shown.links["/etc/localtime"] = "/usr/share/zoneinfo/Etc/UTC";
  if (machine.user) add_accounts(machine, home, shown);
  if (machine.hostname) add_host_name(*machine.hostname, shown);
  if (machine.cpus) add_cpus(*machine.cpus, shown);
  if (machine.memory_mb) shown.files["/proc/meminfo"] = memory_table(*machine.memory_mb << 10);
  if (machine.cpus || machine.memory_mb) shown.folders.insert(kCgroupFolder);
  return shown;
}

}  // namespace retake::capture
