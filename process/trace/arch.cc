#include "process/trace/arch.h"

#include <elf.h>
#include <linux/audit.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <cerrno>
#include <cstddef>

#include "base/os/files.h"
#include "base/text.h"
#include "process/trace/call.h"

namespace retake::process::trace {

#if defined(__x86_64__)

// The clocks in the two masks are REALTIME, its coarse and alarm forms and TAI; and MONOTONIC, its
// raw and coarse forms and both of BOOTTIME. The count of reads takes no lock: it is only a budget.
asm(R"(
  .pushsection .rodata.retake_clock_code, "a"
  .balign 8
  .macro retake_take_read otherwise
  mov retake_clock_code(%rip), %r8
  subq $1, (%r8)
  js \otherwise
  .endm
retake_clock_code:
  .quad 0
retake_clock_gettime:
  cmp $11, %edi
  ja 2f
  mov $8, %r9d
  mov $0x921, %eax
  bt %edi, %eax
  jc 1f
  mov $16, %r9d
  mov $0x2d2, %eax
  bt %edi, %eax
  jnc 2f
1:
  retake_take_read 2f
  mov (%r8,%r9), %rax
  xor %edx, %edx
  mov $1000000000, %ecx
  div %rcx
  mov %rax, (%rsi)
  mov %rdx, 8(%rsi)
  xor %eax, %eax
  ret
2:
  mov $228, %eax
  syscall
  ret
retake_gettimeofday:
  test %rdi, %rdi
  jz 2f
  retake_take_read 2f
  mov 8(%r8), %rax
  xor %edx, %edx
  mov $1000000000, %ecx
  div %rcx
  mov %rax, (%rdi)
  mov %edx, %eax
  xor %edx, %edx
  mov $1000, %ecx
  div %ecx
  mov %rax, 8(%rdi)
  xor %eax, %eax
  test %rsi, %rsi
  jz 1f
  mov %rax, (%rsi)
1:
  ret
2:
  mov $96, %eax
  syscall
  ret
retake_time:
  retake_take_read 2f
  mov 8(%r8), %rax
  xor %edx, %edx
  mov $1000000000, %ecx
  div %rcx
  test %rdi, %rdi
  jz 1f
  mov %rax, (%rdi)
1:
  ret
2:
  mov $201, %eax
  syscall
  ret
retake_clock_code_end:
  .popsection
)");

namespace {

#define RETAKE_REGISTER(name) (offsetof(user_regs_struct, name) / sizeof(std::uint64_t))
constexpr size_t kResultRegister = RETAKE_REGISTER(rax);
constexpr size_t kNumberRegister = RETAKE_REGISTER(orig_rax);
constexpr size_t kStackRegister = RETAKE_REGISTER(rsp);
constexpr size_t kPlaceRegister = RETAKE_REGISTER(rip);
constexpr size_t kArgumentRegisters[] = {RETAKE_REGISTER(rdi), RETAKE_REGISTER(rsi),
                                         RETAKE_REGISTER(rdx), RETAKE_REGISTER(r10),
                                         RETAKE_REGISTER(r8),  RETAKE_REGISTER(r9)};
constexpr size_t kRegistersSize = sizeof(user_regs_struct);
constexpr std::uint16_t kElfMachine = EM_X86_64;

}  // namespace

bool is_native_call(std::uint32_t audit_arch, std::uint64_t number) {
  constexpr std::uint64_t kX32Bit = 0x40000000;
  return audit_arch == AUDIT_ARCH_X86_64 && (number & kX32Bit) == 0;
}

void Registers::skip_call(std::int64_t result) {
  set_call_number(-1);
  set_result(result);
}

std::optional<long> Registers::interrupted_call() const {
  const auto number = static_cast<long>(words_[kNumberRegister]);
  if (number < 0 || static_cast<long>(words_[kResultRegister]) != -EINTR) return std::nullopt;
  return number;
}

void Registers::restart_interrupted_call(bool) { set_result(kRestartUnlessHandled); }

void Registers::set_call_number(long number) { words_[kNumberRegister] = number; }

std::string_view call_instruction() { return "\x0F\x05"; }

void Registers::aim_at_call(std::uint64_t instruction, long number) {
  set_call_number(-1);
  words_[kPlaceRegister] = instruction;
  words_[kResultRegister] = number;
}

void Registers::repeat_call(long number) {
  constexpr std::uint64_t kSyscallInstructionSize = 2;
  words_[kPlaceRegister] -= kSyscallInstructionSize;
  words_[kResultRegister] = number;
}

bool Registers::emulate_cycle_counter(const std::function<std::uint64_t()>& next_count) {
  // Aligned words, since the instruction may be the last of its mapping.
  const std::uint64_t place = words_[kPlaceRegister];
  const unsigned skipped = place % 8;
  auto code = static_cast<std::uint64_t>(::ptrace(PTRACE_PEEKTEXT, thread_, place - skipped, 0));
  code >>= skipped * 8;
  if (skipped > 5) {
    const auto next = ::ptrace(PTRACE_PEEKTEXT, thread_, place - skipped + 8, 0);
    code |= static_cast<std::uint64_t>(next) << ((8 - skipped) * 8);
  }
  const bool is_rdtsc = (code & 0xFFFF) == 0x310F;
  const bool is_rdtscp = (code & 0xFFFFFF) == 0xF9010F;
  if (!is_rdtsc && !is_rdtscp) return false;
  const std::uint64_t count = next_count();
  words_[RETAKE_REGISTER(rax)] = count & 0xFFFFFFFF;
  words_[RETAKE_REGISTER(rdx)] = count >> 32;
  if (is_rdtscp) words_[RETAKE_REGISTER(rcx)] = 0;
  words_[kPlaceRegister] += is_rdtscp ? 3 : 2;
  return true;
}

#elif defined(__aarch64__)

// As above. Each function starts with a mark that allows indirect calls. No loader asks for `time`.
asm(R"(
  .pushsection .rodata.retake_clock_code, "a"
  .balign 8
  .macro retake_take_read otherwise
  ldr x10, retake_clock_code
  ldr x3, [x10]
  subs x3, x3, #1
  str x3, [x10]
  b.mi \otherwise
  .endm
  .macro retake_split_time
  mov x5, #0xca00
  movk x5, #0x3b9a, lsl #16
  udiv x4, x3, x5
  msub x3, x4, x5, x3
  .endm
retake_clock_code:
  .quad 0
retake_clock_gettime:
  hint #34
  cmp w0, #11
  b.hi 2f
  mov x9, #8
  mov w3, #0x921
  lsr w3, w3, w0
  tbnz w3, #0, 1f
  mov x9, #16
  mov w3, #0x2d2
  lsr w3, w3, w0
  tbz w3, #0, 2f
1:
  retake_take_read 2f
  ldr x3, [x10, x9]
  retake_split_time
  stp x4, x3, [x1]
  mov x0, #0
  ret
2:
  mov x8, #113
  svc #0
  ret
retake_gettimeofday:
  hint #34
  cbz x0, 2f
  retake_take_read 2f
  ldr x3, [x10, #8]
  retake_split_time
  mov x5, #1000
  udiv x3, x3, x5
  stp x4, x3, [x0]
  cbz x1, 1f
  str xzr, [x1]
1:
  mov x0, #0
  ret
2:
  mov x8, #169
  svc #0
  ret
retake_time:
retake_clock_code_end:
  .popsection
)");

namespace {

// The layout is x0 to x30, sp, pc and pstate.
constexpr size_t kResultRegister = 0;
constexpr size_t kNumberRegister = 8;
constexpr size_t kStackRegister = 31;
constexpr size_t kPlaceRegister = 32;
constexpr size_t kArgumentRegisters[] = {0, 1, 2, 3, 4, 5};
constexpr size_t kRegistersSize = 34 * sizeof(std::uint64_t);
constexpr std::uint16_t kElfMachine = EM_AARCH64;
constexpr std::uint64_t kInstructionSize = 4;

std::uint32_t instruction_at(pid_t thread, std::uint64_t place) {
  const auto word = static_cast<std::uint64_t>(::ptrace(PTRACE_PEEKTEXT, thread, place & ~7ULL, 0));
  return static_cast<std::uint32_t>(word >> (place % 8 * 8));
}

}  // namespace

bool is_native_call(std::uint32_t audit_arch, std::uint64_t) {
  return audit_arch == AUDIT_ARCH_AARCH64;
}

void Registers::skip_call(std::int64_t result) {
  set_call_number(-1);
  set_result(result);
}

/// The number is a register set of its own, so this takes effect at once.
void Registers::set_call_number(long number) {
  auto narrow = static_cast<int>(number);
  iovec buffer{&narrow, sizeof narrow};
  ::ptrace(PTRACE_SETREGSET, thread_, NT_ARM_SYSTEM_CALL, &buffer);
}

std::optional<long> Registers::interrupted_call() const {
  constexpr std::uint32_t kCall = 0xD4000001;
  if (static_cast<long>(words_[kResultRegister]) != -EINTR ||
      instruction_at(thread_, words_[kPlaceRegister] - kInstructionSize) != kCall) {
    return std::nullopt;
  }
  return static_cast<long>(words_[kNumberRegister]);
}

/// The result has overwritten the first argument. The kernel keeps that of the thread's last call,
/// and shows it in /proc while the thread has a call's number. After a handler the registers look
/// the same, but the last call was the return from that.
void Registers::restart_interrupted_call(bool after_signal) {
  if (after_signal) return;
  const auto number = static_cast<long>(words_[kNumberRegister]);
  set_call_number(number);
  const std::string call = read_file(format("/proc/{}/syscall", thread_)).value_or("");
  set_call_number(-1);
  const size_t start = call.find(" 0x");
  if (start == std::string::npos) return;
  first_argument_ = std::strtoull(call.c_str() + start, nullptr, 16);
  repeat_call(number);
}

std::string_view call_instruction() { return {"\x01\x00\x00\xD4", kInstructionSize}; }

void Registers::aim_at_call(std::uint64_t instruction, long number) {
  words_[kPlaceRegister] = instruction;
  words_[kNumberRegister] = number;
}

void Registers::repeat_call(long number) {
  aim_at_call(words_[kPlaceRegister] - kInstructionSize, number);
  words_[kArgumentRegisters[0]] = first_argument_;
}

bool Registers::emulate_cycle_counter(const std::function<std::uint64_t()>& next_count) {
  // `mrs` of the frequency and of the counter's two forms. The low bits name the register.
  constexpr std::uint32_t kReadFrequency = 0xD53BE000;
  constexpr std::uint32_t kReadCounter = 0xD53BE040;
  constexpr std::uint32_t kReadCounterInOrder = 0xD53BE0C0;
  constexpr std::uint32_t kNoRegister = 31;
  const std::uint32_t code = instruction_at(thread_, words_[kPlaceRegister]);
  const std::uint32_t kind = code & ~kNoRegister;
  if (kind != kReadFrequency && kind != kReadCounter && kind != kReadCounterInOrder) return false;
  const std::uint64_t value = kind == kReadFrequency ? 1'000'000'000 : next_count();
  if ((code & kNoRegister) != kNoRegister) words_[code & kNoRegister] = value;
  words_[kPlaceRegister] += kInstructionSize;
  return true;
}

#else
#error "retake runs on x86-64 and arm64"
#endif

extern "C" {
[[gnu::visibility("hidden")]] extern const char retake_clock_code[], retake_clock_gettime[],
    retake_gettimeofday[], retake_time[], retake_clock_code_end[];
}

bool trap_cycle_counter() { return ::prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0; }

bool can_trap_cycle_counter() {
  int mode = 0;
  return ::prctl(PR_GET_TSC, &mode) == 0;
}

ClockCode clock_code_between(const char* start, const char* end, const char* clock_gettime,
                             const char* gettimeofday, const char* time) {
  const auto offset_of = [start](const char* label) -> size_t {
    return reinterpret_cast<std::uintptr_t>(label) - reinterpret_cast<std::uintptr_t>(start);
  };
  return {{start, offset_of(end)},
          kElfMachine,
          offset_of(clock_gettime),
          offset_of(gettimeofday),
          offset_of(time)};
}

ClockCode clock_code() {
  return clock_code_between(retake_clock_code, retake_clock_code_end, retake_clock_gettime,
                            retake_gettimeofday, retake_time);
}

std::optional<Registers> Registers::load(pid_t thread) {
  Registers registers;
  registers.thread_ = thread;
  iovec buffer{registers.words_.data(), kRegistersSize};
  if (::ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &buffer) != 0) return std::nullopt;
  registers.first_argument_ = registers.words_[kArgumentRegisters[0]];
  if (buffer.iov_len == kRegistersSize) return registers;
  errno = ENOEXEC;
  return std::nullopt;
}

void Registers::store() const {
  iovec buffer{const_cast<std::uint64_t*>(words_.data()), kRegistersSize};
  ::ptrace(PTRACE_SETREGSET, thread_, NT_PRSTATUS, &buffer);
}

std::uint64_t Registers::stack_pointer() const { return words_[kStackRegister]; }
void Registers::set_stack_pointer(std::uint64_t address) { words_[kStackRegister] = address; }
void Registers::set_result(std::int64_t result) { words_[kResultRegister] = result; }

void Registers::set_argument(unsigned index, std::uint64_t value) {
  words_[kArgumentRegisters[index]] = value;
  if (index == 0) first_argument_ = value;
}

}  // namespace retake::process::trace
