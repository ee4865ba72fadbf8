#include "process/sampler.h"

#include <unistd.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"

namespace retake::process {
namespace {

void raise_figures(ProcessSample& sample, const ProcessScan& process) {
  Nanos cpu = 0;
  for (const ThreadScan& thread : process.threads) cpu += thread.cpu;
  const std::string io = read_file(format("/proc/{}/io", process.pid)).value_or("");
  sample.cpu_ms = std::max(sample.cpu_ms, cpu / kMillisecond);
  sample.memory_kb = std::max(sample.memory_kb, resident_kb(process));
  sample.threads = std::max(sample.threads, process.stat.threads);
  sample.read_bytes = std::max(sample.read_bytes, proc_field(io, "rchar").value_or(0));
  sample.written_bytes = std::max(sample.written_bytes, proc_field(io, "wchar").value_or(0));
}

}  // namespace

std::int64_t resident_kb(const ProcessScan& process) {
  return process.stat.resident_pages * (::sysconf(_SC_PAGESIZE) / 1024);
}

void Sampler::take(const TreeScan& tree, std::int64_t at_ms) {
  static const std::string own_command = join(command_line_of(::getpid()), " ");
  std::int64_t memory_kb = 0;
  std::int64_t alive = 0;
  for (const ProcessScan& process : tree.processes) {
    if (process.helper || process.ended()) continue;
    const std::string command = join(command_line_of(process.pid), " ");
    // Between its fork and its exec, a child of the reaper is still retake.
    if (command.empty() || (!process.stat.has_run_exec && command == own_command)) continue;
    ++alive;
    memory_kb += resident_kb(process);
    const auto known = latest_.find(process.pid);
    if (known == latest_.end() || samples_[known->second].command != command) {
      if (samples_.size() >= limit_) {
        passed_limit_ = true;
        continue;
      }
      latest_[process.pid] = samples_.size();
      samples_.push_back({at_ms, number_of(process.pid), number_of(process.stat.parent), command});
    }
    raise_figures(samples_[latest_[process.pid]], process);
  }
  peak_memory_kb_ = std::max(peak_memory_kb_, memory_kb);
  peak_processes_ = std::max(peak_processes_, alive);
}

int Sampler::number_of(pid_t pid) {
  return numbers_.emplace(pid, static_cast<int>(numbers_.size()) + 1).first->second;
}

}  // namespace retake::process
