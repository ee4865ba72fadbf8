#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Snapshot& snapshot) {
  RETAKE_TRY(context.await_screen());
  ScreenShot shot{context.io().screen(), context.io().mask(), snapshot.region};
  const TerminalSize size = shot.raw.screen.size;
  shot.mask.insert(shot.mask.end(), snapshot.mask.begin(), snapshot.mask.end());
  if (shot.region &&
      (shot.region->corner.column >= size.columns || shot.region->corner.row >= size.rows)) {
    return fail(Status::kFailed, "the region is off the screen; columns and rows count from 0");
  }
  shot.raw.screen.name = snapshot.name;
  context.program->step_screens.note_snapshot(context.io());
  context.program->snapshots.push_back(std::move(shot));
  return {};
}

}  // namespace retake::capture
