#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "schemas/replay_script.h"

namespace retake::replay {

/// The first line and the headers of a request or a response.
struct Head {
  std::string method;
  std::string target;
  int status = 0;
  std::string reason;
  NameValues headers;
  bool is_http_1_0 = false;
  bool keep_alive = false;
  std::optional<std::uint64_t> content_length;
};

struct Url {
  std::string scheme;     ///< In lower case.
  std::string authority;  ///< In lower case, without user and password.
  std::string path;
  std::string query;

  bool is_websocket() const { return scheme.starts_with("ws"); }
  bool secure() const { return scheme == "https" || scheme == "wss"; }
  std::string target() const { return query.empty() ? path : path + "?" + query; }
  std::string text() const { return scheme + "://" + authority + target(); }
};

/// A whole request, the same whether it came by name, through the proxy or with a Host header.
struct Request {
  std::string method;
  Url url;              ///< Its authority is empty where it names the replay server's own address.
  bool direct = false;  ///< It was sent to `{{http_url}}`, whatever host it names.
  NameValues headers;
  std::string body;  ///< Decompressed, in which case `headers` has no Content-Encoding.
  bool is_http2 = false;

  bool is_grpc() const;
};

struct HostPort {
  std::string name;  ///< In lower case, without brackets or a final dot.
  std::optional<int> port;
};

/// Takes "SCHEME://AUTHORITY/PATH?QUERY" and "/PATH?QUERY".
std::optional<Url> parse_url(std::string_view text);
HostPort split_authority(std::string_view authority);
/// What routes and events call a host: the authority without port 80 or 443.
std::string host_of(std::string_view authority);
/// Whether `pattern`, in which each `*` stands for any text, is `host`. Both come from host_of.
bool host_fits(const std::string& pattern, const std::string& host);
/// Decoded, in the order given.
NameValues parse_query(std::string_view query);

/// The value of the first header called `name` in any letter case, or null.
const std::string* find_header(const NameValues& headers, std::string_view name);
/// The same, with "" for none.
std::string_view header_value(const NameValues& headers, std::string_view name);
void remove_header(NameValues& headers, std::string_view name);
/// Whether a comma-separated header lists `token`.
bool header_lists(const NameValues& headers, std::string_view name, std::string_view token);
/// The Content-Type in lower case, without parameters.
std::string media_type(const NameValues& headers);
/// Whether a header is about one connection or one framing of the body, and not about the message.
bool is_transport_header(std::string_view name);
/// Appends "NAME: VALUE\r\n". Line ends within either become spaces.
void append_header(std::string& out, std::string_view name, std::string_view value);
std::string_view reason_phrase(int status);

}  // namespace retake::replay
