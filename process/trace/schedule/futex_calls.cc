#include "process/trace/schedule/futex_calls.h"

#include <linux/futex.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "process/trace/schedule/memory_map.h"

namespace retake::process::trace {
namespace {

using FutexOutcome = FutexCalls::Outcome;

/// The kernel's futex_waitv, which is newer than some distributions' headers.
struct ListedFutex {
  std::uint64_t value = 0;
  Address address = 0;
  std::uint32_t flags = 0;
  std::uint32_t reserved = 0;
};

/// The file and the offset behind a word of shared memory.
std::optional<std::pair<std::string, std::uint64_t>> backing_of(const FutexWord& word) {
  for (const Mapping& mapping : mappings_of(word.thread)) {
    if (!mapping.is_shared || word.address < mapping.start || word.address >= mapping.end) continue;
    return std::pair(mapping.file, mapping.offset + word.address - mapping.start);
  }
  return std::nullopt;
}

FutexOutcome answered_with(std::vector<FutexQueues::Waiter> woken, int moved = 0) {
  const auto count = static_cast<std::int64_t>(woken.size()) + moved;
  if (count == 0) return {};
  return {FutexOutcome::Kind::kAnswered, count, std::move(woken)};
}

std::int32_t twelve_bits_at(std::uint32_t code, unsigned shift) {
  return static_cast<std::int32_t>(code << (20 - shift)) >> 20;
}

/// What FUTEX_WAKE_OP stores in its second word, and whether it wakes those who wait there.
std::optional<std::pair<std::uint32_t, bool>> apply_futex_operation(std::uint32_t code,
                                                                    std::uint32_t old) {
  auto operand = static_cast<std::uint32_t>(twelve_bits_at(code, 12));
  if (((code >> 28) & FUTEX_OP_OPARG_SHIFT) != 0) operand = 1U << (operand & 31);
  const auto left = static_cast<std::int32_t>(old);
  const std::int32_t right = twelve_bits_at(code, 0);
  const std::array values{operand, old + operand, old | operand, old & ~operand, old ^ operand};
  const std::array tests{left == right, left != right,  (left < right),
                         left <= right, (left > right), left >= right};
  const size_t operation = (code >> 28) & 7;
  const size_t test = (code >> 24) & 15;
  if (operation >= values.size() || test >= tests.size()) return std::nullopt;
  return std::pair(values[operation], tests[test]);
}

}  // namespace

FutexWord FutexCalls::Caller::word(Address address, std::uint64_t flags) const {
  return {thread.id, space, address, (flags & FUTEX_PRIVATE_FLAG) != 0};
}

bool FutexCalls::Caller::holds(const FutexWord& word, std::uint64_t value) const {
  return word.address % sizeof(std::uint32_t) == 0 &&
         thread.read<std::uint32_t>(word.address) == static_cast<std::uint32_t>(value);
}

FutexCalls::FutexCalls()
    : queues_([](const FutexWord& a, const FutexWord& b) {
        const auto backing = backing_of(a);
        return backing && backing == backing_of(b);
      }) {}

FutexOutcome FutexCalls::perform(const TracedThread& thread, std::uint64_t space,
                                 const KernelCall& call) {
  static const long kClassic = call_number("futex");
  static const long kWait = call_number("futex_wait");
  static const long kWake = call_number("futex_wake");
  static const long kRequeue = call_number("futex_requeue");
  const Caller caller{thread, space};
  if (call.number == kClassic) return perform_classic(caller, call);
  const FutexWord word = caller.word(call[0], call[3]);
  if (call.number == kWake) return wake(word, call.integer(2), static_cast<std::uint32_t>(call[1]));
  if (call.number == kWait) {
    return wait(caller,
                {{word, static_cast<std::uint32_t>(call[1]), static_cast<std::uint32_t>(call[2])}},
                call[4]);
  }
  if (call.number != kRequeue) return wait_on_list(caller, call);
  const auto pair = thread.read<std::array<ListedFutex, 2>>(call[0]);
  if (!pair) return {};
  const auto& [from, to] = *pair;
  if (!caller.holds(caller.word(from.address, from.flags), from.value)) return {};
  return requeue(caller.word(from.address, from.flags), caller.word(to.address, to.flags),
                 call.integer(2), call.integer(3));
}

FutexOutcome FutexCalls::perform_classic(const Caller& caller, const KernelCall& call) {
  constexpr int kSecondLockPi = 13;  // Newer than some distributions' headers.
  const FutexWord word = caller.word(call[0], call[1]);
  const auto value = static_cast<std::uint32_t>(call[2]);
  const auto bits = static_cast<std::uint32_t>(call[5]);
  const int wakes = std::max(1, call.integer(2));
  switch (call.integer(1) & FUTEX_CMD_MASK) {
    case FUTEX_WAIT: return wait(caller, {{word, value}}, call[3]);
    case FUTEX_WAIT_BITSET: return wait(caller, {{word, value, bits}}, call[3]);
    // Woken without the lock, as the kernel may do too, the caller then takes it by itself.
    case FUTEX_WAIT_REQUEUE_PI:
      return wait(caller, {{word, value, FutexQueues::kAnyBit, -EAGAIN}}, call[3]);
    case FUTEX_WAKE: return wake(word, wakes, FutexQueues::kAnyBit);
    case FUTEX_WAKE_BITSET: return wake(word, wakes, bits);
    case FUTEX_WAKE_OP: return change_and_wake(caller, call);
    case FUTEX_CMP_REQUEUE_PI:
      if (!caller.holds(word, call[5])) return {};
      return wake(word, std::clamp(call.integer(3), 0, INT32_MAX - 1) + 1, FutexQueues::kAnyBit);
    case FUTEX_CMP_REQUEUE:
      if (!caller.holds(word, call[5])) return {};
      [[fallthrough]];
    case FUTEX_REQUEUE:
      return requeue(word, caller.word(call[4], call[1]), call.integer(2), call.integer(3));
    case FUTEX_LOCK_PI:
    case kSecondLockPi:
      return {call[3] == 0 ? Outcome::Kind::kTried : Outcome::Kind::kLeftToKernel};
    default: return {};
  }
}

/// A time-out that the clock has left in the call has passed.
FutexOutcome FutexCalls::wait(const Caller& caller, const std::vector<FutexQueues::Waiter>& words,
                              Address timeout) {
  const auto must_wait = [&](const FutexQueues::Waiter& waiter) {
    return waiter.bits != 0 && caller.holds(waiter.word, waiter.expected);
  };
  if (timeout != 0 || words.empty() || !std::all_of(words.begin(), words.end(), must_wait))
    return {};
  for (const FutexQueues::Waiter& waiter : words) queues_.add(waiter);
  return {Outcome::Kind::kQueued};
}

FutexOutcome FutexCalls::wait_on_list(const Caller& caller, const KernelCall& call) {
  constexpr int kLongestList = 128;
  if (call.integer(1) > kLongestList) return {};
  std::vector<FutexQueues::Waiter> words;
  for (int i = 0; i < call.integer(1); ++i) {
    const auto listed = caller.thread.read<ListedFutex>(call[0] + i * sizeof(ListedFutex));
    if (!listed) return {};
    words.push_back({caller.word(listed->address, listed->flags),
                     static_cast<std::uint32_t>(listed->value), FutexQueues::kAnyBit, i});
  }
  return wait(caller, words, call[3]);
}

FutexOutcome FutexCalls::wake(const FutexWord& word, int count, std::uint32_t bits) {
  return answered_with(queues_.wake(word, count, bits));
}

FutexOutcome FutexCalls::requeue(const FutexWord& from, const FutexWord& to, int wakes, int moves) {
  if (wakes < 0 || moves < 0) return {};
  auto woken = queues_.wake(from, wakes);
  return answered_with(std::move(woken), queues_.requeue(from, to, moves));
}

FutexOutcome FutexCalls::change_and_wake(const Caller& caller, const KernelCall& call) {
  const auto old = caller.thread.read<std::uint32_t>(call[4]);
  const auto change =
      old ? apply_futex_operation(static_cast<std::uint32_t>(call[5]), *old) : std::nullopt;
  if (!change || !caller.thread.write(call[4], change->first)) return {};
  auto woken = queues_.wake(caller.word(call[0], call[1]), std::max(1, call.integer(2)));
  const int second_wakes = change->second ? std::max(1, call.integer(3)) : 0;
  for (const auto& waiter : queues_.wake(caller.word(call[4], call[1]), second_wakes)) {
    woken.push_back(waiter);
  }
  return {Outcome::Kind::kAnswered, static_cast<std::int64_t>(woken.size()), std::move(woken)};
}

std::vector<FutexQueues::Waiter> FutexCalls::wake_after_death() {
  return queues_.wake_if([](const FutexQueues::Waiter& waiter) {
    if (waiter.word.is_private) return false;
    const auto value = TracedThread{waiter.word.thread}.read<std::uint32_t>(waiter.word.address);
    return value && *value != waiter.expected;
  });
}

}  // namespace retake::process::trace
