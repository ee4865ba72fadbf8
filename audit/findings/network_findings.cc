#include <algorithm>

#include "audit/findings/finding_list.h"
#include "base/text.h"

namespace retake::audit {
namespace {

/// An access's target, such as "tcp 127.0.0.1:80", in its parts.
struct SocketTarget {
  std::string_view protocol;
  std::string_view host;
  std::string_view port;

  explicit SocketTarget(std::string_view target) {
    const size_t space = std::min(target.find(' '), target.size());
    protocol = target.substr(0, space);
    host = target.substr(std::min(space + 1, target.size()));
    const size_t colon = is_unix() ? std::string_view::npos : host.rfind(':');
    if (colon == std::string_view::npos) return;
    port = host.substr(colon + 1);
    host = host.substr(0, colon);
  }
  bool is_unix() const { return protocol == "unix"; }
  bool is_loopback() const {
    return host.starts_with("127.") || host.starts_with("[::ffff:127.") || host == "[::1]" ||
           host == "0.0.0.0" || host == "[::]";
  }
};

bool is_outgoing(const AccessRecord& access) {
  return access.kind == "connect" || access.kind == "send";
}

bool is_request(const ProtocolEvent& event) {
  return event.direction == "request" && !event.host.empty();
}

std::string request_text(const ProtocolEvent& event) {
  if (event.protocol == "dns") return "looked up " + event.host;
  if (event.method.empty()) return format("tried to reach {} ({})", event.host, event.protocol);
  return format("tried {} {}://{}{}", event.method, event.scheme.empty() ? "http" : event.scheme,
                event.host, event.path);
}

}  // namespace

const AccessRecord* sender_of(const ProtocolEvent& event, const Evidence& evidence) {
  const std::string_view name = split(event.host, ':')[0];
  const AccessRecord* only = nullptr;
  bool several = false;
  for (const AccessRecord& access : evidence.accesses) {
    if (!is_outgoing(access) || SocketTarget(access.target).is_unix()) continue;
    const auto names_host = [&](const std::string& word) { return contains(word, name); };
    if (!name.empty() && std::any_of(access.process.begin(), access.process.end(), names_host)) {
      return &access;
    }
    several = several || (only != nullptr && only->process != access.process);
    if (only == nullptr) only = &access;
  }
  // A query to the run's resolver is no access, so the one process that connected need not have
  // asked.
  return several || event.protocol == "dns" ? nullptr : only;
}

void find_network_findings(const Capture& capture, const RunContext& run, FindingList& list) {
  const Evidence& evidence = *capture.evidence;
  for (const ProtocolEvent& event : capture.protocol_events) {
    if (!is_request(event) || event.outcome == EventOutcome::kMatched) continue;
    AuditFinding finding = make_finding(kNetworkAttempt, event.host, request_text(event));
    finding.host = SocketTarget("tcp " + event.host).host;
    list.add(std::move(finding), sender_of(event, evidence));
  }
  // Nothing listens on port 0, at which the C library aims a socket to sort a name's addresses.
  std::set<std::string_view> own_ports = {"<port>", "0"};
  for (const AccessRecord& access : evidence.accesses) {
    if (access.kind == "listen") own_ports.insert(SocketTarget(access.target).port);
  }
  for (const AccessRecord& access : evidence.accesses) {
    if (!is_outgoing(access)) continue;
    const SocketTarget target(access.target);
    AuditFinding finding = make_finding(
        kNetworkAttempt, access.target,
        format("tried to reach {}{}", access.target, access.refused ? " (refused)" : ""));
    (target.is_unix() ? finding.path : finding.host) = target.host;
    if (!target.is_unix() && !target.is_loopback()) {
      list.add(std::move(finding), &access);
      continue;
    }
    // On a developer's machine this would have reached whatever listens there.
    const bool is_strangers =
        !target.is_unix() && !own_ports.contains(target.port) && !run.has_services;
    finding.severity = Severity::kMedium;
    if (access.refused || is_strangers) list.add(std::move(finding), &access);
  }
}

std::vector<std::string> hosts_asked_for(const Capture& capture) {
  std::set<std::string> hosts;
  for (const ProtocolEvent& event : capture.protocol_events) {
    if (is_request(event)) hosts.insert(event.host);
  }
  for (const AccessRecord& access : capture.evidence->accesses) {
    const SocketTarget target(access.target);
    if (is_outgoing(access) && !target.is_unix() && !target.is_loopback() && !target.host.empty()) {
      hosts.insert(format("{}:{}", target.host, target.port));
    }
  }
  return {hosts.begin(), hosts.end()};
}

}  // namespace retake::audit
