#include "process/trace/control/file_times.h"

#include <fcntl.h>

#include <algorithm>

#include "base/path.h"

namespace retake::process::trace {
namespace {

using FileStep = FileCall::Action;

Nanos file_time_of(const timespec& time) {
  constexpr time_t kFarthest = INT64_MAX / kSecond - 1;
  return std::clamp(time.tv_sec, -kFarthest, kFarthest) * kSecond + time.tv_nsec;
}

Nanos real_time_now() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return file_time_of(now);
}

}  // namespace

FileTimes::FileTimes(Tracer& tracer, FileCalls& calls, FileView& view, VirtualClock& clock,
                     ClockReads& reads)
    : view_(view),
      clock_(clock),
      reads_(reads),
      python_cache_(calls, view,
                    [this](const struct stat& real) {
                      const Entry* entry = update(real);
                      const Times times = entry ? entry->times : times_from_before(real, false);
                      return timespec_of(times.modified).tv_sec;
                    }),
      real_start_(real_time_now()),
      last_stamp_(clock.start()) {
  calls.listen(FileCalls::kChanges,
               [this](Call& call, const FileCall& file) { on_call(call, file); });
  trap_stat_calls(tracer, [this](FileStatus& status) { show_times(status); });
}

void FileTimes::show_times(FileStatus& status) {
  const Times times = times_to_show(status);
  status.file.st_atim = timespec_of(times.accessed);
  status.file.st_mtim = timespec_of(times.modified);
  status.file.st_ctim = timespec_of(times.changed);
  status.born = timespec_of(times.born);
}

FileTimes::Times FileTimes::times_to_show(const FileStatus& status) {
  const struct stat& real = status.file;
  if (const Entry* entry = update(real)) {
    reads_.keep_up_with(status.thread, entry->times.changed);
    return entry->times;
  }
  constexpr Nanos kCoarseTick = 20 * kMillisecond;  // By which a file's time can lag.
  const bool is_recent = file_time_of(real.st_ctim) >= real_start_ - kCoarseTick;
  return times_from_before(real, is_recent && is_own(status.resolve(view_), real));
}

/// A file that the run has not changed must not lie in its future. Such files go into the second
/// before the clock's start, and keep their order there.
FileTimes::Times FileTimes::times_from_before(const struct stat& real, bool is_own_file) const {
  constexpr time_t kFirstSecondInOrder = 1'500'000'000;
  Nanos time = file_time_of(real.st_mtim);
  if (is_own_file) {
    time = clock_.start();
  } else if (time > clock_.start()) {
    time = clock_.start() - kSecond +
           std::clamp<Nanos>(real.st_mtim.tv_sec - kFirstSecondInOrder, 0, kSecond - 1);
  }
  return {time, time, time, time};
}

/// Whether a file that is as new as the run belongs to it: its workspace, a pipe or its terminal.
bool FileTimes::is_own(const std::string& path, const struct stat& real) const {
  return path.empty() || is_within(path, run_root_) || is_within(run_root_, path) ||
         is_within(path, "/proc") || is_within(path, "/dev") || S_ISSOCK(real.st_mode);
}

/// The file's entry, if it has one, with a write that went unseen dated now.
FileTimes::Entry* FileTimes::update(const struct stat& real) {
  const auto found = entries_.find({real.st_dev, real.st_ino});
  if (found == entries_.end()) return nullptr;
  Entry& entry = found->second;
  const Content content{file_time_of(real.st_mtim), real.st_size};
  if (std::exchange(entry.content, content) != content) {
    entry.times.changed = std::max({entry.times.changed, entry.opened, clock_.realtime()});
    entry.times.modified = entry.times.changed;
  }
  return &entry;
}

/// The file's entry, which is made where it has none.
FileTimes::Entry* FileTimes::entry_at(const std::string& path) {
  const auto real = view_.status(path);
  if (!real) return nullptr;
  if (Entry* entry = update(*real)) return entry;
  const Content content{file_time_of(real->st_mtim), real->st_size};
  const Times times = times_from_before(*real, is_within(path, run_root_));
  return &(entries_[{real->st_dev, real->st_ino}] = {content, times});
}

