#include "capture/network/network.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <list>

#include "base/encoding.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "base/utf8.h"
#include "capture/network/network_plan.h"
#include "normalize/normalizer.h"
#include "replay/dispatcher.h"
#include "replay/events.h"
#include "replay/redirect/client_settings.h"
#include "replay/redirect/dns.h"
#include "replay/shims/server.h"
#include "schemas/policy.h"
#include "schemas/secret_marks.h"

namespace retake::capture {

namespace {

// In a network of the run's own. They lie below the ports that the kernel gives to clients.
constexpr int kFixedReplayPort = 29'173;
constexpr int kFixedShimPort = 29'174;
constexpr int kDnsPort = 53;
constexpr const char* kToolsTokenVariable = "RETAKE_TOOLS_TOKEN";

/// The same paths, headers and bodies tend to come again and again.
replay::TextMap remembering(replay::TextMap map) {
  constexpr size_t kMaxTextBytes = 1024;
  constexpr size_t kMaxTexts = 4096;
  return [map = std::move(map), known = std::map<std::string, std::string, std::less<>>()](
             std::string_view text) mutable {
    if (const auto found = known.find(text); found != known.end()) return found->second;
    std::string mapped = map(text);
    if (text.size() <= kMaxTextBytes && known.size() < kMaxTexts) known.emplace(text, mapped);
    return mapped;
  };
}

bool is_unordered(const Scenario& scenario, Dimension dimension) {
  const std::vector<Dimension>& unordered = scenario.normalization.unordered;
  return std::find(unordered.begin(), unordered.end(), dimension) != unordered.end();
}

}  // namespace

struct Network::State {
  using GetNormalizer = std::function<const normalize::Normalizer&()>;
  struct Bound {
    Fd socket;
    int port = 0;
  };

  const Scenario& scenario;
  std::vector<const Policy*> policies;
  NetworkPlan plan;
  std::unique_ptr<replay::CertAuthority> authority;
  std::string own_executable;
  std::string tools_token;
  GetNormalizer get_normalizer;

  process::Reaper* reaper = nullptr;
  RunSandbox* run_sandbox = nullptr;
  RunLayout* layout = nullptr;
  std::vector<int> made_up_ports;
  std::vector<std::string> limitations;

  // Each of these refers to those before it.
  std::optional<replay::ServerContext> context;
  replay::Credentials credentials;
  std::optional<replay::Scrubber> cassette_scrubber;
  std::optional<replay::Dispatcher> made_dispatcher;
  std::optional<replay::ShimServer> shims;
  std::optional<replay::NameServer> names;
  std::list<replay::HttpPort> http_ports;
  std::optional<replay::Listeners> listeners;

  replay::TextMap filler() const {
    return [this](std::string_view text) { return layout->variables.expand(text); };
  }

  replay::Scrubber scrubber(const GetNormalizer& get) const {
    return {scenario.normalization, credentials, remembering([get](std::string_view bytes) {
              return is_utf8(bytes) ? get().text(bytes) : get().binary(bytes);
            }),
            remembering([get](std::string_view bytes) { return get().secrets_only(bytes); })};
  }

  std::string restore_secrets(std::string_view given) const {
    std::string text(given);
    if (!contains(text, kSecretMarkStart)) return text;
    for (const std::string& name : scenario.secret_aliases) {
      const auto value = layout->variables.environment.find(name);
      if (value == layout->variables.environment.end()) continue;
      text = replace_all(text, secret_mark(name), value->second);
    }
    return text;
  }

  /// Made at the first request, when the `{{...}}` values are all known.
  replay::Dispatcher& dispatcher() {
    if (made_dispatcher) return *made_dispatcher;
    replay::Dispatcher& made = made_dispatcher.emplace(*context, plan.script, filler());
    if (!plan.script.tools.empty()) {
      made.tools.emplace(
          *context, plan.script.tools, tools_token,
          [this](std::string_view name) { return check_tool(policies, name); }, filler());
    }
    if (plan.cassette_path.empty()) return made;
    cassette_scrubber.emplace(scrubber(get_normalizer));
    if (plan.recording) {
      made.recorder.emplace(*context, plan.upstream, credentials, *cassette_scrubber);
    } else {
      made.cassette.emplace(plan.cassette, credentials, *cassette_scrubber,
                            [this](std::string_view text) { return restore_secrets(text); });
    }
    return made;
  }

