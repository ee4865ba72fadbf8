#include "process/trace/machine/kernel_answers.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include <algorithm>

namespace retake::process::trace {
namespace {

template <size_t N>
void set_uname_field(char (&field)[N], std::string_view text) {
  std::fill(field + text.copy(field, N - 1), field + N, '\0');
}

/// These count for all processes of the real user, so setting them could starve the run. A limit
/// that the run has set itself shows as it is.
void show_limit(Tracer& tracer, decltype(RLIMIT_NPROC) resource, rlim_t shown) {
  const auto edit_answer = [resource, shown](Call& call, Address answer) {
    if (call.thread.handed_over) return;
    call.then([resource, shown, answer](CallReturn& outcome) {
      auto limit = outcome.result == 0 ? outcome.thread.read<rlimit>(answer) : std::nullopt;
      rlimit hosts{};
      if (!limit || ::getrlimit(resource, &hosts) != 0) return;
      if (limit->rlim_max == hosts.rlim_max) limit->rlim_max = shown;
      if (limit->rlim_cur == hosts.rlim_cur) limit->rlim_cur = shown;
      limit->rlim_cur = std::min(limit->rlim_cur, limit->rlim_max);
      outcome.thread.write(answer, *limit);
    });
  };
  tracer.trap("prlimit64", [edit_answer](Call& call) { edit_answer(call, call[3]); },
              {argument_is(1, resource), argument_is_set(3)});
}

}  // namespace

void answer_uname(Tracer& tracer, std::optional<std::string> hostname) {
  tracer.trap("uname", [name = std::move(hostname)](Call& call) {
    utsname system{};
    ::uname(&system);
    if (name) set_uname_field(system.nodename, *name);
    set_uname_field(system.release, kKernelRelease);
    set_uname_field(system.version, kKernelVersion);
    set_uname_field(system.domainname, "(none)");
    if (call.thread.write(call[0], system)) call.answer = 0;
  });
}

void answer_disk_size(Tracer& tracer) {
  const auto edit_answer = [](Call& call) {
    if (call.thread.handed_over) return;
    call.then([answer = call[1]](CallReturn& outcome) {
      constexpr std::int64_t kBlockBytes = 4096;
      constexpr std::int64_t kBlocks = (std::int64_t{64} << 30) / kBlockBytes;
      auto disk = outcome.result == 0 ? outcome.thread.read<struct statfs>(answer) : std::nullopt;
      if (!disk || disk->f_blocks == 0) return;
      disk->f_bsize = disk->f_frsize = kBlockBytes;
      disk->f_blocks = kBlocks;
      disk->f_bfree = disk->f_bavail = free_part_of(kBlocks);
      disk->f_files = kBlocks / 4;
      disk->f_ffree = free_part_of(kBlocks / 4);
      outcome.thread.write(answer, *disk);
    });
  };
  for (const char* name : {"statfs", "fstatfs"}) tracer.trap(name, edit_answer);
}

void answer_memory_size(Tracer& tracer, std::int64_t memory_mb) {
  tracer.trap("sysinfo", [bytes = memory_mb << 20](Call& call) {
    struct sysinfo hosts {};
    ::sysinfo(&hosts);
    struct sysinfo shown {};
    shown.uptime = hosts.uptime;
    shown.totalram = bytes;
    shown.freeram = free_part_of(bytes);
    shown.procs = 1;
    shown.mem_unit = 1;
    if (call.thread.write(call[0], shown)) call.answer = 0;
  });
  constexpr rlim_t kTasksForEachMb = 4;  // As the kernel sets them.
  show_limit(tracer, RLIMIT_NPROC, memory_mb * kTasksForEachMb);
  show_limit(tracer, RLIMIT_SIGPENDING, memory_mb * kTasksForEachMb);
  show_limit(tracer, RLIMIT_MEMLOCK, 8 << 20);
}

}  // namespace retake::process::trace
