#pragma once

#include <map>
#include <string>

#include "sandbox/files/file_rules.h"

namespace retake::sandbox {

/// What stands at one path in the full sandbox.
struct Mount {
  enum class Kind {
    kReadable,   ///< `source` on the host.
    kWritable,   ///< `source` on the host.
    kDevice,     ///< `source` on the host.
    kThrowaway,  ///< An overlay of `source`.
    kKernel,     ///< A new file system of the type `source`.
    kLink,       ///< No mount, but a link to `source`.
    // These lie on the run's one tmpfs.
    kScratch,   ///< An empty folder that may be written.
    kSkeleton,  ///< A read-only folder with nothing but the ways to the mounts under it.
    kHidden,    ///< A file or folder that cannot be opened.
    kText,      ///< A file that holds `source`.
    kNewLink,   ///< A link to `source`, in place of the host's file.
  };
  Kind kind = Kind::kReadable;
  std::string source;
  /// The path of the nearest mount above; "" for the root.
  std::string parent;

  bool is_on_tmpfs() const { return kind >= Kind::kScratch; }
  bool is_own_file() const { return kind >= Kind::kText; }
};

/// By path, so that each comes after those above it. It has "/", and none that changes nothing.
using MountPlan = std::map<std::string, Mount>;
MountPlan plan_mounts(const FileRules& view, bool own_network);

}  // namespace retake::sandbox
