#include "process/trace/file_calls.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include <array>

namespace retake::process::trace {

/// Where a call keeps its operands, as indexes of arguments.
struct FileCalls::Shape {
  static constexpr int kNone = -1;
  std::string_view name;
  FileCall::Action action;
  bool follows;  ///< A link at the end of the path, unless its flags say otherwise.
  int folder;
  int path;
  int flags = kNone;
  int mode = kNone;
  int to_folder = kNone;
  int to_path = kNone;
};

namespace {

using FileAction = FileCall::Action;

FileCall::Time time_choice(const timespec& time) {
  if (time.tv_nsec == UTIME_NOW) return FileCall::Time::kNow;
  return time.tv_nsec == UTIME_OMIT ? FileCall::Time::kKept : FileCall::Time::kGiven;
}

void decode_times(const Call& call, Address times, bool has_choices, FileCall& file) {
  if (times == 0) return;
  file.access_time = file.modification_time = FileCall::Time::kGiven;
  if (const auto given =
          has_choices ? call.thread.read<std::array<timespec, 2>>(times) : std::nullopt) {
    file.access_time = time_choice((*given)[0]);
    file.modification_time = time_choice((*given)[1]);
  }
}

bool follows_last_link(const FileCall& file, bool by_default) {
  switch (file.action) {
    case FileAction::kOpen:
      return (file.flags & O_NOFOLLOW) == 0 && (~file.flags & (O_CREAT | O_EXCL)) != 0;
    case FileAction::kLink: return (file.flags & AT_SYMLINK_FOLLOW) != 0;
    default: return by_default && (file.flags & AT_SYMLINK_NOFOLLOW) == 0;
  }
}

}  // namespace

bool FileCall::opens_for_reading() const {
  return action == Action::kOpen && (flags & O_PATH) == 0 && (flags & O_ACCMODE) != O_WRONLY;
}

bool FileCall::opens_for_writing() const {
  return action == Action::kOpen && (flags & O_PATH) == 0 && (flags & O_TMPFILE) != O_TMPFILE &&
         (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != 0;
}

void FileCalls::listen(unsigned interests, Listener listener) {
  interests_ |= interests;
  listeners_.push_back(std::move(listener));
}

void FileCalls::trap_in(Tracer& tracer) {
  constexpr int kNone = Shape::kNone;
  static constexpr Shape kShapes[] = {
      {"open", FileAction::kOpen, true, kNone, 0, 1, 2},
      {"openat", FileAction::kOpen, true, 0, 1, 2, 3},
      {"openat2", FileAction::kOpen, true, 0, 1},
      {"creat", FileAction::kOpen, true, kNone, 0, kNone, 1},
      {"mkdir", FileAction::kMakeFolder, false, kNone, 0, kNone, 1},
      {"mkdirat", FileAction::kMakeFolder, false, 0, 1, kNone, 2},
      {"mknod", FileAction::kMakeNode, false, kNone, 0},
      {"mknodat", FileAction::kMakeNode, false, 0, 1},
      {"symlink", FileAction::kMakeNode, false, kNone, 1},
      {"symlinkat", FileAction::kMakeNode, false, 1, 2},
      {"link", FileAction::kLink, false, kNone, 0, kNone, kNone, kNone, 1},
      {"linkat", FileAction::kLink, false, 0, 1, 4, kNone, 2, 3},
      {"rename", FileAction::kRename, false, kNone, 0, kNone, kNone, kNone, 1},
      {"renameat", FileAction::kRename, false, 0, 1, kNone, kNone, 2, 3},
      {"renameat2", FileAction::kRename, false, 0, 1, 4, kNone, 2, 3},
      {"unlink", FileAction::kDelete, false, kNone, 0},
      {"unlinkat", FileAction::kDelete, false, 0, 1},
      {"rmdir", FileAction::kDelete, false, kNone, 0},
      {"truncate", FileAction::kTruncate, true, kNone, 0},
      {"utime", FileAction::kSetTimes, true, kNone, 0},
      {"utimes", FileAction::kSetTimes, true, kNone, 0},
      {"futimesat", FileAction::kSetTimes, true, 0, 1},
      {"utimensat", FileAction::kSetTimes, true, 0, 1, 3},
      {"setxattr", FileAction::kSetAttribute, true, kNone, 0},
      {"lsetxattr", FileAction::kSetAttribute, false, kNone, 0},
      {"fsetxattr", FileAction::kSetAttribute, true, 0, kNone},
      {"setxattrat", FileAction::kSetAttribute, true, 0, 1, 2},
      {"removexattr", FileAction::kSetAttribute, true, kNone, 0},
      {"lremovexattr", FileAction::kSetAttribute, false, kNone, 0},
      {"fremovexattr", FileAction::kSetAttribute, true, 0, kNone},
      {"removexattrat", FileAction::kSetAttribute, true, 0, 1, 2},
      {"chmod", FileAction::kChmod, true, kNone, 0},
      {"fchmod", FileAction::kChmod, true, 0, kNone},
      {"fchmodat", FileAction::kChmod, true, 0, 1},
      {"fchmodat2", FileAction::kChmod, true, 0, 1, 3},
      {"chown", FileAction::kChown, true, kNone, 0},
      {"lchown", FileAction::kChown, false, kNone, 0},
      {"fchown", FileAction::kChown, true, 0, kNone},
      {"fchownat", FileAction::kChown, true, 0, 1, 4},
  };
  if (interests_ == 0) return;
  for (const Shape& shape : kShapes) {
    const auto handler = [this, &shape](Call& call) { decode(call, shape); };
    if (shape.action != FileAction::kOpen) {
      if ((interests_ & kChanges) != 0) tracer.trap(shape.name, handler);
    } else if ((interests_ & kReads) != 0 || shape.flags == kNone) {
      tracer.trap(shape.name, handler);
    } else {
      // Rules that exclude each other, so that the handler runs once.
      std::uint32_t earlier = 0;
      for (const std::uint32_t flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) {
        tracer.trap(shape.name, handler, {argument_is(shape.flags, flag, flag | earlier)});
        earlier |= flag;
      }
    }
  }
}

std::string FileCalls::resolve(const Call& call, int folder_index, int path_index, bool follow,
                               std::string& written) {
  const int folder = folder_index == Shape::kNone ? AT_FDCWD : call.integer(folder_index);
  if (path_index != Shape::kNone && call[path_index] != 0) {
    const auto path = call.thread.read_path(call[path_index]);
    if (!path) return "";
    written = *path;
  }
  if (written.empty() && folder_index == Shape::kNone) return "";
  return view_.resolve(call.thread, folder, written, follow);
}

void FileCalls::decode(Call& call, const Shape& shape) {
  FileCall file{shape.action};
  if (shape.flags != Shape::kNone) file.flags = call.integer(shape.flags);
  if (shape.flags != Shape::kNone) file.flags_argument = shape.flags;
  if (shape.mode != Shape::kNone) file.mode = call.integer(shape.mode);
  if (shape.name == "creat") file.flags = O_WRONLY | O_CREAT | O_TRUNC;
  if (shape.name == "openat2") {
    const open_how how = call.thread.read<open_how>(call[2]).value_or(open_how{});
    file.flags = static_cast<int>(how.flags);
    file.mode = how.mode;
  }
  if (shape.action == FileAction::kSetTimes) {
    decode_times(call, call[shape.path + 1], shape.name == "utimensat", file);
  }
  const bool follow = follows_last_link(file, shape.follows);
  file.path = resolve(call, shape.folder, shape.path, follow, file.written);
  if (shape.to_path != Shape::kNone) {
    std::string written;
    file.to = resolve(call, shape.to_folder, shape.to_path, false, written);
  }
  for (const Listener& listener : listeners_) listener(call, file);
}

}  // namespace retake::process::trace
