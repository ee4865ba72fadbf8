// `scheduled NAME` has threads or processes meet in one way, and prints what came of it.
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

typedef void* Work(void*);

static atomic_int words[2];
static atomic_int flag;
static pthread_mutex_t mutex;
static int ends[2];
static char megabyte[1 << 20];

static pthread_t start(Work* work, long argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, (void*)argument);
  return thread;
}

static long finish(pthread_t thread) {
  void* result = NULL;
  pthread_join(thread, &result);
  return (long)result;
}

static long milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void* wait_on_word(void* index) {
  return (void*)syscall(SYS_futex, &words[(long)index], FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void requeue(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) threads[i] = start(wait_on_word, 0);
  sleep(1);
  const long moved = syscall(SYS_futex, &words[0], FUTEX_CMP_REQUEUE_PRIVATE, 1, 2, &words[1], 0);
  const long woken = syscall(SYS_futex, &words[0], FUTEX_WAKE_OP_PRIVATE, 9, 9, &words[1],
                             FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 0));
  for (int i = 0; i < 4; ++i) finish(threads[i]);
  printf("%ld %ld %d\n", moved, woken, words[1]);
}

static void* wait_on_both(void* unused) {
  const uint64_t flags = 2 | FUTEX_PRIVATE_FLAG;
  const uint64_t list[] = {0, (uintptr_t)&words[0], flags, 0, (uintptr_t)&words[1], flags};
  (void)unused;
  return (void*)syscall(449, list, 2, 0, NULL, 0);
}

static void waitv(void) {
  const pthread_t thread = start(wait_on_both, 0);
  sleep(1);
  syscall(SYS_futex, &words[1], FUTEX_WAKE_PRIVATE, 1);
  printf("%ld\n", finish(thread));
}

static void* add_under_lock(void* unused) {
  for (int i = 0; i < 50; ++i) {
    pthread_mutex_lock(&mutex);
    const int seen = flag;
    sched_yield();
    flag = seen + 1;
    pthread_mutex_unlock(&mutex);
  }
  return unused;
}

static void inheritance(void) {
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
  pthread_mutex_init(&mutex, &kind);
  const pthread_t threads[] = {start(add_under_lock, 0), start(add_under_lock, 0)};
  add_under_lock(NULL);
  for (int i = 0; i < 2; ++i) finish(threads[i]);
  printf("%d\n", flag);
}

static void* shared_page(void) {
  return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void robust(void) {
  pthread_mutex_t* lock = shared_page();
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(lock, &kind);
  if (fork() == 0) {
    pthread_mutex_lock(lock);
    sleep(2);
    raise(SIGKILL);
  }
  sleep(1);
  puts(strerror(pthread_mutex_lock(lock)));
}

static void aliased(void) {
  const int file = memfd_create("page", 0);
  if (ftruncate(file, 4096) != 0) return;
  sem_t* own = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  sem_init(own, 1, 0);
  if (fork() == 0) {
    sleep(1);
    sem_post(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    pause();
  }
  printf("%d\n", sem_wait(own));
}

static void* send_megabyte(void* how) {
  struct iovec halves[] = {{megabyte, 100001}, {megabyte + 100001, sizeof megabyte - 100001}};
  const struct msghdr message = {.msg_iov = halves, .msg_iovlen = 2};
  return (void*)(how == NULL      ? write(ends[1], megabyte, sizeof megabyte)
                 : (long)how == 1 ? writev(ends[1], halves, 2)
                                  : sendmsg(ends[1], &message, 0));
}

static void whole_writes(void) {
  static char got[sizeof megabyte];
  for (size_t i = 0; i < sizeof megabyte; ++i) megabyte[i] = (char)(i % 251);
  for (long how = 0; how < 3; ++how) {
    if ((how < 2 ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) != 0) return;
    const pthread_t writer = start(send_megabyte, how);
    // Its SIGCHLD is ignored, and must not end the write.
    if (fork() == 0) _exit(0);
    size_t size = how < 2 ? 0 : (size_t)recv(ends[0], got, sizeof got, MSG_WAITALL);
    while (how < 2 && size < sizeof got) size += (size_t)read(ends[0], got + size, 5000);
    printf("%ld %zu %d\n", finish(writer), size, memcmp(got, megabyte, sizeof got));
  }
}

static void flood(void) {
  memset(megabyte, '\n', 200000);
  fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
  printf("%zd\n", write(STDOUT_FILENO, megabyte, 200000));
}

static void timeouts(void) {
  const struct timeval limit = {30, 0};
  struct termios keys;
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  const long before = milliseconds();
  const int error = recv(ends[0], megabyte, 1, 0) < 0 ? errno : 0;
  printf("%s after %ld\n", error == EAGAIN ? "EAGAIN" : "?", milliseconds() - before);
  tcgetattr(STDIN_FILENO, &keys);
  keys.c_lflag &= ~(tcflag_t)ICANON;
  keys.c_cc[VMIN] = 0;
  keys.c_cc[VTIME] = 200;
  tcsetattr(STDIN_FILENO, TCSANOW, &keys);
  const long got = read(STDIN_FILENO, megabyte, 1);
  printf("%ld after %ld\n", got, milliseconds() - before);
}

static void note_receiver(int signal) { flag = gettid() == getpid() ? signal : -signal; }

static void* signal_own_process(void* unused) {
  sleep(1);
  kill(getpid(), SIGUSR1);
  sleep(1);
  return unused;
}

static void signals(void) {
  struct epoll_event event;
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_receiver}, NULL);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = note_receiver}, NULL);
  start(signal_own_process, 0);
  const long waited = (long)wait_on_word(0);
  printf("%ld %d\n", waited, flag);
  alarm(5);
  const int polled = epoll_wait(epoll_create1(0), &event, 1, -1);
  printf("%d %d\n", polled, flag);
}

