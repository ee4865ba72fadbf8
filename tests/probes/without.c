// without FEATURES COMMAND...: runs the command on a kernel that seems to lack the comma-separated
// features, as a container's seccomp profile would have it: namespaces, landlock, setns,
// pidfd_getfd, personality (for fixed addresses), memory (reading that of another process),
// process_vm (only the calls for that).
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// Fails the call where its first argument has one of `flags`, or always where there are none.
static int refuse(unsigned call, unsigned flags, unsigned error) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flags, 0, flags != 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {sizeof code / sizeof code[0], code};
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

int main(int count, char** words) {
  if (count < 3) return 2;
  int failed = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (strstr(words[1], "namespaces")) {
    const unsigned flags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET;
    failed |= refuse(SYS_clone, flags, EPERM) | refuse(SYS_unshare, flags, EPERM) |
              refuse(SYS_clone3, 0, ENOSYS);
  }
  if (strstr(words[1], "landlock")) failed |= refuse(SYS_landlock_create_ruleset, 0, ENOSYS);
  if (strstr(words[1], "setns")) failed |= refuse(SYS_setns, 0, EPERM);
  if (strstr(words[1], "pidfd_getfd")) failed |= refuse(SYS_pidfd_getfd, 0, EPERM);
  if (strstr(words[1], "personality")) failed |= refuse(SYS_personality, ADDR_NO_RANDOMIZE, EPERM);
  if (strstr(words[1], "memory")) failed |= refuse(SYS_process_vm_readv, ~0U, EPERM);
  if (strstr(words[1], "process_vm")) {
    failed |= refuse(SYS_process_vm_readv, 0, EPERM) | refuse(SYS_process_vm_writev, 0, EPERM);
  }
  if (!failed) execvp(words[2], words + 2);
  perror("without");
  return 127;
}
