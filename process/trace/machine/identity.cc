#include "process/trace/machine/identity.h"

#include <elf.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "process/trace/control/fake_file.h"
#include "process/trace/start_stack.h"

namespace retake::process::trace {
namespace {

constexpr uid_t kUnchangedId = -1;
constexpr uid_t kNobodyId = 65534;

/// `ls` and `stat -c` ask `statx` for what they print. Run-time libraries ask for all, and so often
/// that a stop for each would slow them.
SyscallRule::Condition asks_for_everything(bool does) {
  return argument_is(3, does ? STATX_BTIME : 0, STATX_BTIME);
}

}  // namespace

Identity::Identity(Tracer& tracer, FileView& view, uid_t id)
    : tracer_(tracer), view_(view), id_(id), kernel_user_(id), kernel_group_(id) {
  tracer.observe(*this);
  trap("getgroups", [this](Call& call) {
    if (call.integer(0) < 0) return;
    if (call.integer(0) == 0 || call.thread.write(call[1], id_)) call.answer = 1;
  });
  trap_changes_of_user();
  for (const char* name : {"chown", "lchown", "fchown"}) {
    trap(name, [this](Call& call) { on_chown(call, 1); });
  }
  trap("fchownat", [this](Call& call) { on_chown(call, 2); });
  trap_statx(tracer, [this](FileStatus& status) { show_in_listing(status); },
             {asks_for_everything(false)});
}

/// A thread that has left for a debugger cannot be shown other owners of files, so it must be the
/// user that the kernel takes it for.
void Identity::trap(std::string_view name, const Tracer::Handler& handler,
                    Tracer::Conditions conditions) {
  const auto where_possible = [this, handler](Call& call) {
    if (!call.thread.handed_over || kernel_user_ == id_) handler(call);
  };
  tracer_.trap(name, where_possible, std::move(conditions));
}

/// There is no other user to become.
void Identity::trap_changes_of_user() {
  static constexpr std::pair<const char*, size_t> kCalls[] = {{"setuid", 1},    {"setgid", 1},
                                                              {"setreuid", 2},  {"setregid", 2},
                                                              {"setresuid", 3}, {"setresgid", 3}};
  for (const auto& [name, count] : kCalls) {
    trap(name, [this, ids = count](Call& call) {
      const auto stays = [this](uid_t id) { return id == id_ || id == kUnchangedId; };
      const bool all_stay =
          std::all_of(call.arguments.begin(), call.arguments.begin() + ids, stays);
      call.answer = all_stay ? 0 : -EPERM;
    });
  }
  trap("setgroups", [this](Call& call) { call.answer = id_ == 0 ? 0 : -EPERM; });
}

/// Files stay the real user's. Root is told that it has given one away; others may not.
void Identity::on_chown(Call& call, size_t first_id) {
  bool gives_away = false;
  for (const size_t index : {first_id, first_id + 1}) {
    const auto wanted = static_cast<uid_t>(call[index]);
    const uid_t own = index == first_id ? kernel_user_ : kernel_group_;
    call.new_arguments[index] = wanted == id_ ? own : kUnchangedId;
    gives_away = gives_away || (wanted != id_ && wanted != kUnchangedId);
  }
  if (!gives_away || id_ == 0) return;
  call.then([](CallReturn& outcome) {
    if (outcome.result == 0) outcome.result = -EPERM;
  });
}

/// The kernel would show the system's files as nobody's, or as the user's own where root runs
/// retake. The size of a folder is the file system's choice.
void Identity::show_in_listing(FileStatus& status) {
  struct stat& file = status.file;
  bool is_own = file.st_uid == kernel_user_;
  if (const std::string path = is_own ? status.resolve(view_) : ""; !path.empty()) {
    is_own = std::any_of(own_places_.begin(), own_places_.end(), [&](const std::string& place) {
      return place.ends_with('/') ? path.starts_with(place) : is_within(path, place);
    });
  }
  file.st_uid = file.st_gid = is_own ? id_ : 0;
  if (!S_ISDIR(file.st_mode)) return;
  file.st_size = 4096;
  file.st_blocks = file.st_size / 512;
}

void Identity::do_without_namespace() {
  kernel_user_ = ::geteuid();
  kernel_group_ = ::getegid();
  for (const auto& [name, index] : {std::pair("open", 0), std::pair("openat", 1)}) {
    trap(name, [this, path_index = index](Call& call) { on_open(call, path_index); });
  }
  if (kernel_user_ != id_ || kernel_group_ != id_) trap_questions();
}

void Identity::trap_questions() {
  for (const char* name : {"getuid", "geteuid", "getgid", "getegid"}) {
    trap(name, [this](Call& call) { call.answer = id_; });
  }
  for (const char* name : {"getresuid", "getresgid"}) {
    trap(name, [this](Call& call) {
      const auto put = [&](size_t index) { return call.thread.write(call[index], id_); };
      if (put(0) && put(1) && put(2)) call.answer = 0;
    });
  }
  trap_stat_calls(tracer_,
                  [this](FileStatus& status) { translate(status.file.st_uid, status.file.st_gid); },
                  {asks_for_everything(true)});
  const auto on_peer = [this](Call& call) {
    if (call.thread.read<socklen_t>(call[4]).value_or(0) < sizeof(ucred)) return;
    call.then([this, answer = call[3]](CallReturn& outcome) {
      auto peer = outcome.result == 0 ? outcome.thread.read<ucred>(answer) : std::nullopt;
      if (!peer) return;
      translate(peer->uid, peer->gid);
      outcome.thread.write(answer, *peer);
    });
  };
  trap("getsockopt", on_peer, {argument_is(1, SOL_SOCKET), argument_is(2, SO_PEERCRED)});
}

/// The host's user with the run's number is a stranger to it.
void Identity::translate(uid_t& user, gid_t& group) const {
  const auto shown = [this](uid_t id, uid_t own) {
    return id == own ? id_ : id == id_ && id_ != 0 ? kNobodyId : id;
  };
  user = shown(user, kernel_user_);
  group = shown(group, kernel_group_);
}

/// Puts the run's numbers into /proc/PID/status, where `ps` reads them.
void Identity::on_open(Call& call, size_t path_index) {
  if (call.thread.handed_over) return;
  const std::string path = call.thread.read_path(call[path_index]).value_or("");
  if (!path.starts_with("/proc/") || !path.ends_with("/status")) return;
  const std::vector<std::string_view> names = split(path, '/');
  if (names.size() != 4 || (names[2] != "self" && !parse_integer(names[2]))) return;
  const std::string real =
      names[2] == "self" ? format("/proc/{}/status", call.thread.process->pid) : path;
  std::vector<std::string> lines = split_lines(read_file(real).value_or(""));
  const auto is_own = [this](const std::string& line) {
    return line.starts_with(format("Uid:\t{}\t", kernel_user_));
  };
  if (std::none_of(lines.begin(), lines.end(), is_own)) return;
  for (std::string& line : lines) {
    if (line.starts_with("Uid:") || line.starts_with("Gid:")) {
      line = format("{0}\t{1}\t{1}\t{1}\t{1}", line.substr(0, 4), id_);
    }
    if (line.starts_with("Groups:")) line = format("Groups:\t{} ", id_);
  }
  open_stand_in(call, {.flags = call.integer(path_index + 1)}, join(lines, "\n"));
}

void Identity::on_exec(TracedThread&, StartStack* stack) {
  if (stack == nullptr) return;
  for (const int type : {AT_UID, AT_EUID, AT_GID, AT_EGID}) stack->set_auxiliary(type, id_);
}

}  // namespace retake::process::trace
