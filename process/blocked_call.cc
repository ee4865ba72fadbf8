#include "process/blocked_call.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

#include "base/os/files.h"
#include "base/os/process_memory.h"
#include "base/text.h"

namespace retake::process {
namespace {

using CallKind = BlockedCall::Kind;

constexpr size_t kMostWatched = 4096;
constexpr long kEpollPwait2 = 441;  // Newer than some distributions' headers.

class CallDecoder {
 public:
  CallDecoder(pid_t tid, std::string_view text) : tid_(tid) {
    const auto words = split(text, ' ');
    number_ = parse_integer(words[0]).value_or(-1);
    for (size_t i = 0; i < argument_.size() && i + 1 < words.size(); ++i) {
      const std::string_view word = words[i + 1];
      if (word.size() > 2) std::from_chars(&word[2], word.data() + word.size(), argument_[i], 16);
    }
  }

  BlockedCall decode() {
    if (number_ == SYS_restart_syscall) {
      decode_restarted();
    } else if (!decode_multiplexing() && !decode_timed()) {
      decode_plain();
    }
    return std::move(call_);
  }

 private:
  bool decode_multiplexing() {
    switch (number_) {
#ifdef SYS_poll
      case SYS_poll: take_poll(milliseconds(argument_[2])); break;
      case SYS_select: take_select(duration_at(argument_[4], kMicrosecond)); break;
      case SYS_epoll_wait:
#endif
      case SYS_epoll_pwait: take_epoll(milliseconds(argument_[3])); break;
      case kEpollPwait2: take_epoll(duration_at(argument_[3])); break;
      case SYS_ppoll: take_poll(duration_at(argument_[2])); break;
      case SYS_pselect6: take_select(duration_at(argument_[4])); break;
      default: return false;
    }
    return true;
  }

  bool decode_timed() {
    switch (number_) {
      case SYS_nanosleep: set(CallKind::kSleep, duration_at(argument_[0])); break;
      case SYS_clock_nanosleep: take_clock_sleep(); break;
      case SYS_futex: take_futex(); break;
      case SYS_semtimedop: set(CallKind::kLock, duration_at(argument_[3])); break;
      case SYS_rt_sigtimedwait: set(CallKind::kSignal, duration_at(argument_[2])); break;
      case SYS_io_uring_enter: call_.hidden = true; break;
      default: return false;
    }
    return true;
  }

  void decode_plain() {
    switch (number_) {
      case SYS_read:
      case SYS_readv:
      case SYS_preadv2:
      case SYS_splice:
      case SYS_tee: take_read(CallKind::kRead, argument_[0]); break;
      case SYS_sendfile: take_read(CallKind::kRead, argument_[1]); break;
      case SYS_recvfrom:
      case SYS_recvmsg:
      case SYS_recvmmsg:
      case SYS_accept:
      case SYS_accept4:
      case SYS_connect: take_read(CallKind::kSocket, argument_[0]); break;
      case SYS_write:
      case SYS_writev:
      case SYS_sendto:
      case SYS_sendmsg: call_.kind = CallKind::kWrite; break;
      case SYS_wait4:
      case SYS_waitid: call_.kind = CallKind::kChild; break;
#ifdef SYS_pause
      case SYS_pause:
#endif
      case SYS_rt_sigsuspend: call_.kind = CallKind::kSignal; break;
      case SYS_flock:
      case SYS_fcntl: call_.kind = CallKind::kLock; break;
#ifdef SYS_vfork
      case SYS_vfork:
#endif
      case SYS_clone3:
      case SYS_clone: call_.kind = CallKind::kFork; break;
      default: break;
    }
  }

  /// After a stop the call's number is lost, but the registers keep its arguments.
  void decode_restarted() {
    const std::string place = read_file(format("/proc/{}/wchan", tid_)).value_or("");
    if (contains(place, "poll")) {
      take_poll(milliseconds(argument_[2]));
    } else if (contains(place, "futex")) {
      take_futex();
    } else if (contains(place, "nanosleep") && argument_[0] <= CLOCK_TAI) {
      take_clock_sleep();
    } else if (contains(place, "nanosleep")) {
      set(CallKind::kSleep, duration_at(argument_[0]));
    } else {
      call_.hidden = true;
    }
  }