  /// Only a network of the run's own has the port that is asked for. Elsewhere a free one is taken.
  Result<Bound> bind(int type, int port, bool any_address = false) const {
    const bool own = run_sandbox->has_own_network();
    RETAKE_ASSIGN(Fd socket, reaper->open_socket(AF_INET, type));
    RETAKE_ASSIGN(const int bound,
                  replay::bind_loopback(socket, own ? port : 0, own && any_address));
    run_sandbox->allow_port(bound);
    return Bound{std::move(socket), bound};
  }

  /// The first port is that of `{{http_url}}`.
  Result<int> listen_for_http(int wanted) {
    const bool direct = http_ports.empty();
    RETAKE_ASSIGN(Bound bound, bind(SOCK_STREAM, wanted, !direct));
    const replay::HttpPort& port = http_ports.emplace_back(replay::HttpPort{
        bound.port, direct, direct ? bound.port : http_ports.front().number, authority.get(),
        [this](const replay::Request& request, replay::HttpConnection& connection) {
          dispatcher().serve(request, connection);
        }});
    RETAKE_TRY(listeners->add(std::move(bound.socket), [this, &port](Fd socket) {
      return std::make_unique<replay::HttpConnection>(*context, std::move(socket), port);
    }));
    return port.number;
  }

  Result<> open_direct() {
    RETAKE_ASSIGN(const int port, listen_for_http(kFixedReplayPort));
    made_up_ports.push_back(port);
    const std::string http = format("http://127.0.0.1:{}", port);
    const std::string websocket = format("ws://127.0.0.1:{}/ws", port);
    auto& environment = layout->variables.environment;
    layout->variables.values["http_url"] = http;
    layout->variables.values["websocket_url"] = websocket;
    environment["RETAKE_HTTP_URL"] = environment["REA_REPLAY_HTTP_URL"] = http;
    environment["RETAKE_WEBSOCKET_URL"] = environment["REA_REPLAY_WEBSOCKET_URL"] = websocket;
    if (!tools_token.empty()) {
      environment["RETAKE_TOOLS_URL"] = format("{}{}", http, replay::kToolsPath);
      environment[kToolsTokenVariable] = tools_token;
    }
    return {};
  }

  Result<> open_by_name() {
    const replay::RootFolder root{layout->host.root, layout->seen.root};
    RETAKE_TRY(
        replay::trust_authority(root, authority->certificate(), layout->variables.environment));
    if (!run_sandbox->has_own_network() || !run_sandbox->has_namespaces()) {
      RETAKE_ASSIGN(const int port, listen_for_http(0));
      made_up_ports.push_back(port);
      limitations.emplace_back(
          "Hosts are reached by name through proxy variables, as a best effort: a client that "
          "ignores them is neither served nor recorded.");
      const bool has_curlrc =
          std::any_of(scenario.files.begin(), scenario.files.end(),
                      [](const auto& file) { return file.path == "~/.curlrc"; });
      if (!has_curlrc)
        RETAKE_TRY(replay::hide_proxy_from_curl(root, layout->variables.environment));
      return replay::use_proxy(root, port, plan.scripted_names, layout->variables.environment);
    }
    for (const int port : plan.ports) {
      if (port != kFixedReplayPort) RETAKE_TRY(listen_for_http(port));
    }
    RETAKE_ASSIGN(Bound resolver, bind(SOCK_DGRAM, kDnsPort));
    if (const auto added = replay::add_loopback_addresses(resolver.socket, plan.scripted_names);
        !added) {
      limitations.push_back(added.error().message);
    }
    names.emplace(*context, std::move(resolver.socket));
    return {};
  }

  Result<> open_shims() {
    RETAKE_ASSIGN(Bound bound, bind(SOCK_STREAM, kFixedShimPort));
    made_up_ports.push_back(bound.port);
    shims.emplace(*context, scenario.command_shims, filler());
    RETAKE_TRY(shims->install(layout->host.shims(), own_executable, bound.port));
    return listeners->add(std::move(bound.socket),
                          [this](Fd socket) { return shims->greet(std::move(socket)); });
  }

  void finish_recording(Record& record) {
    replay::Recorder& recorder = *dispatcher().recorder;
    const std::vector<replay::HarEntry> entries = recorder.entries();
    const std::vector<Problem>& problems = recorder.problems();
    record.problems.insert(record.problems.end(), problems.begin(), problems.end());
    const auto old = read_file(plan.cassette_path, replay::kMaxCassetteBytes);
    auto text = replay::cassette_text(entries, old.value_or(""));
    if (!text) {
      record.problems.push_back({Status::kInconclusive, text.error().message});
      return;
    }
    const bool replaces = path_exists(plan.cassette_path) && (!old || *old != *text);
    record.cassette = {plan.cassette_path, std::move(*text), replaces};
  }

