#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "sandbox/files/file_rules.h"
#include "sandbox/files/mount_plan.h"
#include "sandbox/kept_network.h"
#include "sandbox/profiles.h"
#include "schemas/evidence.h"

namespace retake::sandbox {

enum class SandboxLevel { kNone, kFallback, kFull };
/// "off", "fallback" or "full".
std::string_view name_of(SandboxLevel strength);

/// The kernel's guards around one run. It is prepared in retake, and applied in the reaper and in
/// each of the reaper's children.
class Jail {
 public:
  struct Plan {
    SandboxLevel strength = SandboxLevel::kNone;
    FileRules view;
    bool own_network = true;
    std::string host_name;
    FilterNeeds filter;
    std::optional<uid_t> user_id;  ///< Of the user and the group, where it is not the real one.
  };

  /// What one full sandbox hands on to the next.
  struct Kept {
    FilterNeeds filter_needs;
    SeccompFilter filter;
    std::optional<KeptNetwork> network;
  };

  /// `kept` may be null.
  static Result<Jail> prepare(Plan plan, Kept* kept);

  /// The CLONE_NEW* flags of the reaper, and the namespaces that it is made in.
  std::uint64_t namespaces() const;
  std::vector<int> joined_namespaces() const;
  std::vector<int> kept_descriptors() const;
  /// The text is for `take_report`.
  Result<std::string> enter_in_reaper();
  /// Returns null, or what it could not do.
  const char* enter_in_child() const;

  /// Learns in retake what the reaper achieved.
  void take_report(std::string_view report, pid_t reaper);
  /// Where the fallback's reaper has sent the descriptor for a ConnectionGate; else -1.
  int gate_channel() const { return has_gate_ ? gate_ours_.get() : -1; }

  SandboxLevel strength() const { return plan_.strength; }
  const FileRules& view() const { return plan_.view; }
  bool has_seccomp() const { return has_seccomp_; }
  /// The fallback's ways out that this kernel leaves open, as short phrases.
  std::vector<std::string> gaps() const;
  /// Fills in network, filesystem, process_cleanup and syscalls.
  void describe(Evidence& evidence) const;

 private:
  Jail(Plan plan, Kept* kept) : plan_(std::move(plan)), kept_(kept) {}
  void take_kept_parts();
  Result<> prepare_fallback();
  Result<> enter_namespaces();
  Result<> enter_fallback();
  void describe_full(Evidence& evidence) const;
  void describe_fallback(Evidence& evidence) const;

  Plan plan_;
  Kept* kept_;
  bool joins_network_ = false;
  uid_t user_ = 0;
  gid_t group_ = 0;
  int landlock_ = 0;
  bool has_seccomp_ = false;
  bool has_gate_ = false;
  bool gate_can_read_ = false;
  bool has_high_pids_ = false;
  MountPlan mounts_;
  Fd file_rules_;
  Fd gate_ours_;
  Fd gate_theirs_;
  SeccompFilter filter_;
};

}  // namespace retake::sandbox
