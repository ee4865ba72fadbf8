#include "process/trace/machine/path_redirects.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <cstddef>
#include <cstring>

#include "base/path.h"
#include "process/trace/file_view.h"

namespace retake::process::trace {

/// Where a call keeps its paths, as indexes of arguments.
struct PathRedirects::Shape {
  static constexpr int kNone = -1;
  enum Use { kLooks, kOpens, kChanges };
  std::string_view name;
  Use use;
  int path;
  bool has_folder;  ///< A descriptor comes before each path.
  int second_path = kNone;
};

namespace {

constexpr size_t kSocketPathStart = offsetof(sockaddr_un, sun_path);

/// Empty for another kind of address.
std::string socket_path_of(std::string_view address) {
  sa_family_t family = AF_UNSPEC;
  if (address.size() > kSocketPathStart) std::memcpy(&family, address.data(), sizeof family);
  if (family != AF_UNIX) return "";
  address.remove_prefix(kSocketPathStart);
  return std::string(address.substr(0, address.find('\0')));
}

std::string with_socket_path(std::string_view address, const std::string& path) {
  return std::string(address.substr(0, kSocketPathStart)) + path + '\0';
}

std::string read_socket_address(const TracedThread& thread, Address place, socklen_t size) {
  std::string address(std::min<size_t>(size, sizeof(sockaddr_un)), '\0');
  return thread.read_bytes(place, address.data(), address.size()) ? address : "";
}

}  // namespace

PathRedirects::PathRedirects(Tracer& tracer, StandIns& stand_ins) : stand_ins_(stand_ins) {
  using enum Shape::Use;
  static constexpr Shape kShapes[] = {
      {"open", kOpens, 0, false},          {"openat", kOpens, 1, true},
      {"openat2", kOpens, 1, true},        {"stat", kLooks, 0, false},
      {"lstat", kLooks, 0, false},         {"newfstatat", kLooks, 1, true},
      {"statx", kLooks, 1, true},          {"statfs", kLooks, 0, false},
      {"access", kLooks, 0, false},        {"faccessat", kLooks, 1, true},
      {"faccessat2", kLooks, 1, true},     {"readlink", kLooks, 0, false},
      {"readlinkat", kLooks, 1, true},     {"chdir", kLooks, 0, false},
      {"execve", kLooks, 0, false},        {"execveat", kLooks, 1, true},
      {"getxattr", kLooks, 0, false},      {"lgetxattr", kLooks, 0, false},
      {"listxattr", kLooks, 0, false},     {"llistxattr", kLooks, 0, false},
      {"creat", kChanges, 0, false},       {"inotify_add_watch", kLooks, 1, false},
      {"mkdir", kChanges, 0, false},       {"mkdirat", kChanges, 1, true},
      {"mknod", kChanges, 0, false},       {"mknodat", kChanges, 1, true},
      {"symlink", kChanges, 1, false},     {"symlinkat", kChanges, 2, true},
      {"link", kChanges, 0, false, 1},     {"linkat", kChanges, 1, true, 3},
      {"rename", kChanges, 0, false, 1},   {"renameat", kChanges, 1, true, 3},
      {"renameat2", kChanges, 1, true, 3}, {"unlink", kChanges, 0, false},
      {"unlinkat", kChanges, 1, true},     {"rmdir", kChanges, 0, false},
      {"truncate", kChanges, 0, false},    {"utime", kChanges, 0, false},
      {"utimes", kChanges, 0, false},      {"utimensat", kChanges, 1, true},
      {"chmod", kChanges, 0, false},       {"fchmodat", kChanges, 1, true},
      {"fchmodat2", kChanges, 1, true},    {"chown", kChanges, 0, false},
      {"lchown", kChanges, 0, false},      {"fchownat", kChanges, 1, true},
      {"setxattr", kChanges, 0, false},    {"lsetxattr", kChanges, 0, false},
      {"removexattr", kChanges, 0, false}, {"lremovexattr", kChanges, 0, false},
  };
  for (const Shape& shape : kShapes) {
    tracer.trap(shape.name, [this, &shape](Call& call) { on_path_call(call, shape); });
  }
  for (const char* name : {"bind", "connect"}) {
    tracer.trap(name, [this](Call& call) { on_address(call, 1); });
  }
  tracer.trap("sendto", [this](Call& call) { on_address(call, 4); }, {argument_is_set(4)});
  tracer.trap("sendmsg", [this](Call& call) { on_message(call); });
  tracer.trap("getcwd", [this](Call& call) { on_getcwd(call); });
  for (const char* name : {"getsockname", "getpeername"}) {
    tracer.trap(name, [this](Call& call) { on_socket_name(call); });
  }
}

std::string PathRedirects::find(pid_t thread, int folder, const std::string& path, bool to_change) {
  if (path.starts_with('/')) return stand_ins_.find(path, to_change);
  if (!stand_ins_.may_reach(path)) return "";
  const std::string start = FileView::path_of({thread}, folder);
  return start.empty() ? "" : stand_ins_.find(join_path(start, path), to_change);
}

void PathRedirects::on_path_call(Call& call, const Shape& shape) {
  if (call.answer || call.new_number != call.number || call.thread.handed_over) return;
  bool changes = shape.use == Shape::kChanges;
  if (shape.use == Shape::kOpens) {
    const std::uint64_t flags = shape.name == "openat2"
                                    ? call.thread.read<std::uint64_t>(call[2]).value_or(0)
                                    : call[shape.path + 1];
    changes = (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != 0;
  }
  CallStack stack(call);
  for (const int index : {shape.path, shape.second_path}) {
    const auto path = index != Shape::kNone ? call.thread.read_path(call[index]) : std::nullopt;
    if (!path) continue;
    const int folder = shape.has_folder ? call.integer(index - 1) : AT_FDCWD;
    const std::string real = find(call.thread.id, folder, *path, changes);
    if (real.empty()) continue;
    call.new_arguments[index] = stack.push({real.c_str(), real.size() + 1});
    if (call.new_arguments[index] == 0) call.answer = -ENAMETOOLONG;
  }
}

void PathRedirects::set_judge(Judge judge, bool judges_all) {
  judge_ = std::move(judge);
  judges_all_ = judges_all;
}

void PathRedirects::judge(Call& call, std::string_view address, bool is_changed) const {
  if (call.number == SYS_bind || !judge_ || (!is_changed && !judges_all_)) return;
  const int error = judge_(call.thread.id, address);
  call.answer = error != 0 ? std::optional(-error) : std::nullopt;
}

std::string PathRedirects::real_address(const Call& call, std::string_view address) {
  const std::string path = call.thread.handed_over ? "" : socket_path_of(address);
  const std::string real = path.empty() ? "" : find(call.thread.id, AT_FDCWD, path, true);
  return real.empty() ? std::string(address) : with_socket_path(address, real);
}

void PathRedirects::on_address(Call& call, size_t index) {
  const std::string given = read_socket_address(call.thread, call[index], call[index + 1]);
  const std::string real = real_address(call, given);
  judge(call, real, real != given);
  if (real == given || call.answer) return;
  has_run_sockets_ = has_run_sockets_ || call.number == SYS_bind;
  call.new_arguments[index] = real.size() <= sizeof(sockaddr_un) ? CallStack(call).push(real) : 0;
  call.new_arguments[index + 1] = real.size();
  if (call.new_arguments[index] == 0) call.answer = -ENAMETOOLONG;
}

void PathRedirects::on_message(Call& call) {
  auto message = call.thread.read<msghdr>(call[1]);
  if (!message || message->msg_name == nullptr) return;
  const std::string given = read_socket_address(
      call.thread, reinterpret_cast<Address>(message->msg_name), message->msg_namelen);
  const std::string real = real_address(call, given);
  judge(call, real, real != given);
  if (real == given || call.answer) return;
  CallStack stack(call);
  message->msg_name = reinterpret_cast<void*>(stack.push(real));
  message->msg_namelen = real.size();
  call.new_arguments[1] = stack.push({reinterpret_cast<const char*>(&*message), sizeof *message});
  if (real.size() > sizeof(sockaddr_un) || message->msg_name == nullptr) {
    call.answer = -ENAMETOOLONG;
  }
}

void PathRedirects::on_getcwd(Call& call) {
  const std::string real = FileView::path_of(call.thread, AT_FDCWD);
  const std::string seen = stand_ins_.seen_path(real);
  if (seen == real || seen.size() >= call[1]) return;
  if (call.thread.write_bytes(call[0], seen.c_str(), seen.size() + 1))
    call.answer = seen.size() + 1;
}

void PathRedirects::on_socket_name(Call& call) {
  const auto room = has_run_sockets_ ? call.thread.read<socklen_t>(call[2]) : std::nullopt;
  if (!room || call.thread.handed_over) return;
  call.then([this, most = *room, place = call[1], size_place = call[2]](CallReturn& outcome) {
    const socklen_t size = outcome.thread.read<socklen_t>(size_place).value_or(0);
    if (outcome.result != 0 || size > most) return;
    const std::string address = read_socket_address(outcome.thread, place, size);
    const std::string real = socket_path_of(address);
    const std::string seen = stand_ins_.seen_path(real);
    if (seen == real) return;
    const std::string shown = with_socket_path(address, seen);
    outcome.thread.write_bytes(place, shown.data(), shown.size());
    outcome.thread.write(size_place, static_cast<socklen_t>(shown.size()));
  });
}

}  // namespace retake::process::trace