  void normalize_into(Record& record, const normalize::Normalizer& normalizer) {
    const replay::Scrubber last = scrubber([&]() -> const auto& { return normalizer; });
    replay::EventLog& event_log = context->event_log;
    auto entries = normalized_events(event_log, last, is_unordered(scenario, Dimension::kProtocol));
    record.events.reserve(entries.size());
    for (auto& entry : entries) {
      record.events.push_back(std::move(entry.event));
      record.event_times.push_back(entry.time);
    }
    record.shim_calls =
        normalized_shim_calls(event_log, last, is_unordered(scenario, Dimension::kShim));
    record.truncations = event_log.truncations;
    record.unscripted = event_log.unscripted;
    for (auto* const problems : {&record.problems, &record.unscripted}) {
      for (Problem& problem : *problems) {
        problem.summary = printable(last.text(problem.summary));
        problem.detail = last.text(problem.detail);
      }
    }
    for (std::string& note : record.notes) note = printable(last.secrets_only(note));
  }
};

Network::Network(std::unique_ptr<State> state) : state_(std::move(state)) {}

Network::~Network() = default;

Result<std::unique_ptr<Network>> Network::load(const Scenario& scenario,
                                               const RunOptions& options) {
  RETAKE_ASSIGN(NetworkPlan plan, plan_network(scenario, options));
  std::unique_ptr<State> state(new State{scenario, options.policies, std::move(plan)});
  if (state->plan.by_name) {
    RETAKE_ASSIGN(state->authority, replay::CertAuthority::create());
  }
  if (!scenario.command_shims.empty()) {
    RETAKE_ASSIGN(state->own_executable, real_path("/proc/self/exe"));
  }
  if (!scenario.replay.tools.empty()) state->tools_token = to_hex(random_bytes(16));
  return std::unique_ptr<Network>(new Network(std::move(state)));
}

void Network::add_needs(RunSandbox::Needs& needs) const {
  if (!state_->own_executable.empty()) needs.visible_paths.push_back(state_->own_executable);
  if (state_->authority && !state_->scenario.host_network) {
    needs.replaced_files.merge(
        replay::system_files(kSandboxHostName, state_->authority->certificate()));
  }
}

Result<> Network::open(Loop& loop, Clock& clock, process::Reaper& reaper, RunSandbox& run_sandbox,
                       RunLayout& layout) {
  State& state = *state_;
  state.reaper = &reaper;
  state.run_sandbox = &run_sandbox;
  state.layout = &layout;
  state.listeners.emplace(state.context.emplace(loop, clock, state.scenario.limits));
  RETAKE_TRY(state.open_direct());
  if (state.authority) RETAKE_TRY(state.open_by_name());
  if (!state.scenario.command_shims.empty()) RETAKE_TRY(state.open_shims());
  return {};
}

void Network::set_normalizer(std::function<const normalize::Normalizer&()> normalizer) {
  state_->get_normalizer = std::move(normalizer);
}

std::vector<int> Network::ports() const { return state_->made_up_ports; }

std::map<std::string, std::string> Network::secrets() const {
  if (state_->tools_token.empty()) return {};
  return {{kToolsTokenVariable, state_->tools_token}};
}

std::uint64_t Network::activity() const { return state_->context ? state_->context->activity : 0; }

bool Network::in_flight() const {
  if (state_->listeners && state_->listeners->in_flight()) return true;
  const auto& dispatcher = state_->made_dispatcher;
  return dispatcher && dispatcher->recorder && dispatcher->recorder->in_flight();
}

bool Network::delaying() const { return state_->context && state_->context->holds.delaying(); }

void Network::release(const std::string& name) {
  if (state_->context) state_->context->holds.release(name);
}

size_t Network::requests_for(std::string_view path) const {
  return state_->context ? state_->context->event_log.requests_for(path) : 0;
}

void Network::forget_events() {
  if (!state_->listeners) return;
  state_->listeners->read_pending();
  state_->context->event_log.clear();
}

Network::Record Network::finish(const normalize::Normalizer& normalizer) {
  State& state = *state_;
  if (!state.listeners) return {};
  if (state.names) state.names->drain();
  state.listeners->drain();
  state.listeners.reset();
  state.names.reset();
  record_unused_lookups(state.context->event_log, state.plan.unremarkable_names);

  Record record{.problems = state.dispatcher().problems,
                .notes = state.dispatcher().notes(),
                .limitations = state.limitations};
  if (state.shims) {
    for (std::string& note : state.shims->notes()) record.notes.push_back(std::move(note));
  }
  if (state.plan.recording) state.finish_recording(record);
  state.made_dispatcher.reset();
  state.normalize_into(record, normalizer);
  return record;
}

}  // namespace retake::capture
