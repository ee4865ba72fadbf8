// requests PORT COUNT sends that many requests over one connection to 127.0.0.1, each once the
// reply to the one before, which must end in "pong", has come.
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char** argv) {
  static const char request[] = "GET /ping HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n";
  if (argc < 3) return 2;
  const struct sockaddr_in address = {
      AF_INET, htons((uint16_t)strtol(argv[1], NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(server, (const struct sockaddr*)&address, sizeof address) != 0) return 1;
  for (long left = strtol(argv[2], NULL, 10); left > 0; --left) {
    if (write(server, request, sizeof request - 1) < 0) return 1;
    char reply[4096];
    size_t size = 0;
    while (size < 4 || memcmp(reply + size - 4, "pong", 4) != 0) {
      const ssize_t got = read(server, reply + size, sizeof reply - size);
      if (got <= 0) return 1;
      size += (size_t)got;
    }
  }
  return 0;
}
