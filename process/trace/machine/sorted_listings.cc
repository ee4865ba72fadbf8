#include "process/trace/machine/sorted_listings.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "process/proc_files.h"

namespace retake::process::trace {
namespace {

// Some file systems take no offset above 31 bits. These hold a listing's number and an index.
constexpr int kEntryIndexBits = 24;
constexpr std::int64_t kEntryIndexMask = (1 << kEntryIndexBits) - 1;
constexpr std::int64_t kLastListingNumber = 126;
constexpr std::int64_t kListingEnd = INT32_MAX;

std::pair<bool, std::string_view> listing_order_of(const std::string& entry) {
  const std::string_view name(entry.c_str() + offsetof(dirent64, d_name));
  return {name != "." && name != "..", name};
}

/// /proc shows each reader its own entries, and in order. Root's retake can read folders that are
/// closed to the run, whose other threads could put one in place of the descriptor.
bool is_ours_to_list(int folder, const struct stat& status) {
  struct statfs system {};
  return ::fstatfs(folder, &system) == 0 && system.f_type != PROC_SUPER_MAGIC &&
         ((status.st_mode & S_IROTH) != 0 || status.st_uid == ::geteuid() || ::geteuid() != 0);
}

std::optional<std::vector<std::string>> read_sorted_entries(const std::string& path,
                                                            const struct stat& status) {
  const Fd folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || !is_ours_to_list(folder.get(), status)) return std::nullopt;
  std::vector<std::string> entries;
  alignas(dirent64) char buffer[32 << 10];
  for (ssize_t size = 0; (size = ::getdents64(folder.get(), buffer, sizeof buffer)) != 0;) {
    if (size < 0 || std::ssize(entries) > kEntryIndexMask / 2) return std::nullopt;
    for (ssize_t at = 0; at < size; at += std::ssize(entries.back())) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer + at);
      // What pads a name is left over from retake's own stack.
      entries.emplace_back(buffer + at, offsetof(dirent64, d_name) + std::strlen(entry->d_name))
          .resize(entry->d_reclen);
    }
  }
  std::sort(entries.begin(), entries.end(), [](const std::string& a, const std::string& b) {
    return listing_order_of(a) < listing_order_of(b);
  });
  return entries;
}

}  // namespace

SortedListings::SortedListings(Tracer& tracer) {
  tracer.trap("getdents64", [this](Call& call) { on_list(call); });
}

/// Whatever is amiss is left to the kernel, which then gives the right error or its own order.
void SortedListings::on_list(Call& call) {
  if (call.thread.handed_over) return;
  const int fd = call.integer(0);
  const std::string state = read_file(call.thread.proc_path(format("fdinfo/{}", fd))).value_or("");
  const auto offset = proc_field(state, "pos");
  if (!offset || (proc_field(state, "flags", 8).value_or(O_PATH) & O_PATH) != 0) return;
  if (*offset == kListingEnd) {
    call.answer = 0;
  } else if (Listing* listing = find_listing(call.thread.descriptor_path(fd), *offset)) {
    serve(call, *listing, *offset & kEntryIndexMask);
  }
}

SortedListings::Listing* SortedListings::find_listing(const std::string& folder,
                                                      std::int64_t offset) {
  struct stat status {};
  if (offset > kListingEnd || ::stat(folder.c_str(), &status) != 0 ||
      without_seek_.contains(status.st_dev)) {
    return nullptr;
  }
  const std::int64_t number = offset == 0 ? free_number(status) : offset >> kEntryIndexBits;
  const auto known = std::find_if(listings_.begin(), listings_.end(), [&](const Listing& one) {
    return one.device == status.st_dev && one.inode == status.st_ino && one.number == number;
  });
  if (known != listings_.end()) {
    if (offset != 0) return &*known;
    listings_.erase(known);
  }
  auto entries = read_sorted_entries(folder, status);
  if (!entries) return nullptr;
  forget_old_listings();
  listings_.push_front({status.st_dev, status.st_ino, number, std::move(*entries)});
  return &listings_.front();
}

std::int64_t SortedListings::free_number(const struct stat& folder) const {
  std::set<std::int64_t> taken;
  std::int64_t oldest = 0;
  for (const Listing& one : listings_) {
    if (one.finished || one.device != folder.st_dev || one.inode != folder.st_ino) continue;
    taken.insert(oldest = one.number);
  }
  for (std::int64_t number = 0; number <= kLastListingNumber; ++number) {
    if (!taken.contains(number)) return number;
  }
  return oldest;
}

/// One that is needed after all is read again, which matters only if the folder has changed.
void SortedListings::forget_old_listings() {
  constexpr int kMostFinished = 8;  // For `seekdir`.
  constexpr int kMostUnfinished = 1024;
  int finished = 0;
  int unfinished = 0;
  listings_.remove_if([&](const Listing& one) {
    return one.finished ? ++finished > kMostFinished : ++unfinished > kMostUnfinished;
  });
}

void SortedListings::serve(Call& call, Listing& listing, size_t first) {
  const std::vector<std::string>& entries = listing.entries;
  const size_t room = static_cast<unsigned>(call[2]);
  std::string bytes;
  std::int64_t offset = kListingEnd;
  size_t next = first;
  while (next < entries.size() && bytes.size() + entries[next].size() <= room) {
    const size_t start = bytes.size();
    bytes += entries[next++];
    offset = next == entries.size() ? kListingEnd : listing.number << kEntryIndexBits | next;
    std::memcpy(&bytes[start + offsetof(dirent64, d_off)], &offset, sizeof offset);
  }
  listing.finished = next >= entries.size();
  if (bytes.empty()) {
    call.answer = listing.finished ? 0 : -EINVAL;
    return;
  }
  if (!call.thread.write_bytes(call[1], bytes.data(), bytes.size())) return;
  call.new_number = SYS_lseek;
  call.new_arguments = {call[0], static_cast<std::uint64_t>(offset), SEEK_SET};
  call.then([this, device = listing.device, size = std::ssize(bytes)](CallReturn& outcome) {
    if (outcome.died) return;
    outcome.repeat = outcome.result < 0;
    if (outcome.result < 0 && outcome.result != -EBADF && !was_interrupted(outcome.result)) {
      without_seek_.insert(device);
    }
    outcome.result = size;
  });
}

}  // namespace retake::process::trace
