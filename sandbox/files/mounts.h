#pragma once

#include "base/error.h"
#include "sandbox/files/mount_plan.h"

namespace retake::sandbox {

/// Rebuilds this process's mount namespace, which must be new, as `plan` says.
Result<> mount_in_reaper(const FileRules& view, const MountPlan& plan);

/// Makes read-only the parts of the new /proc through which a user can change the kernel.
/// `is_root` is about the real user, whatever number the run has for it.
Result<> seal_proc_in_reaper(bool is_root);

}  // namespace retake::sandbox
