#pragma once

#include <optional>

#include "process/trace/machine/cpu_affinity.h"
#include "process/trace/machine/identity.h"
#include "process/trace/machine/path_redirects.h"
#include "process/trace/machine/sorted_listings.h"
#include "schemas/machine_settings.h"

namespace retake::process::trace {

/// The tracer's part in showing every run the same machine. Its handlers must come before those
/// that record, which then see a call end as the thread does.
class Machine {
 public:
  Machine(Tracer& tracer, FileView& view, const MachineSettings& settings, uid_t user_id);

  /// Takes on what namespaces would do. It adds traps, so it comes before the filter is made.
  void do_without_namespaces(StandIns::Plan plan);
  /// As Identity::set_own_places. A path that ends in a slash does not count itself.
  void set_own_places(std::vector<std::string> folders);
  /// As PathRedirects::set_judge.
  void set_judge(PathRedirects::Judge judge, bool judges_all);

 private:
  Tracer& tracer_;
  FileView& view_;
  SortedListings listings_;
  std::optional<Identity> identity_;
  std::optional<CpuAffinity> affinity_;
  std::optional<StandIns> stand_ins_;
  std::optional<PathRedirects> redirects_;
};

}  // namespace retake::process::trace
