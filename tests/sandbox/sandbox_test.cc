#include <gtest/gtest.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "sandbox/files/mount_plan.h"
#include "sandbox/limits/cgroup.h"
#include "sandbox/namespaces.h"
#include "sandbox/seccomp_filter.h"
#include "schemas/policy.h"
#include "tests/scratch_folder.h"

namespace retake::sandbox {
namespace {

using ArgumentTest = SyscallRule::Condition;

/// These ignore their arguments and never fail. The first three are neighbours on both
/// architectures.
constexpr std::pair<const char*, long> kIdleCalls[] = {
    {"geteuid", SYS_geteuid}, {"getegid", SYS_getegid},         {"getgid", SYS_getgid},
    {"getuid", SYS_getuid},   {"getpid", SYS_getpid},           {"getppid", SYS_getppid},
    {"gettid", SYS_gettid},   {"sched_yield", SYS_sched_yield}, {"munlockall", SYS_munlockall}};
constexpr std::uint64_t kTelling[] = {0,          1,         3, 1ULL << 32, (1ULL << 32) + 1,
                                      UINT32_MAX, UINT64_MAX};

int expected_errno(const std::vector<FilterRule>& rules, std::string_view name, std::uint64_t first,
                   std::uint64_t second) {
  const auto holds = [&](const ArgumentTest& test) {
    const bool equal = (((test.argument == 0 ? first : second) ^ test.value) & test.mask) == 0;
    return equal == (test.test == ArgumentTest::Test::kMaskedEquals);
  };
  for (const auto& [call, action] : rules) {
    if (call.name == name && std::all_of(call.conditions.begin(), call.conditions.end(), holds)) {
      return static_cast<int>(action & SECCOMP_RET_DATA);
    }
  }
  return 0;
}

bool kernel_agrees_with(const std::vector<FilterRule>& rules) {
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !SeccompFilter(rules, {}).load())
    return false;
  for (const auto& [name, number] : kIdleCalls) {
    for (const std::uint64_t first : kTelling) {
      for (const std::uint64_t second : kTelling) {
        const int error = ::syscall(number, first, second) < 0 ? errno : 0;
        if (error != expected_errno(rules, name, first, second)) return false;
      }
    }
  }
  return true;
}

std::vector<FilterRule> random_rules(std::mt19937& random) {
  std::vector<FilterRule> rules(random() % 2 == 0 ? random() % 5 : random() % 200);
  for (FilterRule& rule : rules) {
    rule.call.name = kIdleCalls[random() % std::size(kIdleCalls)].first;
    rule.action = SECCOMP_RET_ERRNO | (1 + random() % 2);
    rule.call.conditions.resize(rules.size() < 5 ? random() % 3 : 1);
    for (ArgumentTest& test : rule.call.conditions) {
      test = {static_cast<unsigned>(random() % 2), static_cast<ArgumentTest::Test>(random() % 2),
              kTelling[random() % std::size(kTelling)],
              kTelling[1 + random() % (std::size(kTelling) - 1)]};
    }
  }
  return rules;
}

TEST(SeccompFilter, TheKernelAnswersAsTheFirstRuleThatFits) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const pid_t child = ::fork();
    if (child == 0) ::_exit(kernel_agrees_with(random_rules(random)) ? 0 : 1);
    int status = -1;
    ::waitpid(child, &status, 0);
    ASSERT_EQ(status, 0) << "seed " << seed;
  }
}

TEST(PlanOfMounts, HasOnlyWhatChangesTheView) {
  const FileRules view{.host_root = "/tmp/root",
                       .seen_root = "/tmp/seen",
                       .readable = {"/home/p", "/tmp/p", "/tmp/p/sub", "/w/sub", "/secret/shown"},
                       .links = {{"/bin", "usr/bin"}, {"/tmp/link", "p"}},
                       .writable = {"/w", "/w/deeper", "/both"},
                       .guarded = {"/w/baseline", "/home/p/baseline"},
                       .hidden = {"/secret", "/secret/more", "/tmp/unseen", "/both"}};
  const MountPlan plan = plan_mounts(view, true);
  for (const char* needless : {"/home/p", "/tmp/p/sub", "/w/sub", "/bin", "/w/deeper",
                               "/home/p/baseline", "/secret/more", "/tmp/unseen"}) {
    EXPECT_FALSE(plan.contains(needless)) << needless;
  }
  EXPECT_EQ(plan.at("/tmp/p").kind, Mount::Kind::kReadable);
  EXPECT_EQ(plan.at("/tmp/link").kind, Mount::Kind::kLink);
  EXPECT_EQ(plan.at("/w/baseline").kind, Mount::Kind::kReadable);
  EXPECT_EQ(plan.at("/both").kind, Mount::Kind::kHidden);
  EXPECT_EQ(plan.at("/secret/shown").parent, "/secret");
  EXPECT_EQ(plan.at("/tmp/seen/work").source, "/tmp/root/work");
}

