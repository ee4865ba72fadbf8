#include <arpa/inet.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/os/signals.h"
#include "base/text.h"
#include "schemas/names.h"
#include "schemas/policy.h"
#include "schemas/steps.h"

namespace retake {
namespace {

/// IPv4 is held in its IPv6-mapped form, so that both spellings of an address meet the same rule.
struct AddressRange {
  std::array<unsigned char, 16> bytes{};
  int prefix = 128;
};

std::string bare_host(std::string_view host) {
  if (host.size() > 1 && host.front() == '[' && host.back() == ']' && contains(host, ":")) {
    host = host.substr(1, host.size() - 2);
  }
  if (host.ends_with('.')) host.remove_suffix(1);
  return to_lower(host);
}

std::optional<AddressRange> parse_address_range(std::string_view text) {
  const size_t slash = text.find('/');
  std::string address = bare_host(text.substr(0, slash));
  address.resize(std::min(address.find('%'), address.size()));

  AddressRange range;
  int width = 128;
  // inet_aton, because resolvers also take "2130706433" and "0x7f.1" for 127.0.0.1.
  if (in_addr four{}; !contains(address, " ") && inet_aton(address.c_str(), &four) != 0) {
    range.bytes[10] = range.bytes[11] = 0xFF;
    std::memcpy(&range.bytes[12], &four, sizeof four);
    width = 32;
  } else if (inet_pton(AF_INET6, address.c_str(), range.bytes.data()) != 1) {
    return std::nullopt;
  }
  if (slash == std::string_view::npos) return range;

  const auto prefix = parse_integer(text.substr(slash + 1));
  if (!prefix || *prefix < 0 || *prefix > width) return std::nullopt;
  range.prefix = static_cast<int>(*prefix) + 128 - width;
  return range;
}

bool range_covers(const AddressRange& range, const AddressRange& address) {
  for (int bit = 0; bit < range.prefix; ++bit) {
    const int difference = range.bytes.at(bit / 8) ^ address.bytes.at(bit / 8);
    if ((difference & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool any_host_matches(const std::vector<std::string>& patterns, std::string_view host) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const std::string& pattern) { return host_matches(pattern, host); });
}

Result<> check_host_by(const Policy& policy, std::string_view host,
                       const std::vector<std::string>& addresses) {
  const std::string shown = printable(host);
  if (any_host_matches(policy.blocked_hosts, host)) {
    return fail(policy_refusal(policy, "blocked_hosts", format("{} is blocked", shown)));
  }
  for (const std::string& address : addresses) {
    if (!any_host_matches(policy.blocked_hosts, address)) continue;
    return fail(policy_refusal(policy, "blocked_hosts",
                               format("{} is at {}, which is blocked", shown, address)));
  }
  if (!policy.allowed_hosts || any_host_matches(*policy.allowed_hosts, host)) return {};
  const auto allowed = [&](const std::string& address) {
    return any_host_matches(*policy.allowed_hosts, address);
  };
  if (!addresses.empty() && std::all_of(addresses.begin(), addresses.end(), allowed)) return {};
  return fail(policy_refusal(policy, "allowed_hosts", format("{} is not listed", shown)));
}

}  // namespace

Error policy_refusal(const Policy& policy, std::string_view key, std::string_view why) {
  const auto place = policy.places.find(key);
  const std::string where = place == policy.places.end() ? policy.path : to_string(place->second);
  return {format("refused by the policy's {} ({}): {}", key, where, why), Status::kRefused};
}

bool host_matches(std::string_view pattern, std::string_view host) {
  if (const auto range = parse_address_range(pattern)) {
    const auto address = contains(host, "/") ? std::nullopt : parse_address_range(host);
    return address && range_covers(*range, *address);
  }
  return fnmatch(bare_host(pattern).c_str(), bare_host(host).c_str(), 0) == 0;
}

bool is_host_pattern(std::string_view pattern) {
  if (parse_address_range(pattern)) return true;
  return !pattern.empty() && pattern.find_first_of("/:@ \t") == std::string_view::npos;
}

Result<> check_host(const std::vector<const Policy*>& policies, std::string_view host,
                    const std::vector<std::string>& addresses) {
  for (const Policy* policy : policies) RETAKE_TRY(check_host_by(*policy, host, addresses));
  return {};
}

Result<> check_tool(const std::vector<const Policy*>& policies, std::string_view name) {
  const auto fits = [tool = std::string(name)](const std::string& pattern) {
    return fnmatch(pattern.c_str(), tool.c_str(), 0) == 0;
  };
  for (const Policy* policy : policies) {
    const auto& allowed = policy->allowed_tools;
    if (!allowed || std::any_of(allowed->begin(), allowed->end(), fits)) continue;
    return fail(policy_refusal(*policy, "allowed_tools",
                               format("the tool {} is not listed", printable(name))));
  }
  return {};
}

Result<> check_input(const std::vector<const Policy*>& policies) {
  for (const Policy* policy : policies) {
    if (policy->allow_input) continue;
    return fail(policy_refusal(*policy, "allow_input", "the target may be given no input"));
  }
  return {};
}

Result<> check_signal(const std::vector<const Policy*>& policies, int signal) {
  for (const Policy* policy : policies) {
    const auto& allowed = policy->allowed_signals;
    if (!allowed || std::find(allowed->begin(), allowed->end(), signal) != allowed->end()) continue;

    return fail(policy_refusal(*policy, "allowed_signals",
                               format("{} is not listed", signal_name(signal))));
  }
  return {};
}

Result<> check_step(const std::vector<const Policy*>& policies, const Step& step) {
  if (step.permit == Permit::kInput || step.input) return check_input(policies);
  if (step.permit == Permit::kSignal)
    return check_signal(policies, step.as<verb::Signal>()->number);
  return {};
}

Result<> check_hours(const std::vector<const Policy*>& policies, int minute_of_day) {
  const auto holds = [&](const Policy::Period& period) {
    const bool started = minute_of_day >= period.start;
    const bool ended = minute_of_day >= period.end;
    return period.start < period.end ? started && !ended : started || !ended;
  };
  for (const Policy* policy : policies) {
    const auto& hours = policy->allowed_hours;
    if (!hours || std::any_of(hours->begin(), hours->end(), holds)) continue;
    return fail(policy_refusal(
        *policy, "allowed_hours",
        format("it is {:02}:{:02} local time", minute_of_day / 60, minute_of_day % 60)));
  }
  return {};
}

}  // namespace retake
