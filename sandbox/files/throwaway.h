#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/error.h"

namespace retake::sandbox {

/// Folders that a run may change, while the real ones stay as they are. Each is an overlay.
struct Throwaway {
  std::set<std::string> folders;  ///< Real paths. None lies in another, or holds a mount.
  /// Layers over the real files, the topmost first. Each is laid out like the root folder, so what
  /// stands at PATCH/PATH is shown at PATH.
  std::vector<std::string> patches;
  /// Credentials that need no hiding, because a patch replaces them.
  std::set<std::string> stand_ins;

  /// The folder that holds all that changed in `folder`, in overlayfs's form.
  std::string upper_layer(const std::string& run_root, const std::string& folder) const;
};

/// Mounts the overlay of one of the folders, with its upper layer under `run_root`, and returns the
/// mount point. The caller has a mount namespace of its own.
Result<std::string> mount_overlay(const Throwaway& view, const std::string& run_root,
                                  const std::string& folder);

/// Gives the calling process, which has one thread, namespaces in which each of the folders is
/// covered by its overlay, and each of the `hidden` files is empty. Nothing else is confined.
Result<> enter_throwaway_view(const Throwaway& view, const std::string& run_root,
                              const std::vector<std::string>& hidden);

/// The mount points of this process. An overlay cannot show what is mounted below its folder.
std::set<std::string> mount_points();

}  // namespace retake::sandbox
