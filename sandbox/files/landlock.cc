#include "sandbox/files/landlock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

#include "base/os/files.h"
#include "base/path.h"

namespace retake::sandbox {
namespace {

// The kernel's interface, as far as it is used. Distributions' headers lack the newer parts.
using Rights = std::uint64_t;
constexpr Rights kExecuteFile = 1 << 0;
constexpr Rights kWriteFile = 1 << 1;
constexpr Rights kReadFile = 1 << 2;
constexpr Rights kListFolder = 1 << 3;
constexpr Rights kRemoveAndMake = 0x1FF << 4;
constexpr Rights kMoveBetweenFolders = 1 << 13;
constexpr Rights kTruncateFile = 1 << 14;
constexpr Rights kReachSocket = 1 << 16;
constexpr Rights kRightsOfFiles =
    kExecuteFile | kWriteFile | kReadFile | kTruncateFile | kReachSocket;
constexpr Rights kReading = kExecuteFile | kReadFile | kListFolder;
constexpr std::uint64_t kSignalsAndAbstractSockets = 0b11;
constexpr int kAskForVersion = 1;
constexpr int kPathRule = 1;

struct RulesetAttributes {
  Rights files = 0;
  std::uint64_t ports = 0;
  std::uint64_t scopes = 0;
};

struct [[gnu::packed]] PathRule {
  Rights allowed = 0;
  std::int32_t folder = -1;
};

class Ruleset {
 public:
  static Result<Ruleset> create(const RulesetAttributes& handled) {
    Fd rules(static_cast<int>(::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
    if (!rules) return fail_errno("create", "Landlock's rules");
    return Ruleset(std::move(rules), handled.files);
  }

  /// A path that cannot be opened gets no rights, which is the safe side.
  void allow(const std::string& path, Rights rights) const {
    const Fd file(::open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!file) return;
    // The kernel refuses a folder's rights for a file, which spares every folder a stat.
    if (!add(file, rights) && errno == EINVAL) add(file, rights & kRightsOfFiles);
  }

  /// Rights only add up along a path, so a folder that holds an exception gets `on_the_way`, and
  /// each of its other entries gets a rule of its own.
  void allow_around(const std::string& path, Rights rights, const std::set<std::string>& exceptions,
                    Rights on_the_way) const {
    if (exceptions.contains(path)) return;
    if (!holds_any(path, exceptions)) return allow(path, rights);
    if (on_the_way != 0) allow(path, on_the_way);
    for (const std::string& name : list_folder(path).value_or(std::vector<std::string>{})) {
      allow_around(join_path(path, name), rights, exceptions, 0);
    }
  }

  Fd release() { return std::move(rules_); }

 private:
  Ruleset(Fd rules, Rights handled) : rules_(std::move(rules)), handled_(handled) {}

  bool add(const Fd& file, Rights rights) const {
    const PathRule rule{rights & handled_, file.get()};
    return ::syscall(SYS_landlock_add_rule, rules_.get(), kPathRule, &rule, 0) == 0;
  }

  Fd rules_;
  Rights handled_;
};

}  // namespace

int landlock_version() {
  const auto version = ::syscall(SYS_landlock_create_ruleset, nullptr, 0, kAskForVersion);
  return version >= kLandlockFiles ? static_cast<int>(version) : 0;
}

Result<> enclose_run_in_reaper(int version, const std::set<std::string>& shared,
                               const std::set<std::string>& writable) {
  if (version < kLandlockFiles || (version < kLandlockScopes && writable.empty())) return {};
  RulesetAttributes handled{kMoveBetweenFolders};
  if (!writable.empty()) handled.files |= kWriteFile;
  if (version >= kLandlockSockets) handled.files |= kReachSocket;
  if (version >= kLandlockScopes) handled.scopes = kSignalsAndAbstractSockets;
  RETAKE_ASSIGN(Ruleset rules, Ruleset::create(handled));
  // Every domain forbids this where no rule allows it.
  rules.allow("/", kMoveBetweenFolders);
  for (const std::string& path : writable) rules.allow(path, kWriteFile);
  for (const std::string& path : shared) rules.allow(path, kReachSocket);
  if (!restrict_files_in_child(rules.release().get())) return fail_errno("apply", "Landlock");
  return {};
}

Result<Fd> make_file_rules(int version, const FileRules& view) {
  const Rights writing = kWriteFile | kRemoveAndMake | kMoveBetweenFolders |
                         (version >= kLandlockTruncate ? kTruncateFile : 0);
  RETAKE_ASSIGN(Ruleset rules, Ruleset::create({kReading | writing}));

  std::set<std::string> readable = view.writable;
  readable.insert(view.readable.begin(), view.readable.end());
  readable.insert({view.narrowed ? "/proc" : "/", view.narrowed ? "/sys" : "/"});
  // Root owns the disks' device files, through which all else could be read.
  std::set<std::string> closed = view.hidden;
  if (!view.writable.contains("/dev")) closed.insert("/dev");
  for (const std::string& path : readable) {
    if (view.narrowed || path == "/" || is_within_any(path, closed)) {
      rules.allow_around(path, kReading, closed, kListFolder);
    }
  }
  for (const std::string& path : view.writable) {
    if (!view.hidden.contains(path)) rules.allow(path, writing);
  }

  rules.allow(view.host_root, kReading);
  for (const char* name : {"/work", "/home", "/tmp", "/host/run"})
    rules.allow(view.host_root + name, writing);
  for (const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom",
                             "/dev/tty", "/dev/ptmx", "/dev/pts", "/proc"}) {
    // Root could change the kernel through /proc, where others can only change their processes.
    const bool read_only = std::string_view(device) == "/proc" && ::geteuid() == 0;
    if (!read_only) rules.allow(device, kReadFile | kWriteFile | kTruncateFile);
  }
  return rules.release();
}

bool restrict_files_in_child(int rules) {
  return ::syscall(SYS_landlock_restrict_self, rules, 0) == 0;
}

}  // namespace retake::sandbox
