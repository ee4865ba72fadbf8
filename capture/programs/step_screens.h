#pragma once

#include <string>
#include <vector>

#include "capture/observation.h"
#include "capture/programs/program_io.h"

namespace retake::capture {

/// The screens that the steps left on one program's terminal.
class StepScreens {
 public:
  /// Keeps the screen of a program that is ready, unless it is the same as the last.
  void keep(ProgramIo& io, std::string after);
  /// A snapshot stands for the screen as it is now, and its masks say what must not be kept.
  void note_snapshot(ProgramIo& io);

  std::vector<ScreenShot> take() { return std::move(shots_); }
  bool truncated() const { return rows_ > kMostStepScreenRows; }

 private:
  std::vector<ScreenShot> shots_;
  Screen last_;
  size_t rows_ = 0;
};

}  // namespace retake::capture
