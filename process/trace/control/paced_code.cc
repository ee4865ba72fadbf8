#include "process/trace/control/paced_code.h"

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
  test %r9, %r9
  js .Lpaced_stop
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

#else

// As above. No loader asks for `time` here.
asm(R"(
  .pushsection .rodata.retake_paced_code, "a"
  .balign 8
  .macro retake_ask_host
  mov x2, #0x746b
  movk x2, #0x7265, lsl #16
  mov x8, #113
  svc #0
  mov x2, #0
  .endm
retake_paced_code:
  .quad 0
retake_paced_clock_gettime:
  hint #34
  mov x5, #0xca00
  movk x5, #0x3b9a, lsl #16
  cmp w0, #11
  b.hi .Lpaced_host
  ldr x10, retake_paced_code
  mov w3, #0xbf3
  lsr w3, w3, w0
  tbz w3, #0, .Lpaced_host
  ldr x9, [x10, #16]
  cbz x9, .Lpaced_stop
  mov w3, #0x921
  lsr w3, w3, w0
  tbnz w3, #0, .Lpaced_date
  tbnz x9, #63, .Lpaced_released
1:
  ldxr x3, [x10]
  add x3, x3, #1
  stxr w4, x3, [x10]
  cbnz w4, 1b
  tst x3, #511
  b.ne .Lpaced_add
.Lpaced_stop:
  mov x2, #0
  mov x8, #113
  svc #0
  ret
.Lpaced_released:
  mvn x9, x9
  b .Lpaced_shifted
.Lpaced_date:
  ldr x9, [x10, #8]
  tbnz x9, #63, .Lpaced_stop
.Lpaced_shifted:
  retake_ask_host
  cbnz x0, .Lpaced_return
  ldp x3, x4, [x1]
  madd x3, x3, x5, x4
.Lpaced_add:
  add x3, x3, x9
  udiv x4, x3, x5
  msub x3, x4, x5, x3
  stp x4, x3, [x1]
  mov x0, #0
.Lpaced_return:
  ret
.Lpaced_host:
  retake_ask_host
  ret
retake_paced_gettimeofday:
  hint #34
  cbz x1, 1f
  str xzr, [x1]
1:
  cbz x0, 2f
  mov x1, x0
  mov x0, #0
  mov x11, x30
  bl retake_paced_clock_gettime
  mov x30, x11
  ldr x3, [x1, #8]
  mov x4, #1000
  udiv x3, x3, x4
  str x3, [x1, #8]
2:
  mov x0, #0
  ret
retake_paced_time:
retake_paced_code_end:
  .popsection
)");

#endif

extern "C" {
[[gnu::visibility("hidden")]] extern const char retake_paced_code[], retake_paced_clock_gettime[],
    retake_paced_gettimeofday[], retake_paced_time[], retake_paced_code_end[];
}

ClockCode paced_clock_code() {
  return clock_code_between(retake_paced_code, retake_paced_code_end, retake_paced_clock_gettime,
                            retake_paced_gettimeofday, retake_paced_time);
}

}  // namespace retake::process::trace
