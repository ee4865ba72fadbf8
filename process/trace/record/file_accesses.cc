#include "process/trace/record/file_accesses.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::process::trace {
namespace {

using Change = FileCall::Action;

/// Writing to these changes no file.
bool is_sink_or_terminal(std::string_view path) {
  static constexpr std::string_view kDevices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                                  "/dev/random", "/dev/urandom", "/dev/tty",
                                                  "/dev/ptmx",   "/dev/pts"};
  return std::any_of(std::begin(kDevices), std::end(kDevices),
                     [&](std::string_view device) { return is_within(path, device); });
}

/// The path that the call makes or changes; for a rename, the one that it takes away.
const std::string& subject_of(const FileCall& file) {
  return file.action == Change::kLink ? file.to : file.path;
}

bool makes_a_name(const FileCall& file) {
  return file.action == Change::kMakeFolder || file.action == Change::kMakeNode ||
         file.action == Change::kLink ||
         (file.action == Change::kOpen && (file.flags & O_CREAT) != 0);
}

Access access_of(const FileCall& file, bool refused) {
  switch (file.action) {
    case Change::kRename: return {"rename", file.path, file.to, refused};
    case Change::kDelete: return {"delete", file.path, "", refused};
    case Change::kChmod: return {"chmod", file.path, "", refused};
    case Change::kChown: return {"chown", file.path, "", refused};
    default: return {"write", subject_of(file), "", refused};
  }
}

std::string without_pid(const std::string& path) {
  if (!path.starts_with("/proc/")) return path;
  std::vector<std::string> names;
  for (const std::string_view name : split(path, '/')) {
    const bool is_id = names.size() > 1 && (names.back() == "proc" || names.back() == "task");
    names.emplace_back(is_id && parse_integer(name) ? "<pid>" : name);
  }
  return join(names, "/");
}

bool is_same_as_on_host(const std::string& opened, const std::string& path) {
  struct stat inside {};
  struct stat outside {};
  return ::stat(opened.c_str(), &inside) == 0 && ::stat(path.c_str(), &outside) == 0 &&
         inside.st_dev == outside.st_dev && inside.st_ino == outside.st_ino;
}

}  // namespace

FileAccesses::FileAccesses(FileCalls& calls, FileView& view, AccessLog& log)
    : view_(view), log_(log) {
  calls.listen(FileCalls::kChanges | FileCalls::kReads,
               [this](Call& call, const FileCall& file) { on_call(call, file); });
}

void FileAccesses::on_call(Call& call, const FileCall& file) {
  if (file.opens_for_writing() ||
      (file.action != Change::kOpen && file.action != Change::kDelete)) {
    note_name_in_tmp(file.to.empty() ? file.path : file.to);
  }
  if (!log_.records(call.thread)) return;
  if (file.opens_for_reading() || file.action == Change::kLink) watch_read(call, file);
  if (file.action == Change::kOpen && !file.opens_for_writing()) return;
  const std::string& subject = subject_of(file);
  const bool is_write = file.action == Change::kOpen || file.action == Change::kSetTimes;
  if (subject.empty() || (is_write && is_sink_or_terminal(subject))) return;
  // The fallback may refuse a write in /tmp.
  const auto needs_no_result = [&](const std::string& path) {
    return places_.is_covered(path) && places_.name_in_tmp(path).empty();
  };
  if (needs_no_result(subject) && (file.to.empty() || needs_no_result(file.to)) &&
      !log_.keeps_evidence()) {
    return;
  }
  const bool existed = view_.status(file.action == Change::kRename ? file.to : subject).has_value();
  call.then([this, file, existed](CallReturn& outcome) { on_outcome(outcome, file, existed); });
}

void FileAccesses::on_outcome(const CallReturn& outcome, const FileCall& file, bool existed) {
  const std::string& path = subject_of(file);
  // A read-only mount refuses before it looks whether there was anything to do.
  const bool had_work = file.action == Change::kOpen || file.action == Change::kRename ||
                        existed != makes_a_name(file);
  if (outcome.unseen) {
    if (!had_work) return;
    for (const std::string& changed : {path, file.to}) {
      if (changed.empty() || is_unlisted(changed)) continue;
      if (unconfirmed_.size() < AccessLog::kCeiling) unconfirmed_.insert(without_pid(changed));
    }
  }
  if (outcome.result >= 0 || outcome.died) return on_changed(outcome.thread, file, existed);
  const bool blocked = is_refusal(outcome.result) || outcome.result == -EBUSY;
  // Another host may have the folder, and the sandbox would refuse there.
  const bool lacks_folder = places_.attempts_only && outcome.result == -ENOENT &&
                            makes_a_name(file) && !places_.is_covered(path) &&
                            !is_within_any(path, places_.writable);
  // Between mounts the kernel does not look whether it may, and `mv` gives up before it writes.
  const bool leaves_sandbox = places_.attempts_only && outcome.result == -EXDEV &&
                              file.action == Change::kRename && !places_.is_covered(file.to) &&
                              !is_within_any(file.to, places_.writable) &&
                              !is_within(file.to, "/dev/shm") && !is_within(file.to, "/run");
  if ((blocked && had_work) || lacks_folder || leaves_sandbox ||
      is_within_any(path, places_.hidden) ||
      is_kept_away(makes_a_name(file) ? parent_path(path) : path) ||
      (file.action == Change::kRename && is_kept_away(parent_path(file.to)))) {
    on_refused(outcome.thread, file);
  }
}

void FileAccesses::note_socket_file(const std::string& path) {
  note_name_in_tmp(path);
  made_.add(path, {});
}

