#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <csignal>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/text.h"
#include "capture/isolation/container.h"
#include "capture/isolation/container_message.h"

namespace retake::capture {
namespace {

bool serves_in_container = false;

Result<std::string> read_order_line() {
  std::string line;
  while (!line.ends_with('\n')) {
    char bytes[65536];
    const ssize_t size = ::read(STDIN_FILENO, bytes, sizeof bytes);
    if (size <= 0) return fail(Status::kBadInput, "retake starts its container's worker by itself");
    line.append(bytes, static_cast<size_t>(size));
  }
  return line;
}

/// The signal stays pending until the run looks for it.
void cancel_when_input_ends() {
  sigset_t cancelling;
  sigemptyset(&cancelling);
  sigaddset(&cancelling, SIGTERM);
  ::sigprocmask(SIG_BLOCK, &cancelling, nullptr);
  ::fcntl(STDIN_FILENO, F_SETOWN, ::getpid());
  ::fcntl(STDIN_FILENO, F_SETSIG, SIGTERM);
  ::fcntl(STDIN_FILENO, F_SETFL, O_ASYNC);
  pollfd input{STDIN_FILENO, POLLIN, 0};
  if (::poll(&input, 1, 0) > 0) (void)::raise(SIGTERM);
}

/// Root in a rootless engine's container is the user who started the engine.
bool is_hosts_root() {
  if (::geteuid() != 0) return false;
  const std::string map = read_file("/proc/self/uid_map").value_or("");
  std::vector<std::string_view> first_row = split(split(map, '\n').front(), ' ');
  std::erase(first_row, "");
  return first_row.size() != 3 || first_row[0] != "0" || first_row[1] == "0";
}

/// The evidence will say that the engine took these away, so its word is not taken for it.
Result<> check_what_engine_took(bool own_network) {
  const auto kept = [](const char* what) {
    return fail(Status::kRefused, "the container engine did not take away {}", what);
  };
  if (is_hosts_root()) return kept("the root user");
  if (::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1) return kept("new privileges");
  for (int capability = 0, held = 0; held >= 0; ++capability) {
    held = ::prctl(PR_CAPBSET_READ, capability, 0, 0, 0);
    if (held == 1) return kept("every capability");
  }
  struct statvfs root {};
  if (::statvfs("/", &root) != 0 || (root.f_flag & ST_RDONLY) == 0) return kept("a writable root");
  // Past its heading, this lists no route where there is only the loopback.
  const std::string routes = read_file("/proc/net/route").value_or("");
  if (own_network && contains(trim(routes), "\n")) return kept("the network");
  return {};
}

/// The rest was judged outside, where the host's paths and the operator's flags are.
Policy rules_for_commands(Policy policy) {
  policy.working_roots.reset();
  policy.allowed_write_paths.reset();
  policy.max_timeout_ms.reset();
  policy.audit_log.clear();
  return policy;
}

RunResult run_order(ContainerJob& order) {
  if (const auto taken = check_what_engine_took(!order.scenario.host_network); !taken) {
    return {.problems = {{taken.error().status, taken.error().message}}};
  }
  for (Policy& policy : order.policies) {
    policy = rules_for_commands(std::move(policy));
    order.options.policies.push_back(&policy);
  }
  order.options.allow_host_network = true;
  order.scenario.sandbox.read.reset();
  if (order.follows) {
    order.options.follow = [](std::string_view bytes) {
      (void)write_all(STDERR_FILENO, bytes, "standard error");
    };
  }
  return run_scenario(order.scenario, order.options);
}

}  // namespace

bool is_container_worker() { return serves_in_container; }

Result<> serve_in_container() {
  serves_in_container = true;
  RETAKE_ASSIGN(const std::string line, read_order_line());
  RETAKE_ASSIGN(ContainerJob order, decode_order(line));
  cancel_when_input_ends();
  return write_all(STDOUT_FILENO, encode_run_result(run_order(order)), "standard output");
}

}  // namespace retake::capture
