#include "replay/scrubber.h"

#include <algorithm>
#include <map>

#include "base/encoding.h"
#include "base/text.h"
#include "schemas/secret_marks.h"

namespace retake::replay {

namespace {

constexpr std::string_view kBoundaryPlaceholder = "<boundary>";

/// A "*" at either end stands for any text.
constexpr std::string_view kVolatileHeaders[] = {
    // From clients.
    "*user-agent", "accept-encoding", "amz-sdk-*", "b3", "baggage", "*idempotency-key", "priority",
    "sec-ch-*", "sec-fetch-*", "sentry-trace", "tracestate", "traceparent", "x-amz-date", "x-b3-*",
    "x-datadog-*", "x-goog-api-client", "x-stainless-*",
    // From either side.
    "date", "*correlation-id", "*request-id", "*requestid", "*trace-id", "x-cloud-trace-context",
    // From servers.
    "age", "alt-svc", "anthropic-ratelimit-*", "cf-*", "expires", "nel", "*processing-ms",
    "ratelimit*", "report-to", "reporting-endpoints", "server-timing", "traceresponse", "via",
    "x-amz-cf-*", "x-amz-id-2", "x-cache*", "x-envoy-*", "x-ratelimit-*", "x-response-time",
    "x-runtime", "x-served-by", "x-timer"};

/// Whether a header, named in lower case, differs from client to client or from run to run.
bool is_volatile_header(std::string_view name) {
  return std::any_of(std::begin(kVolatileHeaders), std::end(kVolatileHeaders),
                     [name](std::string_view pattern) {
                       if (pattern.front() == '*') return name.ends_with(pattern.substr(1));
                       if (pattern.back() != '*') return name == pattern;
                       return name.starts_with(pattern.substr(0, pattern.size() - 1));
                     });
}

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

Scrubber::Scrubber(const Normalization& settings, const Credentials& credentials, TextMap normalize,
                   TextMap remove_secrets)
    : settings_(settings),
      credentials_(credentials),
      normalize_(std::move(normalize)),
      remove_secrets_(std::move(remove_secrets)) {}

std::string Scrubber::text(std::string_view bytes) const {
  if (bytes.empty()) return "";
  return settings_.tokens ? credentials_.remove(normalize_(bytes)) : normalize_(bytes);
}

std::string Scrubber::secrets_only(std::string_view bytes) const {
  return settings_.tokens ? credentials_.remove(remove_secrets_(bytes)) : remove_secrets_(bytes);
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

bool Scrubber::is_left_out(std::string_view name) const {
  return is_volatile_header(name) || std::find(settings_.headers.begin(), settings_.headers.end(),
                                               name) != settings_.headers.end();
}

std::string Scrubber::hidden(std::string_view name, std::string value) const {
  return settings_.tokens ? hide_credentials(name, value) : std::move(value);
}

NameValues Scrubber::request_headers(const NameValues& headers) const {
  std::map<std::string, std::string> kept;
  const bool is_handshake = find_header(headers, "sec-websocket-key") != nullptr;
  for (const auto& [given_name, value] : headers) {
    if (is_transport_header(given_name)) continue;
    const std::string name = to_lower(given_name);
    if (is_left_out(name) || is_default_header(name, value)) continue;
    if (is_handshake && (name == "pragma" || name == "cache-control")) continue;
    const bool has_boundary = name == "content-type" && !multipart_boundary(headers).empty();
    const std::string normal =
        has_boundary ? format("{}; boundary={}", media_type(headers), kBoundaryPlaceholder)
                     : hidden(name, text(value));
    const auto [place, is_new] = kept.emplace(to_lower(secrets_only(given_name)), normal);
    if (!is_new) place->second += ", " + normal;
  }
  return {kept.begin(), kept.end()};
}

NameValues Scrubber::steady_response_headers(NameValues headers) const {
  std::erase_if(headers, [this](const auto& header) {
    return is_left_out(to_lower(header.first)) ||
           (is_transport_header(header.first) &&
            !equals_ignoring_case(header.first, "content-length"));
  });
  return headers;
}

NameValues Scrubber::response_headers(const NameValues& headers) const {
  NameValues kept;
  for (const auto& [name, value] : headers) {
    const bool sets_cookie = equals_ignoring_case(name, "set-cookie");
    kept.emplace_back(
        secrets_only(name),
        hidden(name, secrets_only(sets_cookie ? without_cookie_expiry(value) : value)));
  }
  return kept;
}

std::string Scrubber::request_body(const NameValues& headers, std::string_view body) const {
  if (body.empty()) return "";
  if (const std::string_view boundary = multipart_boundary(headers); !boundary.empty()) {
    return text(replace_all(body, format("--{}", boundary), format("--{}", kBoundaryPlaceholder)));
  }
  return media_type(headers) == "application/x-www-form-urlencoded" ? url_text(body) : text(body);
}

Request Scrubber::request(const Request& request) const {
  const Url& url = request.url;
  return {secrets_only(request.method),
          {url.scheme, secrets_only(url.authority), url_text(url.path, false), url_text(url.query)},
          request.direct,
          request_headers(request.headers),
          request_body(request.headers, request.body)};
}

}  // namespace retake::replay