  void set(CallKind kind, std::optional<Nanos> timeout) {
    call_.kind = kind;
    call_.timeout = timeout;
  }

  void take_read(CallKind kind, std::uint64_t fd) {
    call_.kind = kind;
    call_.readable.push_back(static_cast<int>(fd));
  }

  void take_clock_sleep() {
    set(CallKind::kSleep, duration_at(argument_[2]));
    if ((argument_[1] & TIMER_ABSTIME) != 0) count_from_now(static_cast<clockid_t>(argument_[0]));
  }

  void take_futex() {
    set(CallKind::kLock, duration_at(argument_[3]));
    const auto operation = static_cast<int>(argument_[1]);
    if ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT) return;
    const bool real_time =
        (operation & FUTEX_CLOCK_REALTIME) != 0 || (operation & FUTEX_CMD_MASK) == FUTEX_LOCK_PI;
    count_from_now(real_time ? CLOCK_REALTIME : CLOCK_MONOTONIC);
  }

  void count_from_now(clockid_t clock) {
    timespec now{};
    if (!call_.timeout || ::clock_gettime(clock, &now) != 0) return;
    call_.timeout = std::max<Nanos>(0, *call_.timeout - now.tv_sec * kSecond - now.tv_nsec);
  }

  void take_poll(std::optional<Nanos> timeout) {
    set(CallKind::kPoll, timeout);
    std::vector<pollfd> watched(std::min<size_t>(argument_[1], kMostWatched));
    if (!peek(argument_[0], watched.data(), watched.size() * sizeof(pollfd))) return;
    for (const pollfd& item : watched) {
      if (item.fd >= 0 && (item.events & (POLLIN | POLLRDNORM)) != 0) {
        call_.readable.push_back(item.fd);
      }
    }
  }

  void take_select(std::optional<Nanos> timeout) {
    set(CallKind::kPoll, timeout);
    const size_t count = std::min<size_t>(static_cast<unsigned>(argument_[0]), kMostWatched);
    std::array<std::uint64_t, kMostWatched / 64> bits{};
    if (argument_[1] == 0 || !peek(argument_[1], bits.data(), (count + 63) / 64 * 8)) return;
    for (size_t fd = 0; fd < count; ++fd) {
      if (((bits[fd / 64] >> (fd % 64)) & 1) != 0) call_.readable.push_back(static_cast<int>(fd));
    }
  }

  void take_epoll(std::optional<Nanos> timeout) {
    take_read(CallKind::kPoll, argument_[0]);
    call_.timeout = timeout;
  }

  static std::optional<Nanos> milliseconds(std::uint64_t value) {
    const auto count = static_cast<int>(value);
    return count < 0 ? std::nullopt : std::optional(count * kMillisecond);
  }

  /// Reads a timespec, or a timeval with its own `unit`. One too far off to count is no time-out.
  std::optional<Nanos> duration_at(std::uint64_t address, Nanos unit = 1) {
    constexpr std::int64_t kLastSecond = INT64_MAX / kSecond / 2;
    std::int64_t parts[2] = {};
    if (address == 0 || !peek(address, parts, sizeof parts)) return std::nullopt;
    if (parts[0] < 0 || parts[0] > kLastSecond || parts[1] < 0 || parts[1] > kSecond) {
      return std::nullopt;
    }
    return parts[0] * kSecond + parts[1] * unit;
  }

  bool peek(std::uint64_t address, void* into, size_t size) {
    if (size == 0 || read_process_memory(tid_, address, into, size) > 0) return true;
    call_.hidden = true;
    return false;
  }

  pid_t tid_;
  long number_ = -1;
  std::array<std::uint64_t, 6> argument_{};
  BlockedCall call_;
};

}  // namespace

BlockedCall decode_blocked_call(pid_t tid, std::string_view text) {
  return CallDecoder(tid, text).decode();
}

}  // namespace retake::process
