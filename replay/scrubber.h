#pragma once

#include <string>
#include <string_view>

#include "replay/http/message.h"
#include "replay/secrets/credentials.h"
#include "replay/server_context.h"

namespace retake::replay {

/// Stands for a value that `replay.match` ignores.
inline constexpr std::string_view kIgnored = "<ignored>";

/// Gives HTTP messages a form that repeats and holds no secret, for captures and cassettes alike.
class Scrubber {
 public:
  Scrubber(const Normalization& settings, const MatchRules& rules, const Credentials& credentials,
           TextMap normalize, TextMap remove_secrets);

  std::string text(std::string_view bytes) const;
  /// For what the target will be given again, and must still be able to use.
  std::string secrets_only(std::string_view bytes) const;
  std::string without_credentials(std::string text) const;
  /// What a client sent in a body or a message, which may be JSON with paths to ignore.
  std::string message(std::string_view bytes) const;
  /// A path, a query or a form. A piece that must be decoded to be normalized is left decoded.
  std::string url_text(std::string_view encoded, bool is_form = true) const;
  /// The same for a query or a form, which may have parameters to ignore.
  std::string query(std::string_view encoded) const;
  /// The pattern of `replay.match.hosts` that covers it, else the host itself.
  std::string host(const std::string& name) const;
  /// For a capture. Names are in lower case, sorted and unique.
  NameValues request_headers(const NameValues& headers) const;
  NameValues response_headers(const NameValues& headers) const;
  std::string request_body(const NameValues& headers, std::string_view body) const;
  /// For a cassette, where cookies that are no secret stay, since they may choose the reply.
  Request request(const Request& request) const;
  /// Without the headers that a recording does not keep.
  NameValues recorded_response_headers(NameValues headers) const;

  /// Whether a request's header, named in lower case, is in neither captures nor cassettes.
  bool is_left_out(const std::string& name) const;
  const MatchRules& rules() const { return rules_; }
  bool removes_credentials() const { return settings_.tokens; }

 private:
  std::string ignore_json(std::string_view bytes) const;
  NameValues kept_request_headers(const NameValues& headers, HeaderRule rule) const;

  const Normalization& settings_;
  const MatchRules& rules_;
  const Credentials& credentials_;
  TextMap normalize_;
  TextMap remove_secrets_;
};

/// Whether a header, named in lower case, differs from client to client or from run to run.
bool is_volatile_header(std::string_view name);

}  // namespace retake::replay