static void* sleep_then_exit(void* unused) {
  sleep(10);
  exit(7);
  return unused;
}

static void stop_threads(void) {
  int status = 0;
  const pid_t child = fork();
  if (child == 0) {
    start(wait_on_word, 0);
    start(sleep_then_exit, 0);
    poll(NULL, 0, -1);
    _exit(1);
  }
  sleep(1);
  kill(child, SIGSTOP);
  waitpid(child, &status, WUNTRACED);
  printf("stopped %d\n", WIFSTOPPED(status));
  kill(child, SIGCONT);
  waitpid(child, &status, WCONTINUED);
  printf("continued %d\n", WIFCONTINUED(status));
  waitpid(child, &status, 0);
  printf("exit %d\n", WEXITSTATUS(status));
}

static void* join_then_exec(void* first) {
  finish((pthread_t)first);
  start(wait_on_word, 0);
  sleep(1);
  execl("/bin/echo", "echo", "replaced", NULL);
  return NULL;
}

static void outlive(void) {
  start(join_then_exec, (long)pthread_self());
  pthread_exit(NULL);
}

static void* take_turns(void* own) {
  for (int round = 0; round < 5; ++round) {
    while (flag % 2 != (long)own) {
    }
    ++flag;
  }
  return NULL;
}

static void spin(void) {
  const pthread_t other = start(take_turns, 1);
  take_turns(NULL);
  finish(other);
  printf("%d\n", flag);
}

static void* set_flag_later(void* unused) {
  sleep(1);
  while (atomic_exchange(&words[0], 1) != 0) {
  }
  flag = 1;
  words[0] = 0;
  return unused;
}

static void spin_with_lock(void) {
  start(set_flag_later, 0);
  for (int seen = 0; !seen; words[0] = 0) {
    while (atomic_exchange(&words[0], 1) != 0) {
    }
    seen = flag;
  }
  puts("seen");
}

static void* set_flag(void* unused) {
  flag = 1;
  return unused;
}

static void count(void) {
  start(set_flag, 0);
  for (volatile long rounds = 0; !flag; rounds = rounds + 1) {
  }
  puts("seen");
}

static void yield(void) {
  start(set_flag_later, 0);
  while (!flag) sched_yield();
  puts("seen");
}

// Uses 2.5 s of CPU time, which is asked of /proc since the clocks are virtual.
static void compute(void) {
  for (unsigned long long used = 0; used < 2500000000ULL;) {
    for (volatile long rounds = 0; rounds < 1000000000; rounds = rounds + 1) {
    }
    FILE* file = fopen("/proc/thread-self/schedstat", "r");
    if (file == NULL || fscanf(file, "%llu", &used) != 1) return;
    fclose(file);
  }
  puts("computed");
}

static void* print_own(void* own) {
  for (int round = 0; round < 5; ++round) {
    const char digit = (char)('0' + (long)own);
    if (write(STDOUT_FILENO, &digit, 1) != 1) break;
    usleep(0);
  }
  return NULL;
}

// The answer to the query may come only when the other thread has done all that it can.
static void query(void) {
  struct termios keys;
  tcgetattr(STDIN_FILENO, &keys);
  keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
  tcsetattr(STDIN_FILENO, TCSANOW, &keys);
  if (write(STDOUT_FILENO, "\033[6n", 4) != 4) return;
  int answered_early = 0;
  for (int round = 0; round < 30; ++round) {
    for (volatile long i = 0; i < 2000000; i = i + 1) {
    }
    answered_early += poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0);
  }
  const pthread_t other = start(print_own, 1);
  const long size = read(STDIN_FILENO, megabyte, 20);
  printf(" then %.*s, %d early\n", (int)size - 1, megabyte + 1, answered_early);
  finish(other);
}

int main(int argument_count, char** arguments) {
  const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"requeue", requeue},
               {"waitv", waitv},
               {"inheritance", inheritance},
               {"robust", robust},
               {"aliased", aliased},
               {"whole-writes", whole_writes},
               {"flood", flood},
               {"timeouts", timeouts},
               {"signals", signals},
               {"stop-threads", stop_threads},
               {"outlive", outlive},
               {"spin", spin},
               {"spin-with-lock", spin_with_lock},
               {"count", count},
               {"yield", yield},
               {"compute", compute},
               {"query", query}};
  for (size_t i = 0; argument_count > 1 && i < sizeof cases / sizeof cases[0]; ++i) {
    if (strcmp(arguments[1], cases[i].name) != 0) continue;
    cases[i].run();
    return 0;
  }
  return 2;
}
