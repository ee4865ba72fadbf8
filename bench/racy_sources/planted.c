// Races between threads, planted on purpose. `planted NAME` prints "ok" unless the race is lost.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile long counter;
static const char* volatile setting;
static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void* add_around_call(void* unused) {
  const long seen = counter;
  access("/", F_OK);
  counter = seen + 1;
  return unused;
}

static void* add_without_call(void* unused) {
  for (int i = 0; i < 200000; ++i) counter = counter + 1;
  return unused;
}

static void* use_setting(void* unused) {
  if (setting == NULL) counter = -1;
  return unused;
}

// It gives up on the second lock after a while, so that a deadlock ends.
static void* take_both_locks(void* first) {
  pthread_mutex_t* second = first == &locks[0] ? &locks[1] : &locks[0];
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  ++limit.tv_sec;
  pthread_mutex_lock(first);
  access("/", F_OK);
  if (pthread_mutex_timedlock(second, &limit) == 0) {
    pthread_mutex_unlock(second);
  } else {
    counter = -1;
  }
  pthread_mutex_unlock(first);
  return NULL;
}

static long run_two(void* (*work)(void*)) {
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, work, &locks[i]);
  setting = "set";
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
  return counter;
}

int main(int count, char** words) {
  const char* name = count > 1 ? words[1] : "";
  const int won = strcmp(name, "lost-update") == 0        ? run_two(add_around_call) == 2
                  : strcmp(name, "no-call") == 0          ? run_two(add_without_call) == 400000
                  : strcmp(name, "use-before-setup") == 0 ? run_two(use_setting) == 0
                                                          : run_two(take_both_locks) == 0;
  puts(won ? "ok" : "lost");
  return !won;
}
