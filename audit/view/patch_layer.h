#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "fsdiff/run_root.h"

namespace retake::audit {

/// Files that a throw-away view shows in place of the real ones. Paths are those of the real files.
/// The first thing put at a path stays, and nothing is put under a file or a link.
class PatchLayer {
 public:
  static Result<PatchLayer> create();

  /// The layer is laid out like the root folder under this.
  std::string root() const { return scratch_->paths().work(); }

  Result<> add_folder(const std::string& path);
  Result<> add_copy(const std::string& path, const std::string& from);
  Result<> add_text(const std::string& path, std::string_view text);
  /// The view lacks the path, and all under it.
  Result<> add_removal(const std::string& path);

  /// Where the file is that this layer over the real folder shows at `path`, or "".
  std::string find(const std::string& path) const;

 private:
  bool make_folder(const std::string& path);
  bool is_free(const std::string& path);

  std::unique_ptr<fsdiff::RunRoot> scratch_;
};

}  // namespace retake::audit
