#include "process/trace/control/paced_code.h"

#include <elf.h>

namespace retake::process::trace {

#if defined(__x86_64__)

// The two masks hold the clocks of the date, and the monotonic ones. The numbers are those of
// kPacedReadsPerStop and kHostTimeMark.
asm(R"(
  .pushsection .rodata.retake_paced_code, "a"
  .balign 8
retake_paced_code:
  .quad 0
retake_paced_clock_gettime:
  cmp $11, %edi
  ja .Lpaced_host
  mov retake_paced_code(%rip), %r8
  mov $0xbf3, %eax
  bt %edi, %eax
  jnc .Lpaced_host
  mov 16(%r8), %r9
  test %r9, %r9
  jz .Lpaced_stop
  mov $0x921, %eax
  bt %edi, %eax
  jc .Lpaced_date
  test %r9, %r9
  js .Lpaced_released
  mov $1, %eax
  lock xadd %rax, (%r8)
  inc %rax
  test $511, %eax
  jnz .Lpaced_add
.Lpaced_stop:
  xor %edx, %edx
  mov $228, %eax
  syscall
  ret
.Lpaced_released:
  not %r9
  jmp .Lpaced_shifted
.Lpaced_date:
  mov 8(%r8), %r9
.Lpaced_shifted:
  call .Lpaced_host
  test %eax, %eax
  jnz .Lpaced_return
  imul $1000000000, (%rsi), %rax
  add 8(%rsi), %rax
.Lpaced_add:
  add %r9, %rax
  xor %edx, %edx
  mov $1000000000, %ecx
  div %rcx
  mov %rax, (%rsi)
  mov %rdx, 8(%rsi)
  xor %eax, %eax
.Lpaced_return:
  ret
.Lpaced_host:
  mov $0x7265746b, %edx
  mov $228, %eax
  syscall
  xor %edx, %edx
  ret
retake_paced_gettimeofday:
  test %rsi, %rsi
  jz 1f
  movq $0, (%rsi)
1:
  test %rdi, %rdi
  jz 2f
  mov %rdi, %rsi
  xor %edi, %edi
  call retake_paced_clock_gettime
  mov 8(%rsi), %eax
  xor %edx, %edx
  mov $1000, %ecx
  div %ecx
  mov %rax, 8(%rsi)
2:
  xor %eax, %eax
  ret
retake_paced_time:
  push %rdi
  sub $16, %rsp
  mov %rsp, %rsi
  mov $5, %edi
  call retake_paced_clock_gettime
  pop %rax
  pop %rdi
  pop %rdi
  test %rdi, %rdi
  jz 1f
  mov %rax, (%rdi)
1:
  ret
retake_paced_code_end:
  .popsection
)");

extern "C" {
[[gnu::visibility("hidden")]] extern const char retake_paced_code[], retake_paced_clock_gettime[],
    retake_paced_gettimeofday[], retake_paced_time[], retake_paced_code_end[];
}

ClockCode paced_clock_code() {
  const auto offset_of = [](const char* label) -> size_t {
    return reinterpret_cast<std::uintptr_t>(label) -
           reinterpret_cast<std::uintptr_t>(retake_paced_code);
  };
  return {{retake_paced_code, offset_of(retake_paced_code_end)},
          EM_X86_64,
          offset_of(retake_paced_clock_gettime),
          offset_of(retake_paced_gettimeofday),
          offset_of(retake_paced_time)};
}

#else

ClockCode paced_clock_code() { return {}; }

#endif

}  // namespace retake::process::trace
