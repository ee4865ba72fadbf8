#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/error.h"

namespace retake::sandbox {

/// The CLONE_NEW* flags of the full sandbox, but for the network's.
std::uint64_t namespace_flags();

/// Gives the real user and group the number `shown`, or else those that they have outside.
Result<> map_user_in_reaper(uid_t user, gid_t group, std::optional<uid_t> shown = {});
/// Enters a new network namespace, with its loopback interface up.
Result<> make_network_in_reaper();
Result<> name_host_in_reaper(std::string_view name);
/// Makes the next pid large, and the same in every run. False where the kernel cannot do that.
bool start_pids_high_in_reaper();

/// Keeps every descendant from gaining a privilege by exec. The reaper keeps what it has.
Result<> bar_privileges_in_reaper();
bool drop_capabilities_in_child();

}  // namespace retake::sandbox
