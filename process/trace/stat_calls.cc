#include "process/trace/stat_calls.h"

#include <sys/sysmacros.h>

namespace retake::process::trace {
namespace {

void edit_stat_answer(Call& call, const StatusEditor& edit, Address buffer, FileStatus named) {
  if (call.thread.handed_over) return;
  call.then([edit, buffer, status = named](CallReturn& outcome) mutable {
    if (outcome.result != 0 || !outcome.thread.read_bytes(buffer, &status.file, sizeof status.file))
      return;
    edit(status);
    outcome.thread.write(buffer, status.file);
  });
}

void edit_statx_answer(const StatusEditor& edit, FileStatus status, struct statx& answer) {
  struct stat& file = status.file;
  const std::pair<statx_timestamp&, timespec&> times[] = {{answer.stx_atime, file.st_atim},
                                                          {answer.stx_mtime, file.st_mtim},
                                                          {answer.stx_ctime, file.st_ctim},
                                                          {answer.stx_btime, status.born}};
  for (const auto& [theirs, ours] : times) ours = {theirs.tv_sec, theirs.tv_nsec};
  file.st_dev = makedev(answer.stx_dev_major, answer.stx_dev_minor);
  file.st_ino = answer.stx_ino;
  file.st_mode = answer.stx_mode;
  file.st_uid = answer.stx_uid;
  file.st_gid = answer.stx_gid;
  file.st_size = static_cast<off_t>(answer.stx_size);
  file.st_blocks = static_cast<blkcnt_t>(answer.stx_blocks);
  edit(status);
  for (const auto& [theirs, ours] : times) {
    theirs = {ours.tv_sec, static_cast<std::uint32_t>(ours.tv_nsec)};
  }
  answer.stx_uid = file.st_uid;
  answer.stx_gid = file.st_gid;
  answer.stx_size = file.st_size;
  answer.stx_blocks = file.st_blocks;
}

}  // namespace

std::string FileStatus::resolve(FileView& view) const {
  const std::string name = path != 0 ? thread.read_path(path).value_or("") : "";
  return view.resolve(thread, folder, name, (flags & AT_SYMLINK_NOFOLLOW) == 0);
}

void trap_stat_calls(Tracer& tracer, const StatusEditor& edit,
                     Tracer::Conditions statx_conditions) {
  tracer.trap("stat", [edit](Call& call) {
    edit_stat_answer(call, edit, call[1], {call.thread, AT_FDCWD, call[0]});
  });
  tracer.trap("lstat", [edit](Call& call) {
    edit_stat_answer(call, edit, call[1], {call.thread, AT_FDCWD, call[0], AT_SYMLINK_NOFOLLOW});
  });
  tracer.trap("fstat", [edit](Call& call) {
    edit_stat_answer(call, edit, call[1], {call.thread, call.integer(0)});
  });
  tracer.trap("newfstatat", [edit](Call& call) {
    edit_stat_answer(call, edit, call[2], {call.thread, call.integer(0), call[1], call.integer(3)});
  });
  trap_statx(tracer, edit, std::move(statx_conditions));
}

void trap_statx(Tracer& tracer, const StatusEditor& edit, Tracer::Conditions conditions) {
  const auto on_call = [edit](Call& call) {
    if (call.thread.handed_over) return;
    // A file system may leave out what was not asked for.
    call.new_arguments[3] |= STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME;
    const FileStatus named{call.thread, call.integer(0), call[1], call.integer(2)};
    call.then([edit, named, buffer = call[4]](CallReturn& outcome) {
      auto answer = outcome.result == 0 ? outcome.thread.read<struct statx>(buffer) : std::nullopt;
      if (!answer) return;
      edit_statx_answer(edit, named, *answer);
      outcome.thread.write(buffer, *answer);
    });
  };
  tracer.trap("statx", on_call, std::move(conditions));
}

}  // namespace retake::process::trace