/// The clock stands still while files change, yet make must see which changed last.
Nanos FileTimes::next_stamp() {
  last_stamp_ = std::max(clock_.realtime(), last_stamp_ + kMicrosecond);
  return last_stamp_;
}

void FileTimes::touch(const std::string& path, Nanos stamp, bool is_new) {
  Entry* entry = entry_at(path);
  if (entry == nullptr) return;
  entry->times.modified = entry->times.changed = stamp;
  if (is_new) entry->times.accessed = entry->times.born = stamp;
}

void FileTimes::on_call(Call& call, const FileCall& file) {
  if (file.action == FileStep::kOpen && !file.opens_for_writing()) return;
  const auto before = view_.status(file.path);
  if (file.action != FileStep::kOpen) {
    // Writes so far come before this change, and a time that it keeps must be known.
    if (before) entry_at(file.path);
    // A handle on a removed file would keep its space in use.
    if (before && file.action == FileStep::kDelete) let_go({before->st_dev, before->st_ino});
    call.then([this, file](CallReturn& outcome) {
      if (outcome.result == 0) on_changed(file);
    });
  } else if (!file.path.empty() && (!before || S_ISREG(before->st_mode))) {
    call.then([this, file, existed = before.has_value()](CallReturn& outcome) {
      if (outcome.result < 0) return;
      on_opened(outcome.thread, static_cast<int>(outcome.result), file, existed);
    });
  }
}

void FileTimes::on_opened(const TracedThread& thread, int fd, const FileCall& file, bool existed) {
  constexpr size_t kMostOpenFiles = 128;
  const Nanos stamp = next_stamp();
  if (!existed) touch(parent_path(file.path), stamp, false);
  if (!existed || (file.flags & O_TRUNC) != 0) touch(file.path, stamp, !existed);
  if (Entry* entry = entry_at(file.path)) entry->opened = stamp;

  Fd handle(::open(thread.descriptor_path(fd).c_str(), O_PATH | O_CLOEXEC));
  struct stat real {};
  if (::fstat(handle.get(), &real) != 0) return;
  const FileId id{real.st_dev, real.st_ino};
  let_go(id);
  open_files_.emplace_back(id, std::move(handle));
  if (open_files_.size() <= kMostOpenFiles) return;
  if (::fstat(open_files_.front().second.get(), &real) == 0) update(real);
  open_files_.pop_front();
}

void FileTimes::let_go(const FileId& id) {
  std::erase_if(open_files_, [&](const auto& file) { return file.first == id; });
}

void FileTimes::on_changed(const FileCall& file) {
  const Nanos stamp = next_stamp();
  switch (file.action) {
    case FileStep::kMakeFolder:
    case FileStep::kMakeNode: touch(file.path, stamp, true); [[fallthrough]];
    case FileStep::kDelete:
    case FileStep::kRename: touch(parent_path(file.path), stamp, false); break;
    case FileStep::kTruncate: touch(file.path, stamp, false); break;
    case FileStep::kSetTimes: return set_times(file, stamp);
    default: break;
  }
  if (!file.to.empty()) touch(parent_path(file.to), stamp, false);
  if (Entry* entry = entry_at(file.to.empty() ? file.path : file.to)) entry->times.changed = stamp;
}

void FileTimes::set_times(const FileCall& file, Nanos stamp) {
  const auto real = view_.status(file.path);
  Entry* entry = entry_at(file.path);
  if (!real || entry == nullptr) return;
  const auto set = [&](Nanos& shown, FileCall::Time choice, const timespec& given) {
    if (choice == FileCall::Time::kNow) shown = stamp;
    if (choice == FileCall::Time::kGiven) shown = file_time_of(given);
  };
  set(entry->times.accessed, file.access_time, real->st_atim);
  set(entry->times.modified, file.modification_time, real->st_mtim);
  entry->times.changed = stamp;
}

void FileTimes::note_writes() {
  std::erase_if(open_files_, [this](const auto& file) {
    struct stat real {};
    if (::fstat(file.second.get(), &real) != 0) return true;
    update(real);
    return real.st_nlink == 0;
  });
}

}  // namespace retake::process::trace
