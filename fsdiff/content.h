#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/os/fd.h"
#include "fsdiff/digest.h"

namespace retake::fsdiff {

/// Keeps contents until the run's end: in memory at first, then in files without names.
class ContentStore {
 public:
  struct Place {
    int fd = -1;
    std::int64_t offset = 0;
  };

  explicit ContentStore(std::string folder) : folder_(std::move(folder)) {}
  /// Whether `size` more bytes may stay in memory.
  bool claim_memory(size_t size);
  /// Where the bytes now are.
  Result<Place> spill(std::string_view bytes);

 private:
  struct SpillFile {
    std::once_flag opened;
    Fd fd;
    int open_error = 0;
    std::atomic<std::int64_t> size = 0;
  };

  std::string folder_;
  std::atomic<size_t> in_memory_ = 0;
  /// Chosen by core, since the kernel lets one thread at a time write to a file.
  std::array<SpillFile, 8> files_;
};

/// A file's content as a snapshot found it. One thread at a time may use it.
class Content {
 public:
  /// Larger files are summarized at once, and not kept.
  static constexpr std::int64_t kLargestKept = 1 << 20;
  using Pointer = std::shared_ptr<const Content>;

  /// Gives `earlier` itself where that has the same bytes.
  static Result<Pointer> keep(int fd, std::int64_t size, const std::shared_ptr<ContentStore>& store,
                              const Pointer& earlier);
  static Result<Pointer> summarize_now(int fd, std::int64_t size, const NormalizeHooks& filter);
  /// The content of a file that will not change.
  static Pointer stored_at(std::string path, std::int64_t size);

  Result<ContentDigest> summary(const NormalizeHooks& filter) const;
  /// The errno that kept the bytes from being stored, or 0.
  int loss() const { return settled_ && !*settled_ ? settled_->error().error_number : 0; }
  /// Empty where the file holds a secret or cannot be read.
  const std::string& raw_sha256(const NormalizeHooks& filter) const;

  Result<std::string> kept_bytes() const;

 private:
  std::int64_t size_ = 0;
  std::string bytes_;
  std::shared_ptr<ContentStore> store_;  ///< Where the bytes were spilled, if they were.
  ContentStore::Place place_;
  std::string path_;
  std::unique_ptr<Result<ContentDigest>>
      settled_;  ///< All that is left of bytes that were not kept.
  mutable std::optional<std::string> raw_sha256_;
};

}  // namespace retake::fsdiff
