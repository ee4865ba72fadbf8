#pragma once

#include <set>

#include "process/trace/record/process_log.h"
#include "process/trace/record/socket_accesses.h"
#include "process/trace/record/stderr_writes.h"
#include "schemas/capture.h"
#include "schemas/scenario.h"

// Turns what the tracer saw into the parts of a capture.

namespace retake::normalize {
class Normalizer;
}

namespace retake::capture {

/// The parts of the tracer that `observe` adds.
struct TraceRecord {
  TraceRecord(const Scenario& scenario, bool keeps_evidence, process::trace::Tracer& tracer,
              process::trace::FileCalls& calls, process::trace::FileView& view,
              process::trace::FilterCompiler compile);

  std::optional<process::trace::ProcessLog> processes;  ///< With `observe: trace`.
  process::trace::AccessLog accesses;
  process::trace::FileAccesses files;
  process::trace::DescriptorWatch descriptors;
  process::trace::SocketAccesses sockets;
  std::optional<process::trace::StderrWrites>
      stderr_writes;  ///< Where the run may have a terminal.
};

void report_processes(const process::trace::ProcessLog& log, const Scenario& scenario,
                      const normalize::Normalizer& normalizer, Capture& capture);
void report_accesses(TraceRecord& record, const Scenario& scenario,
                     const normalize::Normalizer& normalizer, Capture& capture);
/// Says how far the clock and randomness were controlled, and what was not seen.
void report_gaps(const std::set<process::trace::Gap>& gaps, const Scenario& scenario,
                 const normalize::Normalizer& normalizer, Capture& capture);
/// Says what a run misses on a host that allows no tracer.
void report_untraced(std::string_view why, Capture& capture);

}  // namespace retake::capture
