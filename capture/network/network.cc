#include "capture/network/network.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <list>

#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"
#include "base/utf8.h"
#include "capture/machine/machine_files.h"
#include "capture/network/live_route_server.h"
#include "capture/network/network_plan.h"
#include "capture/network/new_cassette.h"
#include "capture/network/tool_servers.h"
#include "normalize/normalizer.h"
#include "process/tree_scanner.h"
#include "replay/dispatcher.h"
#include "replay/events.h"
#include "replay/http/connection.h"
#include "replay/redirect/client_settings.h"
#include "replay/redirect/dns.h"
#include "replay/request_gate.h"
#include "replay/shims/server.h"
#include "replay/tls/cert_authority.h"
#include "replay/tools/bridge.h"
#include "schemas/policy.h"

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
  std::unique_ptr<ToolServers> tool_servers;  ///< While recording.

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
  std::unique_ptr<RealClock> real_clock;
  std::optional<process::TreeScanner> tree;
  LiveRoute* live_route = nullptr;
  std::optional<LiveRouteServer> live;
  std::optional<replay::RequestGate> gate;
  std::optional<replay::Listeners> listeners;

  replay::TextMap filler() const {
    return [this](std::string_view text) { return layout->variables.expand(text); };
  }

  replay::Scrubber scrubber(const GetNormalizer& get) const {
    return {scenario.normalization, plan.script.match, credentials,
            remembering([get](std::string_view bytes) {
              return is_utf8(bytes) ? get().text(bytes) : get().binary(bytes);
            }),
            remembering([get](std::string_view bytes) { return get().secrets_only(bytes); })};
  }

  void add_cassette(replay::Dispatcher& made) {
    get_normalizer();  // It must not know the secrets that a recording is about to learn.
    cassette_scrubber.emplace(scrubber(get_normalizer));
    if (plan.recording) {
      credentials.find_undeclared = [this](std::string_view text) {
        return get_normalizer().undeclared_secrets(text);
      };
      credentials.hide_declared = [this](std::string_view text) {
        return get_normalizer().declared_only(text);
      };
      made.recorder.emplace(
          replay::Recording{*context, plan.upstream, credentials, *cassette_scrubber, plan.schema});
    }
    if (!plan.replays_cassette) return;
    made.cassette.emplace(
        plan.cassette, credentials, *cassette_scrubber,
        plan.schema, [this]() -> const auto& { return get_normalizer().named_secrets(); });
    made.cassette->repeats = !plan.for_version_1;
  }

  /// Made at the first request, when the `{{...}}` values are all known.
  replay::Dispatcher& dispatcher() {
    if (made_dispatcher) return *made_dispatcher;
    replay::Dispatcher& made =
        made_dispatcher.emplace(*context, plan.script, plan.schema, filler());
    if (!plan.cassette_path.empty()) add_cassette(made);
    if (plan.script.tools.empty()) return made;
    made.tools.emplace(
        *context, plan.script.tools, tools_token,
        [this](std::string_view name) { return check_tool(policies, name); }, filler());
    made.tools->servers.emplace(made.cassette ? &*made.cassette : nullptr,
                                made.recorder ? &*made.recorder : nullptr,
                                [this, &made](const ScriptedTool& server) {
                                  return tool_servers->connect(server, made.recorder->recording());
                                });
    return made;
  }

  /// Two scans that agree, with nothing to read between them, show that every thread was blocked.
  bool tree_is_idle() {
    using Detail = process::TreeScanner::Detail;
    const process::TreeScan first = tree->scan(Detail::kStatesUnlessBusy);
    if (first.busy) return false;
    const std::uint64_t before = context->activity;
    if (names) names->drain();
    listeners->read_pending();
    if (context->activity != before || listeners->in_flight()) return false;
    const process::TreeScan second = tree->scan(Detail::kStatesUnlessBusy);
    return !second.busy && second.fingerprint == first.fingerprint;
  }

  std::string sort_key(const replay::Request& raw) {
    const replay::Request request = scrubber(get_normalizer).request(raw);
    std::string key = format("{1}{0}{2}{0}{3}{0}{4}{0}{5}", '\0', request.url.authority,
                             request.url.path, request.method, request.url.query, request.body);
    for (const auto& [name, value] : request.headers)
      key += format("{0}{1}: {2}", '\0', name, value);
    return key;
  }

  Result<> start_real_clock() {
    if (real_clock) return {};
    RETAKE_ASSIGN(real_clock, RealClock::create(context->loop));
    return {};
  }

  void serve(replay::Responder& responder) {
    if (live && live->serves(responder.request())) return live->serve(responder, get_normalizer());
    dispatcher().serve(responder);
  }

  void admit(replay::Responder& responder) {
    const bool is_gated = !plan.for_version_1 && !is_unordered(scenario, Dimension::kProtocol);
    if (!is_gated || !start_real_clock()) return serve(responder);
    if (!gate) {
      tree.emplace(reaper->pid());
      gate.emplace(
          *real_clock,
          replay::RequestGate::Hooks{
              [this](replay::Responder& due) { serve(due); },
              [this](const replay::Request& request) { return sort_key(request); },
              [this] { return tree_is_idle(); }, [this] { return listeners->open_connections(); }});
    }
    gate->admit(responder);
  }

  /// Serves all that has been sent.
  void catch_up() {
    constexpr int kMostRounds = 10'000;
    listeners->read_pending();
    for (int round = 0; gate && gate->is_holding() && round < kMostRounds; ++round) gate->release();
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
        [this](replay::Responder& responder) { admit(responder); }});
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
    layout->variables.values["grpc_address"] = format("127.0.0.1:{}", port);
    environment["RETAKE_HTTP_URL"] = environment["REA_REPLAY_HTTP_URL"] = http;
    environment["RETAKE_WEBSOCKET_URL"] = environment["REA_REPLAY_WEBSOCKET_URL"] = websocket;
    return tools_token.empty() ? Result<>() : offer_tools(port);
  }

  Result<> offer_tools(int port) {
    Variables& variables = layout->variables;
    const auto command = [&](std::string_view name) {
      return format("{}/tools/{}", layout->seen.root, name);
    };
    variables.environment["RETAKE_TOOLS_URL"] =
        format("http://127.0.0.1:{}{}", port, replay::kToolsPath);
    variables.environment[kToolsTokenVariable] = tools_token;
    variables.values["tools_command"] = command(replay::kAllToolsCommand);
    std::vector<std::string> servers;
    for (const ScriptedTool& tool : plan.script.tools) {
      if (!tool.is_server()) continue;
      servers.push_back(tool.name);
      variables.values["tools_command." + tool.name] = command(tool.name);
    }
    return replay::install_tool_commands(layout->host.root + "/tools", own_executable, servers,
                                         port, tools_token);
  }

  bool watches_lookups() const {
    return !authority && !scenario.host_network && !plan.for_version_1;
  }

  /// Where no name is served, the resolver only notes which were wanted.
  Result<> watch_lookups() {
    if (!run_sandbox->has_own_network() || !run_sandbox->has_namespaces()) return {};
    RETAKE_ASSIGN(Bound resolver, bind(SOCK_DGRAM, kDnsPort));
    names.emplace(*context, std::move(resolver.socket), host_name_of(scenario.machine));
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
      if (!plan.for_version_1) {
        RETAKE_TRY(replay::point_java_at_proxy(root, authority->certificate(), port,
                                               layout->variables.environment));
      }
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

  void finish_cassette(Record& record) {
    if (auto& recorder = dispatcher().recorder) {
      const std::vector<Problem>& problems = recorder->recording().problems;
      record.problems.insert(record.problems.end(), problems.begin(), problems.end());
    }
    if (auto made = make_new_cassette(plan, dispatcher())) {
      record.cassette = std::move(*made);
    } else {
      record.problems.push_back({made.error().status, made.error().message});
    }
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
    record.shim_calls = normalized_shim_calls(
        event_log, last,
        [&](std::vector<std::string> words) {
          words = normalizer.words(std::move(words));
          for (std::string& word : words) word = last.without_credentials(std::move(word));
          return words;
        },
        is_unordered(scenario, Dimension::kShim));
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
  state->live_route = options.network.live_route;
  if (state->plan.by_name) {
    RETAKE_ASSIGN(state->authority, replay::CertAuthority::create());
    state->authority->prefers_http2 = scenario.replay.http2 && !state->plan.for_version_1;
  }
  if (state->plan.recording) {
    RETAKE_ASSIGN(state->tool_servers, ToolServers::plan(scenario, options));
  }
  // A file of version 1 left other values out, and requests must be read as they were then.
  const NetworkPlan& planned = state->plan;
  if (!planned.recording && planned.for_version_1 && planned.cassette.version <= 1) {
    state->credentials.rule = replay::HeaderRule::kVersion1;
  } else if (planned.replays_cassette && planned.cassette.version == 1) {
    state->credentials.rule = replay::HeaderRule::kEveryCookie;
  }
  if (!scenario.command_shims.empty() || !scenario.replay.tools.empty()) {
    RETAKE_ASSIGN(state->own_executable, real_path("/proc/self/exe"));
  }
  if (!scenario.replay.tools.empty()) state->tools_token = to_hex(random_bytes(16));
  return std::unique_ptr<Network>(new Network(std::move(state)));
}

void Network::add_needs(RunSandbox::Needs& needs) const {
  if (!state_->own_executable.empty()) needs.visible_paths.push_back(state_->own_executable);
  if (state_->authority && !state_->scenario.host_network) {
    needs.replaced_files.merge(replay::system_files(host_name_of(state_->scenario.machine),
                                                    state_->authority->certificate(),
                                                    java_homes_of(state_->scenario)));
  }
  if (state_->watches_lookups()) needs.replaced_files.merge(replay::resolver_files());
}

Result<> Network::open(Loop& loop, Clock& clock, process::Reaper& reaper, RunSandbox& run_sandbox,
                       RunLayout& layout) {
  State& state = *state_;
  state.reaper = &reaper;
  state.run_sandbox = &run_sandbox;
  state.layout = &layout;
  state.listeners.emplace(state.context.emplace(loop, clock, state.scenario.limits));
  state.context->for_version_1 = state.plan.for_version_1;
  if (state.live_route != nullptr) state.live.emplace(*state.live_route, *state.context);
  RETAKE_TRY(state.open_direct());
  if (state.watches_lookups()) RETAKE_TRY(state.watch_lookups());
  if (state.authority) RETAKE_TRY(state.open_by_name());
  if (!state.scenario.command_shims.empty()) RETAKE_TRY(state.open_shims());
  return {};
}

void Network::set_normalizer(std::function<const normalize::Normalizer&()> normalizer) {
  state_->get_normalizer = std::move(normalizer);
}

std::vector<int> Network::ports() const { return state_->made_up_ports; }

std::map<std::string, std::string> Network::secrets() const {
  std::map<std::string, std::string> secrets;
  if (!state_->tools_token.empty()) secrets[kToolsTokenVariable] = state_->tools_token;
  if (!state_->plan.recording || !state_->scenario.normalization.tokens) return secrets;
  // The target has had the real ones, and what it did with them is shown if the run fails.
  for (const std::string& value : state_->credentials.index().values()) {
    if (!replay::could_be_ordinary(value)) secrets[format("recorded-{}", secrets.size())] = value;
  }
  return secrets;
}

std::uint64_t Network::activity() const { return state_->context ? state_->context->activity : 0; }

bool Network::in_flight() const {
  if (state_->live && state_->live->in_flight()) return true;
  if (state_->listeners && state_->listeners->in_flight()) return true;
  if (state_->gate && state_->gate->is_holding()) return true;
  return state_->made_dispatcher && state_->made_dispatcher->in_flight();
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
  state_->catch_up();
  state_->context->event_log.clear();
}

void Network::note_lookup(const std::string& name) { state_->context->event_log.add_lookup(name); }

Network::Record Network::finish(const normalize::Normalizer& normalizer) {
  State& state = *state_;
  if (!state.listeners) return {};
  if (state.names) state.names->drain();
  state.catch_up();
  state.listeners->drain();
  state.live.reset();
  state.listeners.reset();
  state.names.reset();
  replay::EventLog& event_log = state.context->event_log;
  if (!state.plan.for_version_1) record_abandoned_handshakes(event_log);
  if (state.watches_lookups()) record_unresolved_lookups(event_log);
  record_unused_lookups(event_log, state.plan.unremarkable_names);

  Record record{.problems = state.dispatcher().problems,
                .notes = state.dispatcher().notes(),
                .limitations = state.limitations};
  if (state.shims) {
    for (std::string& note : state.shims->notes()) record.notes.push_back(std::move(note));
  }
  if (state.plan.recording || state.plan.prunes) state.finish_cassette(record);
  state.made_dispatcher.reset();
  if (state.tool_servers && state.start_real_clock())
    state.tool_servers->stop(state.context->loop, *state.real_clock);
  state.normalize_into(record, normalizer);
  return record;
}

}  // namespace retake::capture
