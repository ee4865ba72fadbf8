#include "replay/shims/client.h"

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <climits>
#include <csignal>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "replay/listener.h"
#include "replay/shims/wire.h"
#include "replay/tools/bridge.h"

namespace retake::replay {

namespace {

constexpr int kCommandNotFound = 127;

bool is_tool_command(const std::string& link) {
  return path_exists(join_path(parent_path(link), kToolBridgeFile));
}

/// The link in a run's folder of shims or of tools that `path` is or leads through, or "".
std::string find_shim_link(std::string path) {
  constexpr int kMaxLinks = 8;
  for (int links = 0; links < kMaxLinks; ++links) {
    char target[PATH_MAX];
    const ssize_t size = ::readlink(path.c_str(), target, sizeof target);
    if (size <= 0) break;
    const std::string folder = parent_path(path);
    if (path_exists(join_path(folder, kShimPortFile)) || is_tool_command(path)) return path;
    path = join_path(folder, {target, static_cast<size_t>(size)});
  }
  return "";
}

Result<Fd> connect_to_shim_server(const std::string& folder) {
  RETAKE_ASSIGN(const std::string port, read_file(join_path(folder, kShimPortFile), 16));
  return connect_to_loopback(static_cast<int>(parse_integer(port).value_or(0)));
}

int end_by_signal(int number) {
  ::prctl(PR_SET_DUMPABLE, 0);  // A core file would show as a change to the workspace.
  std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  std::raise(number);
  return 128 + number;
}

Result<int> obey_shim_server(const Fd& socket) {
  std::string pending;
  char buffer[65536];
  for (ssize_t size = 0; (size = ::read(socket.get(), buffer, sizeof buffer)) != 0;) {
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return fail_errno("hear from", "the run");
    pending.append(buffer, static_cast<size_t>(size));
    std::string_view rest = pending;
    while (const auto packet = take_packet(rest)) {
      if (packet->kind == ShimPacket::Kind::kStdout || packet->kind == ShimPacket::Kind::kStderr) {
        const int fd = packet->kind == ShimPacket::Kind::kStdout ? STDOUT_FILENO : STDERR_FILENO;
        // A stream that the caller closed does not change the scripted ending.
        if (fd != socket.get()) static_cast<void>(write_all(fd, packet->data, "the output"));
        continue;
      }
      const int number = static_cast<int>(parse_integer(packet->data).value_or(kCommandNotFound));
      return packet->kind == ShimPacket::Kind::kSignal ? end_by_signal(number) : number;
    }
    pending.erase(0, pending.size() - rest.size());
  }
  return fail(Status::kInconclusive, "the run has ended");
}

Result<int> call_shim_server(const std::string& link, int argc, char** argv) {
  char folder[PATH_MAX] = "";
  std::vector<std::string> words = {std::string(base_name(link)),
                                    ::getcwd(folder, sizeof folder) != nullptr ? folder : ""};
  for (int i = 1; i < argc; ++i) words.emplace_back(argv[i]);
  RETAKE_ASSIGN(const Fd socket, connect_to_shim_server(parent_path(link)));
  const ShimPacket call{ShimPacket::Kind::kCall, join(words, std::string_view("\0", 1))};
  RETAKE_TRY(write_all(socket.get(), encode_packet(call), "the run"));
  return obey_shim_server(socket);
}

}  // namespace

std::optional<int> run_if_called_as_shim(int argc, char** argv) {
  // Argument 0 is whatever the caller likes; this is the path that it had the kernel run.
  const auto* const path = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  const std::string link = path != nullptr ? find_shim_link(path) : "";
  if (link.empty()) return std::nullopt;
  const Result<int> code =
      is_tool_command(link) ? run_tool_bridge(link) : call_shim_server(link, argc, argv);
  if (code) return *code;
  static_cast<void>(write_all(
      STDERR_FILENO, format("retake: shim {}: {}\n", base_name(link), code.error().message), ""));
  return kCommandNotFound;
}

}  // namespace retake::replay
