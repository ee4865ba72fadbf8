// clocks VERB...: reads clocks, waits and draws random numbers in every way that the kernel offers.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const struct timespec kMinute = {60, 0};
static int never[2];  // A pipe that nothing is written to.
static long long last_report;
static volatile sig_atomic_t signal_value;

static long long milliseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static struct timespec in_a_minute(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  time.tv_sec += 60;
  return time;
}

// Prints the result, and the milliseconds since the last report.
static void report(const char* name, long result) {
  const long long now = milliseconds(CLOCK_MONOTONIC);
  printf("%s %ld %lld\n", name, result < 0 ? -(long)errno : result, now - last_report);
  last_report = now;
}

static void note_signal(int number, siginfo_t* info, void* context) {
  (void)context;
  signal_value = info->si_code == SI_TIMER ? info->si_value.sival_int : number;
}

static void read_clocks(void) {
  struct timeval day;
  struct timespec raw;
  gettimeofday(&day, NULL);
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &raw);
  printf("%lld %lld %ld %ld.%06ld %ld.%09ld\n", milliseconds(CLOCK_REALTIME),
         milliseconds(CLOCK_REALTIME_COARSE), time(NULL), day.tv_sec, day.tv_usec, raw.tv_sec,
         raw.tv_nsec);
  printf("%lld %lld %ld\n", milliseconds(CLOCK_MONOTONIC), milliseconds(CLOCK_BOOTTIME), clock());
}

static void wait_for_descriptors(void) {
  struct pollfd item = {never[0], POLLIN, 0};
  report("poll", poll(&item, 1, 60000));
  report("ppoll", ppoll(&item, 1, &kMinute, NULL));
  fd_set set;
  FD_ZERO(&set);
  FD_SET(never[0], &set);
  struct timeval limit = {60, 0};
  const int ready = select(never[0] + 1, &set, NULL, NULL, &limit);
  report("select", ready + FD_ISSET(never[0], &set) + limit.tv_sec);
  const int poller = epoll_create1(0);
  struct epoll_event event = {EPOLLIN, {0}};
  epoll_ctl(poller, EPOLL_CTL_ADD, never[0], &event);
  report("epoll", epoll_wait(poller, &event, 1, 60000));
}

static void wait_in_every_way(void) {
  report("nanosleep", nanosleep(&kMinute, NULL));
  struct timespec until = in_a_minute(CLOCK_MONOTONIC);
  report("absolute", clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL));
  report("past", clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL));
  wait_for_descriptors();
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&mutex);
  until = in_a_minute(CLOCK_REALTIME);
  report("futex", pthread_cond_timedwait(&condition, &mutex, &until));
  sigset_t none;
  sigemptyset(&none);
  report("sigtimedwait", sigtimedwait(&none, NULL, &kMinute));
}

static void use_timers(void) {
  alarm(60);
  struct timespec left = {100, 0};
  report("alarm", nanosleep(&left, &left));
  report("left", left.tv_sec);
  setitimer(ITIMER_REAL, &(struct itimerval){{1, 0}, {0, 500000}}, NULL);
  report("itimer", pause());
  report("itimer", pause());
  report("cancel", alarm(0));

  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
  event.sigev_value.sival_int = 77;
  timer_create(CLOCK_REALTIME, &event, &timer);
  timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){{0, 0}, in_a_minute(CLOCK_REALTIME)},
                NULL);
  pause();
  report("posix", signal_value);

  const int first = timerfd_create(CLOCK_MONOTONIC, 0);
  timerfd_settime(first, 0, &(struct itimerspec){{10, 0}, {10, 0}}, NULL);
  const int fd = dup(first);
  close(first);
  uint64_t count = 0;
  report("timerfd", read(fd, &count, sizeof count) > 0 ? (long)count : -1);
  sleep(35);
  report("timerfd", read(fd, &count, sizeof count) > 0 ? (long)count : -1);
  struct itimerspec setting;
  timerfd_gettime(fd, &setting);
  report("next", setting.it_value.tv_sec);
  close(fd);
}

// A child's end sends a SIGCHLD that this process ignores.
static void outlast_child(void) {
  if (fork() == 0) _exit((int)sleep(20));
  const int poller = epoll_create1(0);
  struct epoll_event event;
  report("outlast", epoll_wait(poller, &event, 1, 60000));
}

static void spin(void) {
  const long long end = milliseconds(CLOCK_MONOTONIC) + 60000;
  while (milliseconds(CLOCK_MONOTONIC) < end) continue;
  report("spin", 0);
}

static void print_bytes(const char* name, const void* bytes) {
  uint64_t value;
  memcpy(&value, bytes, sizeof value);
  printf("%s %016llx\n", name, (unsigned long long)value);
}

static void draw(void) {
  char bytes[8];
  if (getrandom(bytes, sizeof bytes, 0) > 0) print_bytes("getrandom", bytes);
  const int device = open("/dev/urandom", O_RDONLY);
  if (read(device, bytes, sizeof bytes) > 0) print_bytes("read", bytes);
  if (readv(device, &(struct iovec){bytes, sizeof bytes}, 1) > 0) print_bytes("readv", bytes);
  print_bytes("auxv", (void*)getauxval(AT_RANDOM));
#ifdef __x86_64__
  unsigned processor;
  printf("rdtsc %llu\n", __builtin_ia32_rdtsc());
  printf("rdtscp %llu\n", __builtin_ia32_rdtscp(&processor));
#endif
}

static void show_layout(void) {
  void* heap = malloc(1);
  printf("%p %p %p\n", (void*)&heap, heap, (void*)stdout);
  free(heap);
}

int main(int count, char** words) {
  static const struct {
    const char* name;
    void (*run)(void);
  } kVerbs[] = {{"read", read_clocks},  {"wait", wait_in_every_way},
                {"timers", use_timers}, {"outlast", outlast_child},
                {"spin", spin},         {"draw", draw},
                {"layout", show_layout}};
  sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO},
            NULL);
  if (pipe(never) != 0) return 1;
  last_report = milliseconds(CLOCK_MONOTONIC);
  for (int i = 1; i < count; ++i) {
    for (size_t k = 0; k < sizeof kVerbs / sizeof kVerbs[0]; ++k) {
      if (strcmp(words[i], kVerbs[k].name) == 0) kVerbs[k].run();
    }
  }
  return 0;
}
