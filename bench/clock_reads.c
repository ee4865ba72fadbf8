// clock_reads COUNT reads the monotonic clock that many times.
#include <stdlib.h>
#include <time.h>

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  struct timespec now;
  for (long left = strtol(argv[1], NULL, 10); left > 0; --left) {
    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0) return 1;
  }
  return 0;
}