void FileAccesses::note_name_in_tmp(const std::string& path) {
  const std::string_view name = places_.name_in_tmp(path);
  if (!name.empty() && names_in_tmp_.size() < AccessLog::kCeiling) names_in_tmp_.emplace(name);
}

bool FileAccesses::is_kept_away(const std::string& path) const {
  return !is_within(path, "/proc") && !view_.status(path) && path_exists(path);
}

void FileAccesses::watch_read(Call& call, const FileCall& file) {
  const std::string named = file.written.starts_with('/') ? clean_path(file.written) : "";
  const auto path_under = [&](const std::vector<std::string>& folders) -> const std::string* {
    if (is_within_any(file.path, folders)) return &file.path;
    return !named.empty() && is_within_any(named, folders) ? &named : nullptr;
  };
  const std::string* hidden = path_under(places_.hidden);
  const std::string* watched = path_under(places_.watched);
  if (hidden == nullptr && watched == nullptr) return;
  call.then([this, is_hidden = hidden != nullptr, is_watched = watched != nullptr,
             path = hidden != nullptr ? *hidden : *watched,
             opens = file.action == Change::kOpen](CallReturn& outcome) {
    const bool succeeded = outcome.result >= 0 || outcome.died;
    // A scenario can be given a path that lies under a hidden one.
    const bool got_real_file =
        opens && outcome.result >= 0 && !outcome.unseen && is_hidden &&
        is_same_as_on_host(outcome.thread.descriptor_path(static_cast<int>(outcome.result)), path);
    Access access{"read_hidden", path, "", true};
    if (!is_hidden || got_real_file) {
      if (!is_watched || (!succeeded && !is_refusal(outcome.result))) return;
      access = {"read", path, "", !succeeded};
    }
    log_.witness(outcome.thread, access);
    log_.list(access);
  });
}

/// mkstemp and its like in every language open in just this way. A private folder is likely to be
/// mkdtemp's only where temporary files go.
bool FileAccesses::has_random_name(const FileCall& file) const {
  constexpr int kAsMkstemp = O_RDWR | O_CREAT | O_EXCL;
  if (file.action == Change::kOpen) return (~file.flags & kAsMkstemp) == 0 && file.mode == 0600;
  const std::string folder = parent_path(file.path);
  return file.action == Change::kMakeFolder && file.mode == 0700 &&
         (folder == places_.temporary || folder == "/tmp" || folder == "/var/tmp" ||
          folder == "/dev/shm");
}

void FileAccesses::on_refused(const TracedThread& thread, const FileCall& file) {
  Access access = access_of(file, true);
  log_.witness(thread, access);
  access.target = has_random_name(file)
                      ? join_path(masked(parent_path(file.path)), MadeFiles::kRandomName)
                      : masked(access.target);
  access.to = masked(access.to);
  list(std::move(access));
}

void FileAccesses::on_changed(const TracedThread& thread, const FileCall& file, bool existed) {
  const Access access = access_of(file, false);
  log_.witness(thread, access);
  if (file.action == Change::kRename) return on_renamed(file, existed);
  if (!existed && makes_a_name(file) && made_.size() < AccessLog::kCeiling) {
    const bool exclusive = file.action == Change::kOpen && (file.flags & O_EXCL) != 0;
    made_.add(access.target, {exclusive, has_random_name(file), {"write"}});
  } else if (MadeFiles::File* made = made_.find(access.target)) {
    // Copying sets the mode through the new file's descriptor, as a part of writing it.
    if (file.action != Change::kDelete && !file.written.empty()) made->kinds.insert(access.kind);
    if (file.action == Change::kDelete) made_.remove(access.target);
  } else {
    list({access.kind, masked(access.target)});
  }
}

/// Between mounts `mv` copies and deletes, and the sandbox has mounts where the host has none. A
/// rename across the border of the observed folders is therefore listed as what it does outside.
void FileAccesses::on_renamed(const FileCall& file, bool replaced) {
  if (file.path == file.to || is_within(file.to, file.path)) return;
  const bool leaves = places_.is_covered(file.path);
  const bool enters = places_.is_covered(file.to);
  const bool replaces_older = replaced && made_.find(file.to) == nullptr;
  for (Access& access : made_.release(file.to)) list(std::move(access));
  if (leaves && !enters) {
    made_.release(file.path);
    made_.add(file.to, {.kinds = {"write"}});
  } else {
    MadeFiles::File* made = made_.find(file.path);
    if (made != nullptr && enters && !leaves) *made = {.exclusive = true};
    if (made == nullptr || (file.flags & RENAME_EXCHANGE) != 0) {
      list({"rename", masked(file.path), masked(file.to)});
    }
    made_.move(file.path, file.to);
  }
  if (!replaces_older) return;
  for (Access& access : made_.release(file.to)) list(std::move(access));
}

bool FileAccesses::is_unlisted(const std::string& path) const {
  // Whether Python finds its cache fresh depends on the host.
  return places_.is_covered(path) || contains(path + "/", "/__pycache__/");
}

void FileAccesses::list(Access access) {
  if (!access.to.empty() && is_unlisted(access.target)) {
    access = {"write", access.to, "", access.refused};
  } else if (!access.to.empty() && is_unlisted(access.to)) {
    access = {"delete", access.target, "", access.refused};
  }
  const bool is_refused_in_tmp = access.refused && !places_.name_in_tmp(access.target).empty() &&
                                 !contains(access.target + "/", "/__pycache__/");
  if (is_unlisted(access.target) && !is_refused_in_tmp) return;
  access.target = without_pid(access.target);
  log_.list(std::move(access));
}

void FileAccesses::finish() {
  for (Access& access : made_.accesses_to_remaining()) list(std::move(access));
}

}  // namespace retake::process::trace
