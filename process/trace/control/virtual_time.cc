#include "process/trace/control/virtual_time.h"

#include "process/trace/control/fake_file.h"

namespace retake::process::trace {

VirtualTime::VirtualTime(Tracer& tracer, FileCalls& calls, FileView& view, Nanos start)
    : clock_(start),
      reads_(tracer, clock_),
      waits_(tracer, clock_, reads_),
      signal_timers_(tracer, clock_),
      timer_files_(tracer, clock_),
      file_times_(tracer, calls, view, clock_, reads_) {
  clock_.before_move = [this] { file_times_.note_writes(); };
  clock_.after_move = [this] { reads_.publish(); };
  calls.listen(FileCalls::kReads, [this](Call& call, const FileCall& file) {
    if (file.path != "/proc/uptime") return;
    const timespec up = timespec_of(clock_.now(), 10 * kMillisecond);
    open_stand_in(call, file, format("{0}.{1:02} {0}.{1:02}\n", up.tv_sec, up.tv_nsec));
  });
}

void VirtualTime::jump() {
  reads_.note_jump();
  clock_.fire_next();
}

}  // namespace retake::process::trace
