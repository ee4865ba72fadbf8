#pragma once

#include "process/trace/arch.h"
#include "process/trace/tracee.h"

namespace retake::process::trace {

/// Puts a library of `code`, which reads `page`, in place of the kernel's vDSO at `vdso`. The
/// thread is stopped at its exec, so nothing has looked at the old one. Nothing is changed where
/// this fails.
bool replace_vdso(const TracedThread& thread, Address vdso, const ClockCode& code, Address page);

}  // namespace retake::process::trace
