#include "process/trace/schedule/memory_map.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/text.h"

namespace retake::process::trace {
namespace {

std::uint64_t hex_value_of(std::string_view text) {
  std::uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return value;
}

/// Hashes the pages that hold anything. Runtimes reserve gigabytes that they never touch.
class MemoryHash {
 public:
  explicit MemoryHash(const TracedThread& thread)
      : thread_(thread),
        page_table_(::open(thread.proc_path("pagemap").c_str(), O_RDONLY | O_CLOEXEC)) {}

  void add(const Mapping& mapping) {
    constexpr std::uint64_t kPresentOrSwapped = std::uint64_t{3} << 62;
    constexpr size_t kPagesPerLook = 4096;
    for (Address start = mapping.start; start < mapping.end; start += kPagesPerLook * page_) {
      // Without the table, every page is read.
      std::vector<std::uint64_t> entries(std::min(kPagesPerLook, (mapping.end - start) / page_),
                                         kPresentOrSwapped);
      [[maybe_unused]] const ssize_t got =
          ::pread(page_table_.get(), entries.data(), entries.size() * sizeof entries[0],
                  static_cast<off_t>(start / page_ * sizeof entries[0]));
      for (size_t first = 0, end = 0; first < entries.size(); first = end + 1) {
        for (end = first; end < entries.size() && (entries[end] & kPresentOrSwapped) != 0;) ++end;
        add_bytes(start + first * page_, start + end * page_);
      }
    }
  }

  std::uint64_t value() const { return value_; }

 private:
  void add_bytes(Address start, Address end) {
    for (; start < end; start += buffer_.size()) {
      const size_t size = std::min<size_t>(buffer_.size(), end - start);
      const std::string_view bytes(buffer_.data(), thread_.read_some(start, buffer_.data(), size));
      for (size_t at = 0; at < bytes.size(); at += page_)
        add_page(start + at, bytes.substr(at, page_));
    }
  }

  /// Reading makes a page of zeros present, which must not look like a change.
  void add_page(Address address, std::string_view bytes) {
    if (bytes[0] == '\0' && bytes.substr(1) == bytes.substr(0, bytes.size() - 1)) return;
    value_ += std::hash<std::string_view>()(bytes) * (address + 1);
  }

  const TracedThread& thread_;
  const Fd page_table_;
  const size_t page_ = ::sysconf(_SC_PAGESIZE);
  std::string buffer_ = std::string(256 << 10, '\0');
  std::uint64_t value_ = 0;
};

}  // namespace

std::vector<Mapping> mappings_of(pid_t thread) {
  std::vector<Mapping> mappings;
  const std::string text = read_file(format("/proc/{}/maps", thread)).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    // "START-END rw-s OFFSET DEVICE INODE   PATH"
    const auto words = split(line.substr(0, line.find("  ")), ' ');
    if (words.size() < 5 || words[1].size() < 4) continue;
    mappings.push_back({hex_value_of(words[0]),
                        hex_value_of(words[0].substr(words[0].find('-') + 1)), words[1][3] == 's',
                        words[1][1] == 'w', hex_value_of(words[2]),
                        format("{} {}", words[3], words[4])});
  }
  return mappings;
}

std::uint64_t hash_writable_memory(const TracedThread& thread) {
  MemoryHash hash(thread);
  for (const Mapping& mapping : mappings_of(thread.id)) {
    if (mapping.is_writable) hash.add(mapping);
  }
  return hash.value();
}

}  // namespace retake::process::trace
