#include "replay/tools/bridge.h"

#include <unistd.h>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "replay/listener.h"
#include "replay/tools/server.h"

namespace retake::replay {

Result<> install_tool_commands(const std::string& folder, const std::string& executable,
                               std::vector<std::string> server_names, int port,
                               const std::string& token) {
  RETAKE_TRY(make_folders(folder));
  server_names.emplace_back(kAllToolsCommand);
  for (const std::string& name : server_names) {
    if (::symlink(executable.c_str(), join_path(folder, name).c_str()) != 0) {
      return fail_errno("make the command for the tools of", name);
    }
  }
  return write_file(join_path(folder, kToolBridgeFile), format("{} {}", port, token), 0444);
}

Result<int> run_tool_bridge(const std::string& link) {
  RETAKE_ASSIGN(const std::string settings,
                read_file(join_path(parent_path(link), kToolBridgeFile), 256));
  const std::vector<std::string_view> words = split(settings, ' ');
  const std::string_view name = base_name(link);
  const std::string path =
      name == kAllToolsCommand ? std::string(kToolsPath) : format("{}/{}", kToolsPath, name);
  const auto relay = [&](std::string_view line) -> Result<> {
    RETAKE_ASSIGN(const Fd socket,
                  connect_to_loopback(static_cast<int>(parse_integer(words.front()).value_or(0))));
    RETAKE_TRY(write_all(
        socket.get(),
        format("POST {} HTTP/1.0\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\n\r\n{}", path,
               words.back(), line.size(), line),
        "the run"));
    RETAKE_ASSIGN(const std::string reply, read_all(socket.get(), "the run"));
    const size_t head_end = reply.find("\r\n\r\n");
    const std::string body = head_end == std::string::npos ? "" : reply.substr(head_end + 4);
    if (!body.empty()) return write_all(STDOUT_FILENO, body + "\n", "the output");
    if (reply.starts_with("HTTP/1.1 202")) return {};
    return fail(Error{"the run refused a message"});
  };
  std::string pending;
  char buffer[65536];
  for (ssize_t size = 0; (size = ::read(STDIN_FILENO, buffer, sizeof buffer)) != 0;) {
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return fail_errno("read", "the input");
    pending.append(buffer, static_cast<size_t>(size));
    for (size_t end = 0; (end = pending.find('\n')) != std::string::npos;
         pending.erase(0, end + 1)) {
      const std::string_view line = trim(std::string_view(pending).substr(0, end));
      if (!line.empty()) RETAKE_TRY(relay(line));
    }
  }
  if (!trim(pending).empty()) RETAKE_TRY(relay(pending));
  return 0;
}

}  // namespace retake::replay
