#include "process/trace/schedule/call_table.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include <array>
#include <bitset>

#include "base/text.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {
namespace {

constexpr long kCallNumbers = 512;

/// They never wait, and a stop at each would double the cost of starting a program. What `close`
/// wakes is noticed after the next call that does stop.
constexpr std::string_view kPrivateCalls =
    "mmap munmap mprotect mremap madvise brk mincore membarrier pkey_alloc pkey_mprotect "
    "rt_sigaction rt_sigprocmask sigaltstack arch_prctl set_tid_address set_robust_list "
    "prlimit64 getrlimit umask getpid gettid getuid geteuid getgid getegid getgroups getcwd "
    "close lseek dup dup2 dup3 fadvise64 fcntl fstat pread64";

/// What decides a call's way.
struct CallRow {
  enum class Test {
    kNone,
    kReadsFile,   ///< The type of the descriptor in argument 0.
    kWritesFile,  ///< The same.
    kPointer,     ///< `argument` points to a time-out. The clock has left only those of zero.
    kCount,       ///< `argument` is a time-out in milliseconds, of which the same is true.
    kNoHang,      ///< `argument` may have WNOHANG.
    kLockCommand,
  };
  CallWay way = CallWay::kPlain;
  Test test = Test::kNone;
  unsigned argument = 0;
};

std::array<CallRow, kCallNumbers> make_call_rows() {
  using enum CallWay;
  using enum CallRow::Test;
  const std::pair<std::string_view, CallRow> groups[] = {
      {"stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink "
       "readlinkat getpid gettid mmap munmap mprotect madvise brk lseek "
       "rt_sigaction rt_sigprocmask pread64",
       {kLook}},
      {"open openat openat2 creat", {kOpen}},
      {"clone fork vfork execve execveat getdents getdents64", {kWhole}},
      {"kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal", {kSignal}},
      {"sched_yield nanosleep clock_nanosleep", {kYield}},
      {"futex futex_waitv futex_wait futex_wake futex_requeue", {kFutex}},
      {"pause", {kSleep}},
      {"read readv preadv2", {kTry, kReadsFile}},
      {"write writev pwritev2", {kTry, kWritesFile}},
      {"recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg accept accept4 connect flock semop "
       "msgrcv msgsnd",
       {kTry}},
      {"fcntl", {kTry, kLockCommand}},
      {"poll", {kTry, kCount, 2}},
      {"epoll_wait epoll_pwait", {kTry, kCount, 3}},
      {"ppoll", {kTry, kPointer, 2}},
      {"epoll_pwait2 semtimedop", {kTry, kPointer, 3}},
      {"select pselect6 io_getevents mq_timedsend mq_timedreceive", {kTry, kPointer, 4}},
      {"rt_sigsuspend", {kTryWait}},
      {"rt_sigtimedwait", {kTryWait, kPointer, 2}},
      {"wait4", {kTryWait, kNoHang, 2}},
      {"waitid", {kTryWait, kNoHang, 3}},
      // The first thread of a process makes no report of its exit while others live.
      {"splice tee vmsplice sendfile exit", {kInKernel}},
  };
  std::array<CallRow, kCallNumbers> rows{};
  for (const auto& [names, row] : groups) {
    for (const std::string_view name : split(names, ' ')) {
      if (const long number = call_number(name); number >= 0) rows.at(number) = row;
    }
  }
  return rows;
}

CallWay way_for_file(const TracedThread& thread, int fd, bool writes) {
  struct stat file {};
  if (::stat(thread.descriptor_path(fd).c_str(), &file) != 0) return CallWay::kTry;
  if (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode) || S_ISBLK(file.st_mode)) {
    return writes ? CallWay::kPlain : CallWay::kLook;
  }
  if (!S_ISCHR(file.st_mode)) return CallWay::kTry;
  if (major(file.st_rdev) == MEM_MAJOR) return writes ? CallWay::kLook : CallWay::kWhole;
  return writes ? CallWay::kInKernel : CallWay::kTry;
}

}  // namespace

CallWay way_of(const TracedThread& thread, const KernelCall& call) {
  static const auto rows = make_call_rows();
  if (call.number < 0) return CallWay::kLook;
  if (call.number >= kCallNumbers) return CallWay::kPlain;
  const CallRow& row = rows.at(call.number);
  bool waits = true;
  switch (row.test) {
    using enum CallRow::Test;
    case kNone: break;
    case kReadsFile:
    case kWritesFile: return way_for_file(thread, call.integer(0), row.test == kWritesFile);
    case kPointer: waits = call[row.argument] == 0; break;
    case kCount: waits = call.integer(row.argument) < 0; break;
    case kNoHang: waits = (call[row.argument] & WNOHANG) == 0; break;
    case kLockCommand: waits = call.integer(1) == F_SETLKW || call.integer(1) == F_OFD_SETLKW;
  }
  return waits ? row.way : CallWay::kPlain;
}

void trap_scheduled_calls(Tracer& tracer, bool all) {
  std::bitset<kCallNumbers> left_out;
  left_out.set(call_number("rt_sigreturn"));
  for (const std::string_view name : split(all ? "" : kPrivateCalls, ' ')) {
    if (const long number = call_number(name); number >= 0) left_out.set(number);
  }
  const auto nothing = [](Call&) {};
  for (const auto& [name, number] : kRecentCalls) {
    tracer.trap(name, nothing);
    left_out.set(number);
  }
  for (long number = 0; number < kCallNumbers; ++number) {
    if (left_out.test(number)) continue;
    if (const std::string name = call_name(number); call_number(name) == number) {
      tracer.trap(name, nothing);
    }
  }
  for (const int command : {F_SETLKW, F_OFD_SETLKW}) {
    tracer.trap("fcntl", nothing, {argument_is(1, command)});
  }

  // Which CPU a thread is on would otherwise show, and allocators act on it.
  tracer.refuse("rseq", ENOSYS);
  tracer.handle("getcpu", [](Call& call) {
    for (const Address address : {call[0], call[1]}) {
      if (address != 0) call.thread.write(address, 0U);
    }
    call.answer = 0;
  });
}

}  // namespace retake::process::trace
