#pragma once

#include <bitset>
#include <unordered_map>

#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Tells each thread that it may run on the machine's CPUs, or on those that it has chosen of them.
/// The kernel goes on using all of the host's.
class CpuAffinity final : public Observer {
 public:
  CpuAffinity(Tracer& tracer, std::int64_t cpus);

  void on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) override;
  void on_end(TracedThread& thread, int status) override;

 private:
  using Mask = std::bitset<1024>;

  void on_get(Call& call);
  void on_set(Call& call);
  /// The thread that the call is about, or 0 for one outside the run.
  pid_t subject_of(const Call& call) const;

  Tracer& tracer_;
  size_t mask_size_;  ///< In bytes, as the kernel of such a machine has it.
  Mask all_;
  std::unordered_map<pid_t, Mask> chosen_;
};

}  // namespace retake::process::trace
