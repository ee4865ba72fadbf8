// A path is marked in each folder on the way to it, by a read lock on a byte that stands for the
// next name. A folder cannot be opened for writing, so such a lock hinders no program, as flock
// would. Each taker first sets its marks and then looks for others', so of two at least one sees
// the other.
#include "cli/suite/folder_turn.h"

#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "cli/interrupts.h"
#include "cli/output.h"
#include "fsdiff/run_root.h"

namespace retake::cli {
namespace {

/// Workers are forks, so this is the parent of the whole command.
const pid_t kParentOfCommand = getppid();

/// The byte for a name says that it is in use, and the next one that something under it is.
struct NameMark {
  int parent = -1;
  off_t byte = 0;
  bool is_last = false;
};

off_t byte_for_name(std::string_view name) {
  return *parse_integer(sha256_hex(name).substr(0, 12), 16) * 2;
}

void set_mark(const NameMark& mark) {
  struct flock lock {};
  lock.l_type = F_RDLCK;
  lock.l_start = mark.byte + (mark.is_last ? 0 : 1);
  lock.l_len = 1;
  fcntl(mark.parent, F_OFD_SETLK, &lock);
}

bool meets_another(const NameMark& mark) {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_start = mark.byte;
  lock.l_len = mark.is_last ? 2 : 1;
  return fcntl(mark.parent, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/// A name that does not exist stands for all that may come to be under it.
void add_marks(const std::string& path, std::map<std::string, Fd>& parents,
               std::vector<NameMark>& marks) {
  std::string parent = "/";
  std::string reached = "/";
  // The first name is empty, and stands for the root itself.
  for (const std::string_view name : split(path, '/')) {
    if (!name.empty()) parent = std::exchange(reached, join_path(reached, name));
    Fd& folder = parents[parent];
    if (!folder) folder.reset(open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    const bool is_last = reached == path || !is_folder(reached);
    if (folder) marks.push_back({folder.get(), byte_for_name(name), is_last});
    if (is_last) return;
  }
}

/// The turn of the scenario that runs this command would never end.
bool runs_under_retake() {
  constexpr int kMostAncestors = 200;
  if (fsdiff::runs_in_sandbox()) return true;
  const Result<std::string> own_name = read_file("/proc/self/comm");
  pid_t pid = kParentOfCommand;
  for (int count = 0; own_name && pid > 0 && count < kMostAncestors; ++count) {
    if (read_file(format("/proc/{}/comm", pid)).value_or("") == *own_name) return true;
    const std::string stat = read_file(format("/proc/{}/stat", pid)).value_or("");
    const auto after_name = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    pid = after_name.size() > 2 ? static_cast<pid_t>(parse_integer(after_name[2]).value_or(0)) : 0;
  }
  return false;
}

}  // namespace

std::optional<FolderTurn> FolderTurn::try_to_take(const std::vector<std::string>& folders) {
  std::map<std::string, Fd> parents;
  std::vector<NameMark> marks;
  for (const std::string& folder : folders) add_marks(folder, parents, marks);
  for (const NameMark& mark : marks) set_mark(mark);
  for (const NameMark& mark : marks) {
    if (meets_another(mark)) return std::nullopt;
  }
  FolderTurn turn;
  for (auto& [path, fd] : parents) turn.parents_.push_back(std::move(fd));
  return turn;
}

std::optional<FolderTurn> FolderTurn::wait_for(const std::vector<std::string>& folders) {
  constexpr Nanos kPause = 10 * kMillisecond;
  constexpr int kTriesUntold = 20;
  for (std::int64_t tries = 1;; ++tries) {
    if (auto turn = try_to_take(folders)) return turn;
    if (tries == 1 && runs_under_retake()) return FolderTurn();
    if (tries == kTriesUntold) {
      say(format("waiting for another retake that uses {}", join(folders, " or ")));
    }
    // Two that met must not come back together.
    if (wait_for_interrupt(kPause + monotonic_now() % kPause)) return std::nullopt;
  }
}

}  // namespace retake::cli