TEST(FollowPath, ResolvesAsTheKernelDoesAndEndsOnALoop) {
  const ScratchFolder top;
  ASSERT_TRUE(make_folders(top / "a/b"));
  ASSERT_EQ(::symlink("a/b", (top / "link").c_str()), 0);
  ASSERT_EQ(::symlink("loop", (top / "loop").c_str()), 0);
  const ResolvedPath trail = follow_path(top / "link/../missing/x");
  EXPECT_EQ(trail.real, top / "a/missing/x");
  EXPECT_FALSE(trail.exists);
  EXPECT_EQ(trail.links.at(top / "link"), "a/b");
  EXPECT_TRUE(follow_path(top / "link/..").exists);
  EXPECT_FALSE(follow_path(top / "loop").exists);
}

// Plain files stand in for the kernel's, which few hosts delegate.
TEST(RunCgroup, SetsTheLimitsOfTheControllersThatItHas) {
  const ScratchFolder parent;
  const std::string own = parent / format("retake-{}", ::getpid());
  ASSERT_TRUE(make_folders(own));
  for (const char* name : {"/../cgroup.procs", "/cgroup.procs", "/memory.max", "/pids.max"}) {
    ASSERT_TRUE(write_file(own + name, ""));
  }
  const auto group =
      Cgroup::create(parent.path(), {.memory_mb = 3, .cpu_percent = 50, .processes = 2}, 600);
  ASSERT_TRUE(group);
  EXPECT_EQ(read_file(own + "/memory.max").value(), "3145728");
  EXPECT_EQ(read_file(own + "/pids.max").value(), "600");
  EXPECT_FALSE(group->limits_cpu_share());
  ASSERT_TRUE(write_file(own + "/memory.events", "max 7\noom 0\noom_kill 0\n"));
  EXPECT_FALSE(group->ran_out_of_memory());
  ASSERT_TRUE(write_file(own + "/memory.events", "max 7\noom 1\noom_kill 1\n"));
  EXPECT_TRUE(group->ran_out_of_memory());
}

TEST(PolicyHosts, AreNamesGlobsOrRangesInAnySpelling) {
  EXPECT_TRUE(host_matches("API.example.test", "api.example.test."));
  EXPECT_TRUE(host_matches("*.example.test", "a.b.example.test"));
  EXPECT_FALSE(host_matches("*.example.test", "badexample.test"));
  EXPECT_FALSE(host_matches("192.0.2.0/25", "192.0.2.128"));
  EXPECT_FALSE(host_matches("192.0.2.0/25", "192.0.2.1.example.test"));
  EXPECT_TRUE(host_matches("2001:db8::/32", "[2001:DB8:0::1]"));
  for (const char* spelling : {"192.0.2.127", "::ffff:192.0.2.1", "3221225985", "0xC0.0.2.1"}) {
    EXPECT_TRUE(host_matches("192.0.2.0/25", spelling)) << spelling;
  }
}

TEST(PolicyHosts, ABlockedAddressRefusesAnAllowedName) {
  const Policy policy =
      read_policy("allowed_hosts: ['*.test', 192.0.2.0/24]\nblocked_hosts: [192.0.2.9]", "/p")
          .value();
  EXPECT_TRUE(check_host({&policy}, "a.test", {"198.51.100.1"}));
  EXPECT_TRUE(check_host({&policy}, "a.example", {"192.0.2.1"}));
  EXPECT_FALSE(check_host({&policy}, "a.example", {"192.0.2.1", "198.51.100.1"}));
  EXPECT_FALSE(check_host({&policy}, "a.test", {"192.0.2.9"}));
}

ino_t own_network_id() {
  struct stat info {};
  return stat("/proc/thread-self/ns/net", &info) == 0 ? info.st_ino : 0;
}

/// Whether the calling thread has left the host's network for one with a working loopback.
bool enters_own_network() {
  const ino_t host = own_network_id();
  if (!make_network_in_reaper() || own_network_id() == host) return false;
  const Fd socket(::socket(AF_INET, SOCK_DGRAM, 0));
  const sockaddr_in loopback{AF_INET, htons(9), {htonl(INADDR_LOOPBACK)}};
  return connect(socket.get(), reinterpret_cast<const sockaddr*>(&loopback), sizeof loopback) == 0;
}

TEST(Namespaces, TheNetworkIsNewAndHasItsLoopback) {
  constexpr int kNoNamespaces = 77;
  const pid_t child = fork();
  if (child == 0) {
    if (unshare(CLONE_NEWUSER) != 0 || unshare(CLONE_NEWUTS) != 0) _exit(kNoNamespaces);
    _exit(enters_own_network() ? 0 : 1);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  if (WEXITSTATUS(status) == kNoNamespaces) GTEST_SKIP() << "this host forbids user namespaces";
  EXPECT_EQ(status, 0);
}

TEST(PolicyHours, MayPassMidnightAndLeaveTheirEndOut) {
  const Policy policy = read_policy("allowed_hours: ['22:30-6', 12]", "/p").value();
  for (const int minute : {22 * 60 + 30, 0, 6 * 60 - 1, 12 * 60 + 59}) {
    EXPECT_TRUE(check_hours({&policy}, minute)) << minute;
  }
  for (const int minute : {22 * 60 + 29, 6 * 60, 13 * 60}) {
    EXPECT_FALSE(check_hours({&policy}, minute)) << minute;
  }
}

}  // namespace
}  // namespace retake::sandbox
