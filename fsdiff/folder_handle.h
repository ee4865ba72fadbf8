#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/os/fd.h"

namespace retake::fsdiff {

/// An open folder, from which nothing is reached through a link. With `lift_modes`, a mode that
/// shuts the owner out is lifted for as long as needed. Errors carry their errno.
class FolderHandle {
 public:
  static Result<std::shared_ptr<FolderHandle>> open_root(const std::string& path, unsigned mode,
                                                         bool lift_modes, bool may_be_link);
  FolderHandle(Fd fd, bool lift_modes, std::optional<unsigned> mode_to_restore)
      : fd_(std::move(fd)), lift_modes_(lift_modes), mode_to_restore_(mode_to_restore) {}
  FolderHandle(const FolderHandle&) = delete;
  FolderHandle& operator=(const FolderHandle&) = delete;
  ~FolderHandle();

  int fd() const { return fd_.get(); }
  /// Sorted, without "." and "..".
  Result<std::vector<std::string>> names() const;
  Result<std::shared_ptr<FolderHandle>> open_folder(const std::string& name, unsigned mode) const;
  Result<Fd> open_file(const std::string& name, unsigned mode) const;
  Result<std::string> link_target(const std::string& name) const;

 private:
  Fd fd_;
  bool lift_modes_;
  std::optional<unsigned> mode_to_restore_;
};

}  // namespace retake::fsdiff
