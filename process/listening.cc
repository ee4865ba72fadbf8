#include "process/listening.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"

namespace retake::process {
namespace {

/// A table under /proc/PID/net, and what a listener has in one of its columns. See proc_net(5).
struct SocketTable {
  const char* name;
  size_t inode_column;
  size_t state_column;
  std::string_view listening;
};

constexpr SocketTable kSocketTables[] = {{"unix", 6, 3, "00010000"},
                                         {"tcp", 9, 3, "0A"},
                                         {"tcp6", 9, 3, "0A"},
                                         {"udp", 9, 3, "07"},
                                         {"udp6", 9, 3, "07"}};

}  // namespace

bool any_listens(const std::vector<Socket>& sockets) {
  if (sockets.empty()) return false;
  for (const SocketTable& table : kSocketTables) {
    const std::string text =
        read_file(format("/proc/{}/net/{}", sockets[0].holder, table.name)).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      std::vector<std::string_view> columns = split(line, ' ');
      std::erase(columns, "");
      if (columns.size() <= table.inode_column || columns[table.state_column] != table.listening)
        continue;
      const auto inode = static_cast<ino_t>(parse_integer(columns[table.inode_column]).value_or(0));
      const auto is_it = [&](const Socket& socket) { return socket.inode == inode; };
      if (std::any_of(sockets.begin(), sockets.end(), is_it)) return true;
    }
  }
  return false;
}

}  // namespace retake::process
