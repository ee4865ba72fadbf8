#pragma once

#include <cstdlib>
#include <string>

#include "base/os/files.h"
#include "base/path.h"

namespace retake {

/// A fresh folder for one test.
class ScratchFolder {
 public:
  ScratchFolder() {
    if (::mkdtemp(path_.data()) == nullptr) std::abort();
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { (void)remove_tree(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return join_path(path_, name); }

 private:
  std::string path_ = "/tmp/unit-XXXXXX";
};

}  // namespace retake
