#include "cli/mcp/job.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/mcp/results.h"
#include "cli/suite/host_folders.h"
#include "schemas/policy.h"

namespace retake::cli::mcp {
namespace {

bool lies_under_any(const std::string& path, const std::vector<std::string>& roots) {
  const std::string place = resolved_place(path);
  return std::any_of(roots.begin(), roots.end(), [&](const std::string& root) {
    return is_within(place, resolved_place(root));
  });
}

}  // namespace

void Job::tell(std::string_view key, Json value) {
  Json message;
  message.set(key, std::move(value));
  // Where the server has gone, the next read says so.
  (void)write_all(channel_, to_json(message) + '\n', "the server");
}

std::optional<Json> Job::receive() {
  for (;;) {
    if (const auto line = input_.take())
      return parse_json(*line, {.max_depth = 67}).value_or(Json());
    pollfd readable{channel_, POLLIN};
    ::poll(&readable, 1, -1);
    char buffer[65536];
    const ssize_t size = ::read(channel_, buffer, sizeof buffer);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
    if (size > 0) input_.append({buffer, static_cast<size_t>(size)});
  }
}

Result<> Job::admit(std::int64_t runs) {
  tell("admit", runs);
  const std::optional<Json> verdict = receive();
  if (!verdict) return fail(Status::kInconclusive, "the call was cancelled");
  const Json& refusal = (*verdict)["refusal"];
  return refusal.is_null() ? Result<>() : fail(Error{refusal.text(), Status::kRefused});
}

void Job::offer_model(const Scenario& scenario) {
  const auto is_for_model = [](const HttpRoute& route) {
    return route.host.empty() && route.path == kSamplingPath;
  };
  const std::vector<HttpRoute>& routes = scenario.replay.http;
  if (std::none_of(routes.begin(), routes.end(), is_for_model))
    options.network.live_route = &sampler;
}

void Job::release() { tell("released", true); }

void Job::progress(std::string_view text) { tell("progress", text); }

void Job::alert(const Json& result) {
  if (Json alert = alert_for(result); !alert.is_null()) tell("alert", std::move(alert));
}

void Job::answer(Json result, bool alerted) {
  if (!alerted) alert(result);
  tell("result", bounded(std::move(result)));
}

std::optional<Job::Request> Job::next_request() {
  const std::optional<Json> message = receive();
  const Tool* tool = message ? find_tool((*message)["tool"].text()) : nullptr;
  if (tool == nullptr) return std::nullopt;
  return Request{tool->kind, (*message)["arguments"]};
}

Result<> Job::check_readable(const std::string& path) const {
  for (const Policy* policy : options.policies) {
    if (!lies_under_any(path, policy->blocked_roots)) continue;
    return fail(
        policy_refusal(*policy, "blocked_roots", printable(path) + " is under one of them"));
  }
  return {};
}

Result<> Job::check_writable(const std::string& path) const {
  for (const Policy* policy : options.policies) {
    const auto& roots = policy->working_roots ? policy->working_roots : policy->allowed_write_paths;
    if (!roots || lies_under_any(path, *roots)) continue;
    return fail(policy_refusal(*policy,
                               policy->working_roots ? "working_roots" : "allowed_write_paths",
                               printable(path) + " is under none of them"));
  }
  return check_readable(path);
}

}  // namespace retake::cli::mcp
