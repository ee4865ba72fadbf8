#include "replay/scrubber.h"

#include <algorithm>
#include <map>

#include "base/encoding.h"
#include "base/text.h"
#include "replay/json_path.h"
#include "schemas/secret_marks.h"

namespace retake::replay {

namespace {

constexpr std::string_view kBoundaryPlaceholder = "<boundary>";

/// A "*" at either end stands for any text.
constexpr std::string_view kVolatileHeaders[] = {
    // From clients.
    "*user-agent", "accept-encoding", "amz-sdk-*", "b3", "baggage", "grpc-accept-encoding",
    "grpc-encoding", "grpc-previous-rpc-attempts", "grpc-timeout", "grpc-trace-bin",
    "*idempotency-key", "priority", "sec-ch-*", "sec-fetch-*", "sentry-trace", "tracestate",
    "traceparent", "x-amz-date", "x-b3-*", "x-datadog-*", "x-goog-api-client", "x-stainless-*",
    // From either side.
    "date", "*correlation-id", "*request-id", "*requestid", "*trace-id", "x-cloud-trace-context",
    // From servers.
    "age", "alt-svc", "anthropic-ratelimit-*", "cf-*", "expires", "nel", "*processing-ms",
    "ratelimit*", "report-to", "reporting-endpoints", "server-timing", "traceresponse", "via",
    "x-amz-cf-*", "x-amz-id-2", "x-cache*", "x-envoy-*", "x-ratelimit-*", "x-response-time",
    "x-runtime", "x-served-by", "x-timer"};

/// Some clients send these unasked, and they mean the same as leaving them out.
bool is_default_header(std::string_view name, std::string_view value) {
  return (name == "accept" && value == "*/*") || (name == "accept-language" && value == "*") ||
         (name == "content-encoding" && value == "identity");
}

std::string_view multipart_boundary(const NameValues& headers) {
  constexpr std::string_view kParameter = "boundary=";
  const std::string_view type = header_value(headers, "content-type");
  const size_t at = to_lower(type).find(kParameter);
  if (at == std::string::npos || !media_type(headers).starts_with("multipart/")) return "";
  const std::string_view rest = type.substr(at + kParameter.size());
  if (rest.starts_with('"')) return rest.substr(1, rest.find('"', 1) - 1);
  return trim(rest.substr(0, rest.find(';')));
}

bool is_listed_in(const std::vector<std::string>& list, std::string_view name) {
  return std::find(list.begin(), list.end(), name) != list.end();
}

std::string without_cookie_expiry(std::string_view value) {
  std::vector<std::string> kept;
  for (const std::string_view piece : split(value, ';')) {
    const bool is_expiry = !kept.empty() && to_lower(trim(piece)).starts_with("expires=");
    // A date in 1970 is how a server deletes a cookie, and is the same every time.
    if (!is_expiry || contains(piece, "1970")) kept.emplace_back(piece);
  }
  return join(kept, ";");
}

}  // namespace

bool is_volatile_header(std::string_view name) {
  return std::any_of(std::begin(kVolatileHeaders), std::end(kVolatileHeaders),
                     [name](std::string_view pattern) {
                       if (pattern.front() == '*') return name.ends_with(pattern.substr(1));
                       if (pattern.back() != '*') return name == pattern;
                       return name.starts_with(pattern.substr(0, pattern.size() - 1));
                     });
}

Scrubber::Scrubber(const Normalization& settings, const MatchRules& rules,
                   const Credentials& credentials, TextMap normalize, TextMap remove_secrets)
    : settings_(settings),
      rules_(rules),
      credentials_(credentials),
      normalize_(std::move(normalize)),
      remove_secrets_(std::move(remove_secrets)) {}

std::string Scrubber::without_credentials(std::string text) const {
  return settings_.tokens ? credentials_.remove(std::move(text)) : std::move(text);
}

std::string Scrubber::text(std::string_view bytes) const {
  return bytes.empty() ? "" : without_credentials(normalize_(bytes));
}

std::string Scrubber::secrets_only(std::string_view bytes) const {
  return without_credentials(remove_secrets_(bytes));
}

std::string Scrubber::url_text(std::string_view encoded, bool is_form) const {
  std::string whole = text(encoded);
  if (!contains(whole, "%") && !contains(whole, "+")) return whole;
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(whole, '&')) {
    const std::string decoded = url_decode(piece, is_form);
    std::string normal = decoded == piece ? decoded : text(decoded);
    if (normal == decoded && (decoded == piece || !contains(decoded, kRedacted))) {
      pieces.emplace_back(piece);
      continue;
    }
    for (const std::string_view special : {"%", "&", "+", "#", "?"}) {
      normal = replace_all(normal, special, url_encode(special));
    }
    pieces.push_back(std::move(normal));
  }
  return join(pieces, "&");
}

