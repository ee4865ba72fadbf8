// traced VERB [OPERAND...]: does things that are hard on a tracer, and prints each call's result.
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int show(long result) {
  puts(result < 0 ? strerrorname_np(errno) : "ok");
  return 0;
}

// Loads a filter that answers one call with `action`.
static long load_filter(unsigned call, unsigned action, unsigned flags) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){4, code});
}

static int load_filters(void) {
  show(load_filter(SYS_mkdirat, SECCOMP_RET_ERRNO | EPERM, 0));
  show(load_filter(SYS_mkdirat, SECCOMP_RET_TRACE, 0));
  return show(load_filter(SYS_mkdirat, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER));
}

// Writes through a copy of stderr, under a filter that kills for any call but write and exit.
static int write_confined(void) {
  const int copy = dup(STDERR_FILENO);
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  int failed = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, code});
  for (int i = 0; i < 50; ++i) failed |= write(i % 10 == 0 ? STDERR_FILENO : copy, "e", 1) != 1;
  _exit(failed);
}

// Submits one piece of work to a ring.
static int use_ring(const char* work) {
  enum { kMakeFolder = 37 };  // IORING_OP_MKDIRAT, Linux 5.15
  struct io_uring_params ring = {0};
  const int fd = (int)syscall(SYS_io_uring_setup, 1, &ring);
  if (fd < 0) return show(fd);
  const int access = PROT_READ | PROT_WRITE;
  char* queue = mmap(NULL, ring.sq_off.array + 4, access, MAP_SHARED, fd, IORING_OFF_SQ_RING);
  struct io_uring_sqe* entry = mmap(NULL, sizeof *entry, access, MAP_SHARED, fd, IORING_OFF_SQES);
  if (strcmp(work, "mkdir") == 0) {
    *entry = (struct io_uring_sqe){.opcode = kMakeFolder, .fd = AT_FDCWD, .addr = (size_t) "made"};
  }
  *(volatile unsigned*)(queue + ring.sq_off.tail) = 1;
  return show(syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
}

static int call_32_bit(void) {
  long result = -ENOSYS;
#ifdef __x86_64__
  enum { kGetpid32 = 20 };
  __asm__ volatile("int $0x80" : "=a"(result) : "a"(kGetpid32) : "r8", "r9", "r10", "r11");
#endif
  errno = (int)-result;
  return show((int)result);
}

static int is_asleep(pid_t pid) {
  char text[256];
  snprintf(text, sizeof text, "/proc/%d/stat", pid);
  const int fd = open(text, O_RDONLY);
  const ssize_t size = read(fd, text, sizeof text - 1);
  close(fd);
  text[size > 0 ? size : 0] = '\0';
  return strstr(text, ") S ") != NULL;
}

// A child sends an ignored signal to the waiting parent, and wakes it only once it sleeps again.
static int wait_through_ignored_signal(void) {
  int wake[2];
  if (pipe(wake) != 0) return 1;
  const int poller = epoll_create1(0);
  struct epoll_event event = {EPOLLIN, {0}};
  epoll_ctl(poller, EPOLL_CTL_ADD, wake[0], &event);
  const pid_t parent = getpid();
  if (fork() == 0) {
    while (!is_asleep(parent)) usleep(100);
    kill(parent, SIGCHLD);
    while (!is_asleep(parent)) usleep(100);
    _exit(write(wake[1], "", 1) != 1);
  }
  show(epoll_wait(poller, &event, 1, -1));
  return wait(NULL) < 0;
}

static void* exec_words(void* words) {
  execv(*(char**)words, words);
  return NULL;
}

int main(int count, char** words) {
  const char* verb = count > 1 ? words[1] : "";
  if (strcmp(verb, "io_uring") == 0) return show(syscall(SYS_io_uring_setup, 1, (char[120]){0}));
  if (strcmp(verb, "ring") == 0) return use_ring(words[2]);
  if (strcmp(verb, "confined") == 0) return write_confined();
  if (strcmp(verb, "32-bit") == 0) return call_32_bit();
  if (strcmp(verb, "filters") == 0) return load_filters();
  if (strcmp(verb, "ignored-signal") == 0) return wait_through_ignored_signal();
  if (strcmp(verb, "undumpable") == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    printf("%d ", prctl(PR_GET_DUMPABLE));
    return show(open(words[2], O_WRONLY | O_CREAT, 0644));
  }
  if (strcmp(verb, "exec-in-thread") == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, exec_words, words + 2);
    pthread_join(thread, NULL);
  }
  if (strcmp(verb, "without-ptrace") == 0 &&
      load_filter(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM, 0) == 0) {
    exec_words(words + 2);
  }
  return 2;
}
