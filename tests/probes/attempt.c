// attempt VERB OPERAND...: tries each pair in turn, and prints "ok" or the errno's name for it.
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kMegabyte = 1 << 20 };

static int try_write(const char* path) {
  const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK, 0644);
  return fd < 0 || write(fd, "written\n", 8) != 8 ? -1 : close(fd);
}

static int try_read(const char* path) {
  char byte;
  const int fd = open(path, O_RDONLY);
  return fd < 0 || read(fd, &byte, 1) < 0 ? -1 : close(fd);
}

static int try_chmod(const char* path) { return chmod(path, 0600); }
static int try_signal(const char* pid) { return kill(atoi(pid), SIGUSR1); }

// "ADDRESS:PORT"
static struct sockaddr_in inet_address(const char* text) {
  char host[32] = "";
  unsigned short port = 0;
  sscanf(text, "%31[^:]:%hu", host, &port);
  return (struct sockaddr_in){
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {inet_addr(host)}};
}

static int try_tcp(const char* text) {
  const struct sockaddr_in address = inet_address(text);
  return connect(socket(AF_INET, SOCK_STREAM, 0), (const struct sockaddr*)&address, sizeof address);
}

static int try_udp(const char* text) {
  const struct sockaddr_in address = inet_address(text);
  return (int)sendto(socket(AF_INET, SOCK_DGRAM, 0), "x", 1, 0, (const struct sockaddr*)&address,
                     sizeof address);
}

// A name that starts with @ is abstract.
static int with_unix_address(int serve, const char* name) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", name);
  const socklen_t size = offsetof(struct sockaddr_un, sun_path) + strlen(address.sun_path);
  if (name[0] == '@') address.sun_path[0] = 0;
  const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  if (!serve) return connect(fd, (struct sockaddr*)&address, size);
  return bind(fd, (struct sockaddr*)&address, size) < 0 ? -1 : listen(fd, 8);
}

static int try_unix(const char* name) { return with_unix_address(0, name); }
static int try_own_unix(const char* name) {
  return with_unix_address(1, name) < 0 ? -1 : try_unix(name);
}

static int try_own_tcp(const char* host) {
  struct sockaddr_in address = inet_address(host);
  socklen_t size = sizeof address;
  struct sockaddr* general = (struct sockaddr*)&address;
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(fd, general, size) || listen(fd, 8) || getsockname(fd, general, &size)) return -1;
  return connect(socket(AF_INET, SOCK_STREAM, 0), general, size);
}

// Each call is harmless where it is allowed.
static int try_call(const char* name) {
  long result = 0;
  if (!strcmp(name, "keyctl")) result = syscall(SYS_keyctl, -1, 0, 0, 0, 0);
  if (!strcmp(name, "unshare")) result = unshare(0);
  if (!strcmp(name, "personality")) result = personality(0xffffffff);
  if (!strcmp(name, "netlink")) result = socket(AF_NETLINK, SOCK_RAW, 0);
  return result < 0 ? -1 : 0;
}

// The children last until this process ends.
static int try_forks(const char* count) {
  int ends[2];
  if (pipe(ends) != 0) return -1;
  for (int left = atoi(count); left > 0; --left) {
    const pid_t pid = fork();
    if (pid < 0) return -1;
    if (pid > 0) continue;
    close(ends[1]);
    _exit((int)read(ends[0], ends, 1));
  }
  return 0;
}

static int try_memory(const char* megabytes) {
  const size_t size = (size_t)atoi(megabytes) * kMegabyte;
  volatile char* block = malloc(size);
  for (size_t at = 0; block && at < size; at += 4096) block[at] = 1;
  return block ? 0 : -1;
}

static int try_disk(const char* megabytes) {
  static char block[kMegabyte];
  char path[4096];
  snprintf(path, sizeof path, "%s/burst", getenv("TMPDIR"));
  const int fd = open(path, O_WRONLY | O_CREAT, 0644);
  for (int left = atoi(megabytes); left > 0; --left) {
    if (write(fd, block, sizeof block) < 0) return -1;
  }
  return 0;
}

static int try_files(const char* count) {
  for (int left = atoi(count); left > 0; --left) {
    if (open("/dev/null", O_RDONLY) < 0) return -1;
  }
  return 0;
}

static int try_spin(const char* cpu_ms) {
  while (clock() < atol(cpu_ms) * (CLOCKS_PER_SEC / 1000)) {
  }
  return 0;
}

// Waits to be ended, for that many seconds at most.
static int try_hold(const char* seconds) { return (int)sleep(atoi(seconds)); }

static const struct {
  const char* name;
  int (*attempt)(const char*);
} kVerbs[] = {
    {"write", try_write},     {"read", try_read}, {"unlink", unlink},         {"chmod", try_chmod},
    {"signal", try_signal},   {"tcp", try_tcp},   {"udp", try_udp},           {"unix", try_unix},
    {"own-tcp", try_own_tcp}, {"call", try_call}, {"own-unix", try_own_unix}, {"forks", try_forks},
    {"memory", try_memory},   {"disk", try_disk}, {"files", try_files},       {"spin", try_spin},
    {"hold", try_hold},
};

int main(int count, char** words) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int i = 1; i + 1 < count; i += 2) {
    size_t verb = 0;
    while (strcmp(kVerbs[verb].name, words[i]) != 0) {
      if (++verb == sizeof kVerbs / sizeof kVerbs[0]) return 2;
    }
    puts(kVerbs[verb].attempt(words[i + 1]) < 0 ? strerrorname_np(errno) : "ok");
  }
  return 0;
}