std::string Scrubber::ignore_json(std::string_view bytes) const {
  Result<Json> json = rules_.ignore_json.empty() ? fail(Error()) : parse_json(bytes);
  bool changed = false;
  for (size_t i = 0; json && i < rules_.ignore_json.size(); ++i) {
    const std::vector<Json*> values = JsonPath(rules_.ignore_json[i]).all_in(*json);
    for (Json* const value : values) *value = kIgnored;
    changed = changed || !values.empty();
  }
  return changed ? to_json(*json) : std::string(bytes);
}

std::string Scrubber::message(std::string_view bytes) const {
  return rules_.ignore_json.empty() ? text(bytes) : text(ignore_json(bytes));
}

std::string Scrubber::query(std::string_view encoded) const {
  if (rules_.ignore_query.empty()) return url_text(encoded);
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(encoded, '&')) {
    const std::string_view name = piece.substr(0, piece.find('='));
    const bool is_ignored = is_listed_in(rules_.ignore_query, url_decode(name, true));
    pieces.push_back(is_ignored ? format("{}={}", name, kIgnored) : std::string(piece));
  }
  return url_text(join(pieces, "&"));
}

std::string Scrubber::host(const std::string& name) const {
  for (const std::string& pattern : rules_.hosts) {
    if (host_fits(host_of(pattern), name)) return host_of(pattern);
  }
  return name;
}

bool Scrubber::is_left_out(const std::string& name) const {
  if (is_listed_in(rules_.headers, name)) return false;
  return is_volatile_header(name) || is_listed_in(settings_.headers, name) ||
         is_listed_in(rules_.ignore_headers, name);
}

NameValues Scrubber::request_headers(const NameValues& headers) const {
  const bool is_old = credentials_.rule == HeaderRule::kVersion1;
  return kept_request_headers(headers, is_old ? HeaderRule::kVersion1 : HeaderRule::kEveryCookie);
}

NameValues Scrubber::kept_request_headers(const NameValues& headers, HeaderRule rule) const {
  std::map<std::string, std::string> kept;
  const bool is_handshake = find_header(headers, "sec-websocket-key") != nullptr;
  for (const auto& [given_name, value] : headers) {
    if (is_transport_header(given_name)) continue;
    const std::string name = to_lower(given_name);
    if (is_left_out(name) || is_default_header(name, value)) continue;
    if (is_handshake && (name == "pragma" || name == "cache-control")) continue;
    const bool has_boundary = name == "content-type" && !multipart_boundary(headers).empty();
    const std::string normal =
        has_boundary       ? format("{}; boundary={}", media_type(headers), kBoundaryPlaceholder)
        : settings_.tokens ? hide_credentials(name, text(value), rule)
                           : text(value);
    const auto [place, is_new] = kept.emplace(to_lower(secrets_only(given_name)), normal);
    if (!is_new) place->second += ", " + normal;
  }
  return {kept.begin(), kept.end()};
}

NameValues Scrubber::recorded_response_headers(NameValues headers) const {
  std::erase_if(headers, [this](const auto& header) {
    return is_listed_in(settings_.headers, to_lower(header.first)) ||
           equals_ignoring_case(header.first, "alt-svc") ||  // It would lead a client to HTTP/3.
           (is_transport_header(header.first) &&
            !equals_ignoring_case(header.first, "content-length"));
  });
  return headers;
}

NameValues Scrubber::response_headers(const NameValues& headers) const {
  NameValues kept;
  for (const auto& [name, value] : headers) {
    const bool sets_cookie = equals_ignoring_case(name, "set-cookie");
    kept.emplace_back(secrets_only(name),
                      secrets_only(sets_cookie ? without_cookie_expiry(value) : value));
  }
  return kept;
}

std::string Scrubber::request_body(const NameValues& headers, std::string_view body) const {
  if (body.empty()) return "";
  if (const std::string_view boundary = multipart_boundary(headers); !boundary.empty()) {
    return text(replace_all(body, format("--{}", boundary), format("--{}", kBoundaryPlaceholder)));
  }
  return media_type(headers) == "application/x-www-form-urlencoded" ? query(ignore_json(body))
                                                                    : message(body);
}

Request Scrubber::request(const Request& request) const {
  const Url& url = request.url;
  return {secrets_only(request.method),
          {url.scheme, secrets_only(url.authority), url_text(url.path, false), query(url.query)},
          request.direct,
          kept_request_headers(request.headers, credentials_.rule),
          request_body(request.headers, request.body),
          request.is_http2};
}

}  // namespace retake::replay
