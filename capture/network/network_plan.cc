#include "capture/network/network_plan.h"

#include <algorithm>
#include <cstdlib>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/plan/plan.h"
#include "replay/grpc/routes.h"
#include "replay/tools/recorded_servers.h"
#include "schemas/names.h"
#include "schemas/policy.h"

namespace retake::capture {

namespace {

constexpr size_t kMaxBodyFileBytes = size_t{256} << 20;
constexpr size_t kMaxDescriptorSetBytes = size_t{64} << 20;
/// A client that signs a URL puts the time or a random number in these.
constexpr const char* kSigningParameters[] = {"X-Amz-Credential",  "X-Amz-Date",
                                              "X-Goog-Credential", "X-Goog-Date",
                                              "oauth_nonce",       "oauth_timestamp"};

/// The target could put a link to any file of the host in its own folders.
Result<std::string> replay_file_path(const Scenario& scenario, std::string_view key,
                                     const std::string& given) {
  std::string path = fill_host_folders(scenario, given);
  if (!is_in_run_root(path)) return path;
  return fail(Status::kBadInput,
              "{}: {}: {} lies in the run's own folders; give a file of the project",
              scenario.origin.path, key, given);
}

Result<> read_body_files(const Scenario& scenario, NetworkPlan& plan) {
  for (HttpRoute& route : plan.script.http) {
    if (route.body_file.empty()) continue;
    RETAKE_ASSIGN(const std::string path, replay_file_path(scenario, "body_file", route.body_file));
    auto body = read_file(path, kMaxBodyFileBytes);
    if (!body) {
      return fail(Status::kBadInput, "{}: body_file: {}", to_string(route.place),
                  body.error().message);
    }
    route.body = std::move(*body);
    route.body_is_binary = true;
  }
  return {};
}

Result<> plan_grpc(const Scenario& scenario, NetworkPlan& plan) {
  if (!plan.script.descriptor_set.empty()) {
    RETAKE_ASSIGN(const std::string path,
                  replay_file_path(scenario, "descriptor_set", plan.script.descriptor_set));
    auto schema = read_file(path, kMaxDescriptorSetBytes).and_then(replay::ProtoSchema::read);
    if (!schema) {
      return fail(Status::kBadInput, "{}: descriptor_set: {}: {}", scenario.origin.path, path,
                  schema.error().message);
    }
    plan.schema = std::move(*schema);
  }
  for (const GrpcRoute& route : plan.script.grpc)
    RETAKE_TRY(replay::GrpcRoutes::check(route, plan.schema));
  return {};
}

Result<replay::Har> read_cassette(const std::string& path, const NetworkOptions& options) {
  if (options.cassette_text) return replay::read_har(*options.cassette_text, path);
  if (!path_exists(path)) {
    return fail(Status::kBadInput,
                "the cassette {} does not exist; record it with `retake test -u --record-network "
                "--allow-host-network`",
                path);
  }
  RETAKE_ASSIGN(const std::string text, read_text_file(path, replay::kMaxCassetteBytes));
  return replay::read_har(text, path);
}

/// Looking a name up already tells a stranger something, so that is done for a name that is not
/// allowed only where its addresses could allow it.
Result<> permit_host(const std::vector<const Policy*>& policies, const std::string& name,
                     const std::vector<std::string>& addresses) {
  if (!addresses.empty()) return check_host(policies, name, addresses);
  for (const Policy* const policy : policies) {
    const auto is_range = [](const std::string& pattern) {
      return contains(pattern, "/") || replay::is_ip_address(pattern);
    };
    const auto blocks = [&](const std::string& pattern) { return host_matches(pattern, name); };
    if (!policy->allowed_hosts ||
        std::none_of(policy->allowed_hosts->begin(), policy->allowed_hosts->end(), is_range) ||
        std::any_of(policy->blocked_hosts.begin(), policy->blocked_hosts.end(), blocks)) {
      RETAKE_TRY(check_host({policy}, name));
    }
  }
  return {};
}

/// Loopback is left out, since a port there may be that of a server in the run.
void add_ports_of_urls(std::string_view text, std::set<int>& ports) {
  for (size_t at = text.find("://"); at != std::string_view::npos; at = text.find("://")) {
    text.remove_prefix(at + 3);
    const auto host = replay::split_authority(text.substr(0, text.find_first_of("/?\\\"'; )")));
    if (host.port && host.name != "localhost" && !replay::is_ip_address(host.name)) {
      ports.insert(*host.port);
    }
  }
}

Result<> plan_recording(const Scenario& scenario, const RunOptions& options, NetworkPlan& plan) {
  plan.recording = true;
  add_ports_of_urls(to_json(scenario.document), plan.ports);
  for (const std::string& text : options.resolve) {
    RETAKE_ASSIGN(replay::Resolution resolution, replay::parse_resolution(text));
    plan.scripted_names.insert(resolution.name);
    plan.ports.insert(resolution.port);
    plan.upstream.resolutions.push_back(std::move(resolution));
  }
  if (!options.upstream_ca.empty()) {
    RETAKE_ASSIGN(plan.upstream.tls, replay::TlsSession::client_context(options.upstream_ca));
  }
  plan.upstream.permit = [policies = options.policies](const std::string& name,
                                                       const std::vector<std::string>& addresses) {
    return permit_host(policies, name, addresses);
  };
  return {};
}

void add_scripted_host(NetworkPlan& plan, const std::string& authority) {
  if (authority.empty() || authority.ends_with(replay::kToolHostSuffix)) return;
  const replay::HostPort host = replay::split_authority(authority);
  plan.by_name = true;
  plan.scripted_names.insert(host.name);
  if (host.port) plan.ports.insert(*host.port);
}

}  // namespace

Result<NetworkPlan> plan_network(const Scenario& scenario, const RunOptions& options) {
  NetworkPlan plan{.script = scenario.replay,
                   .for_version_1 = options.capture_version == 1,
                   .by_name = options.audit};
  RETAKE_TRY(read_body_files(scenario, plan));
  RETAKE_TRY(plan_grpc(scenario, plan));
  if (!scenario.replay.cassette.empty()) {
    plan.by_name = true;
    RETAKE_ASSIGN(plan.cassette_path,
                  replay_file_path(scenario, "cassette", scenario.replay.cassette));
    if (options.record_network) RETAKE_TRY(plan_recording(scenario, options, plan));
    // The cassette that a recording replaces may be missing or broken. If not, it names the ports.
    auto entries = read_cassette(plan.cassette_path, options.network);
    plan.replays_cassette =
        !plan.recording || (options.network.only_missing && path_exists(plan.cassette_path));
    plan.prunes = options.network.prune;
    if (!entries && plan.replays_cassette) return fail(std::move(entries.error()));
    if (entries) plan.cassette = std::move(*entries);
    if (!plan.for_version_1) {
      std::vector<std::string>& ignored = plan.script.match.ignore_query;
      ignored.insert(ignored.end(), std::begin(kSigningParameters), std::end(kSigningParameters));
    }
  }
  for (const auto& entry : plan.cassette.entries)
    add_scripted_host(plan, entry.request.url.authority);
  for (const auto& route : plan.script.http) add_scripted_host(plan, route.host);
  for (const auto& script : plan.script.websocket_connections) add_scripted_host(plan, script.host);
  for (const auto& route : plan.script.grpc) add_scripted_host(plan, route.http.host);
  if (plan.by_name) plan.ports.insert({80, 443});
  if (!options.audit) plan.unremarkable_names = plan.scripted_names;
  return plan;
}

std::vector<std::string> java_homes_of(const Scenario& scenario) {
  std::vector<std::string> homes;
  std::vector<std::string> programs = {find_on_own_path("java")};
  if (const char* const home = std::getenv("JAVA_HOME")) homes.emplace_back(home);
  if (const auto home = scenario.environment.find("JAVA_HOME");
      home != scenario.environment.end()) {
    homes.push_back(fill_host_folders(scenario, home->second));
  }
  if (!scenario.command.empty()) programs.push_back(scenario.command.front());
  for (const auto& [name, path] : scenario.programs) programs.push_back(path);
  for (const std::string& program : programs) {
    if (!program.starts_with('/')) continue;
    if (const auto path = real_path(program)) homes.push_back(parent_path(parent_path(*path)));
  }
  return homes;
}

}  // namespace retake::capture
