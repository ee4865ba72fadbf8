#include "process/spare_cpu.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "base/text.h"

namespace retake::process {

SpareCpu::SpareCpu() : load_(::open("/proc/loadavg", O_RDONLY | O_CLOEXEC)) {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) cpus_ = CPU_COUNT(&allowed);
}

bool SpareCpu::exists() const {
  // "0.20 0.18 0.12 1/80 11206": the number before the slash counts runnable threads, this one too.
  char buffer[96];
  const ssize_t size = cpus_ > 1 ? ::pread(load_.get(), buffer, sizeof buffer, 0) : 0;
  if (size <= 0) return false;
  std::string_view text(buffer, size);
  text = text.substr(0, text.find('/'));
  return parse_integer(text.substr(text.rfind(' ') + 1)).value_or(INT32_MAX) <= cpus_;
}

}  // namespace retake::process
