#pragma once

#include "capture/machine/machine_files.h"
#include "process/trace/machine/stand_ins.h"
#include "sandbox/jail.h"

// Fits the machine's files into a sandbox. A path that the scenario hides, or lets the run write,
// stays the host's.

namespace retake::capture {

/// The view for the full sandbox, which mounts the files.
sandbox::FileRules view_with_machine(sandbox::FileRules view, const RunMachine& machine,
                                     bool own_network);
/// For any other, where the tracer leads to them. Without a sandbox, /run stays the host's.
Result<process::trace::StandIns::Plan> plan_stand_ins(const sandbox::FileRules& view,
                                                      const RunMachine& machine,
                                                      sandbox::SandboxLevel strength);

void describe_machine(const MachineSettings& machine, bool has_namespaces, bool has_tracer,
                      Evidence& evidence);

}  // namespace retake::capture
