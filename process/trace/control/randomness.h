#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "process/trace/file_calls.h"

namespace retake::process::trace {

/// Runs in a new process before its filter is loaded: it and its descendants get a fixed address
/// layout, and fault on reading the cycle counter. Randomness notices what the host did not allow.
void prepare_for_seed();

/// Answers every request for random bytes from a seed. Each thread has a stream of its own, which
/// comes from its parent's and its order of birth, so that no race decides who gets which bytes.
class Randomness final : public Observer {
 public:
  /// `keeps_vdso` says that another part puts a vDSO of its own in the kernel's place. Baselines of
  /// version 1 hold the stack addresses of their own kernel, and need `fixes_stack` off.
  Randomness(Tracer& tracer, FileCalls& calls, std::int64_t seed, bool keeps_vdso,
             bool fixes_stack);

  void on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) override;
  void on_exec(TracedThread& thread, StartStack* stack) override;
  bool on_signal(TracedThread& thread, int signal) override;
  void on_end(TracedThread& thread, int status) override;

 private:
  struct Stream {
    std::uint64_t key = 0;
    /// Counted apart, by purpose or size, so that one more request by another version of a library
    /// does not shift all the others.
    std::map<std::uint64_t, std::uint64_t> draws;
    std::uint64_t cycle_reads = 0;
    std::uint64_t draw(std::uint64_t purpose);
  };

  std::int64_t fill(const TracedThread& thread, Address address, std::uint64_t size);
  void on_open(Call& call, const FileCall& file);
  void stop_reads_from_now(Call& call);
  void handle_device_reads();
  void check_layout(const TracedThread& thread);

  Tracer& tracer_;
  std::uint64_t seed_;
  bool keeps_vdso_;
  bool fixes_stack_;
  bool layout_checked_ = false;
  bool has_random_addresses_ = false;
  std::unordered_map<pid_t, Stream> streams_;
  /// Processes whose every read stops, because they or an ancestor opened a random device.
  std::unordered_set<pid_t> device_readers_;
};

}  // namespace retake::process::trace
