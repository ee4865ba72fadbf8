#pragma once

#include "base/os/fd.h"

namespace retake::process {

/// Tells whether this process can keep a CPU busy without taking it from anybody.
class SpareCpu {
 public:
  SpareCpu();
  bool exists() const;

 private:
  Fd load_;
  int cpus_ = 0;
};

}  // namespace retake::process
