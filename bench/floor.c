// The physical floor: floor COUNT PROGRAM ARGUMENT... runs a program on a fresh terminal and drains
// it, COUNT times.
#include <pty.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  static char buffer[65536];
  if (argc < 3) return 2;
  for (long left = strtol(argv[1], NULL, 10); left > 0; --left) {
    int master = -1;
    const pid_t child = forkpty(&master, NULL, NULL, NULL);
    if (child == 0) {
      execvp(argv[2], argv + 2);
      _exit(127);
    }
    while (read(master, buffer, sizeof buffer) > 0) {
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0) return 1;
    close(master);
  }
  return 0;
}
