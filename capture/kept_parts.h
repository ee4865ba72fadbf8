#pragma once

#include <memory>

#include "fsdiff/run_root.h"
#include "sandbox/jail.h"

namespace retake::capture {

/// What one process keeps from a run for its next. A part that the run could have marked is
/// dropped.
struct KeptParts {
  sandbox::Jail::Kept sandbox;
  std::unique_ptr<fsdiff::RunRoot> root;
};

}  // namespace retake::capture
