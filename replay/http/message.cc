#include "replay/http/message.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"

namespace retake::replay {

std::optional<Url> parse_url(std::string_view text) {
  Url url;
  text = text.substr(0, text.find('#'));
  if (!text.starts_with('/')) {
    const size_t mark = text.find("://");
    if (mark == std::string_view::npos) return std::nullopt;
    url.scheme = to_lower(text.substr(0, mark));
    text.remove_prefix(mark + 3);
    const std::string_view authority = text.substr(0, text.find_first_of("/?"));
    text.remove_prefix(authority.size());
    url.authority = to_lower(authority.substr(authority.rfind('@') + 1));
    if (url.scheme.empty() || url.authority.empty()) return std::nullopt;
  }
  const size_t mark = text.find('?');
  url.path = text.substr(0, mark);
  if (url.path.empty()) url.path = "/";
  if (mark != std::string_view::npos) url.query = text.substr(mark + 1);
  return url;
}

HostPort split_authority(std::string_view authority) {
  HostPort result;
  const size_t colon = authority.rfind(':');
  if (colon != std::string_view::npos && !authority.ends_with(']')) {
    const auto port = parse_integer(authority.substr(colon + 1));
    if (port && *port > 0 && *port <= 65535) {
      result.port = static_cast<int>(*port);
      authority = authority.substr(0, colon);
    }
  }
  if (authority.starts_with('[') && authority.ends_with(']')) {
    authority = authority.substr(1, authority.size() - 2);
  }
  if (authority.ends_with('.')) authority.remove_suffix(1);
  result.name = to_lower(authority);
  return result;
}

std::string host_of(std::string_view authority) {
  auto [name, port] = split_authority(authority);
  if (contains(name, ":")) name = "[" + name + "]";
  return !port || *port == 80 || *port == 443 ? name : name + ":" + std::to_string(*port);
}

bool host_fits(const std::string& pattern, const std::string& host) {
  if (!contains(pattern, "*") || host.empty()) return pattern == host;
  return contains(pattern, ":") == contains(host, ":") &&
         ::fnmatch(pattern.c_str(), host.c_str(), 0) == 0;
}

bool Request::is_grpc() const {
  if (!is_http2 || method != "POST") return false;
  const std::string type = media_type(headers);
  return type == "application/grpc" || type.starts_with("application/grpc+");
}

NameValues parse_query(std::string_view query) {
  NameValues pairs;
  for (const std::string_view pair : split(query, '&')) {
    if (pair.empty()) continue;
    const size_t mark = pair.find('=');
    pairs.emplace_back(
        url_decode(pair.substr(0, mark), true),
        mark == std::string_view::npos ? "" : url_decode(pair.substr(mark + 1), true));
  }
  return pairs;
}

const std::string* find_header(const NameValues& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (equals_ignoring_case(key, name)) return &value;
  }
  return nullptr;
}

std::string_view header_value(const NameValues& headers, std::string_view name) {
  const std::string* value = find_header(headers, name);
  return value != nullptr ? *value : std::string_view();
}

void remove_header(NameValues& headers, std::string_view name) {
  std::erase_if(headers,
                [&](const auto& header) { return equals_ignoring_case(header.first, name); });
}

bool header_lists(const NameValues& headers, std::string_view name, std::string_view token) {
  for (const auto& [key, value] : headers) {
    if (!equals_ignoring_case(key, name)) continue;
    for (const std::string_view item : split(value, ',')) {
      if (equals_ignoring_case(trim(item), token)) return true;
    }
  }
  return false;
}

std::string media_type(const NameValues& headers) {
  const std::string_view value = header_value(headers, "content-type");
  return to_lower(trim(value.substr(0, value.find(';'))));
}

bool is_transport_header(std::string_view name) {
  static constexpr std::string_view kNames[] = {"connection",
                                                "content-length",
                                                "expect",
                                                "host",
                                                "http2-settings",
                                                "keep-alive",
                                                "proxy-authorization",
                                                "proxy-connection",
                                                "sec-websocket-accept",
                                                "sec-websocket-extensions",
                                                "sec-websocket-key",
                                                "sec-websocket-version",
                                                "te",
                                                "trailer",
                                                "transfer-encoding",
                                                "upgrade"};
  return name.starts_with(':') ||
         std::any_of(std::begin(kNames), std::end(kNames),
                     [&](std::string_view known) { return equals_ignoring_case(known, name); });
}

void append_header(std::string& out, std::string_view name, std::string_view value) {
  const auto start = static_cast<std::ptrdiff_t>(out.size());
  out.append(name).append(": ").append(value);
  std::replace_if(
      out.begin() + start, out.end(), [](char c) { return c == '\r' || c == '\n' || c == 0; }, ' ');
  out += "\r\n";
}

std::string_view reason_phrase(int status) {
  // Clients print the phrase, so it must not change with a library's release.
  static constexpr std::pair<int, std::string_view> kPhrases[] = {
      {100, "Continue"},
      {101, "Switching Protocols"},
      {200, "OK"},
      {201, "Created"},
      {202, "Accepted"},
      {203, "Non-Authoritative Information"},
      {204, "No Content"},
      {205, "Reset Content"},
      {206, "Partial Content"},
      {207, "Multi-Status"},
      {300, "Multiple Choices"},
      {301, "Moved Permanently"},
      {302, "Found"},
      {303, "See Other"},
      {304, "Not Modified"},
      {307, "Temporary Redirect"},
      {308, "Permanent Redirect"},
      {400, "Bad Request"},
      {401, "Unauthorized"},
      {402, "Payment Required"},
      {403, "Forbidden"},
      {404, "Not Found"},
      {405, "Method Not Allowed"},
      {406, "Not Acceptable"},
      {407, "Proxy Authentication Required"},
      {408, "Request Timeout"},
      {409, "Conflict"},
      {410, "Gone"},
      {411, "Length Required"},
      {412, "Precondition Failed"},
      {413, "Payload Too Large"},
      {414, "URI Too Long"},
      {415, "Unsupported Media Type"},
      {416, "Range Not Satisfiable"},
      {417, "Expectation Failed"},
      {418, "I'm a Teapot"},
      {421, "Misdirected Request"},
      {422, "Unprocessable Entity"},
      {423, "Locked"},
      {424, "Failed Dependency"},
      {425, "Too Early"},
      {426, "Upgrade Required"},
      {428, "Precondition Required"},
      {429, "Too Many Requests"},
      {431, "Request Header Fields Too Large"},
      {451, "Unavailable For Legal Reasons"},
      {500, "Internal Server Error"},
      {501, "Not Implemented"},
      {502, "Bad Gateway"},
      {503, "Service Unavailable"},
      {504, "Gateway Timeout"},
      {505, "HTTP Version Not Supported"},
      {507, "Insufficient Storage"},
      {511, "Network Authentication Required"}};
  for (const auto& [code, phrase] : kPhrases) {
    if (code == status) return phrase;
  }
  return "Unknown";
}

}  // namespace retake::replay
