#pragma once

#include <string>

// What to do about each thing that a host lacks. Each looks for the cause on this host.

namespace retake::capture {

std::string fix_for_namespaces();
/// Also for reading another process's memory, and what /proc says of its calls.
std::string fix_for_ptrace();
std::string fix_for_fixed_addresses();
std::string fix_for_landlock();
/// On a host that has the full sandbox.
std::string fix_for_overlays();
std::string fix_for_cgroup();

}  // namespace retake::capture
