#pragma once

#include <map>
#include <vector>

#include "process/tree_scanner.h"
#include "schemas/evidence.h"

namespace retake::process {

/// Keeps one sample for each command that a process of the target ran, with its highest figures.
class Sampler {
 public:
  explicit Sampler(size_t limit) : limit_(limit) {}

  /// Takes a whole scan.
  void take(const TreeScan& tree, std::int64_t at_ms);

  /// The commands are not normalized.
  const std::vector<ProcessSample>& samples() const { return samples_; }
  bool passed_limit() const { return passed_limit_; }
  std::int64_t peak_memory_kb() const { return peak_memory_kb_; }
  std::int64_t peak_processes() const { return peak_processes_; }

 private:
  int number_of(pid_t pid);

  size_t limit_;
  std::vector<ProcessSample> samples_;
  std::map<pid_t, size_t> latest_;
  std::map<pid_t, int> numbers_;
  bool passed_limit_ = false;
  std::int64_t peak_memory_kb_ = 0;
  std::int64_t peak_processes_ = 0;
};

std::int64_t resident_kb(const ProcessScan& process);

}  // namespace retake::process
