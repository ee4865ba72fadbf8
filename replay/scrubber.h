#pragma once

#include <string>
#include <string_view>

#include "replay/credentials.h"
#include "replay/http/message.h"
#include "replay/server_context.h"

namespace retake::replay {

/// Gives HTTP messages a form that repeats and holds no secret, for captures and cassettes alike.
class Scrubber {
 public:
  Scrubber(const Normalization& settings, const Credentials& credentials, TextMap normalize,
           TextMap remove_secrets);

  std::string text(std::string_view bytes) const;
  /// For what the target will be given again, and must still be able to use.
  std::string secrets_only(std::string_view bytes) const;
  /// A path, a query or a form. A piece that must be decoded to be normalized is left decoded.
  std::string url_text(std::string_view encoded, bool is_form = true) const;
  /// Names are in lower case, sorted and unique.
  NameValues request_headers(const NameValues& headers) const;
  NameValues response_headers(const NameValues& headers) const;
  std::string request_body(const NameValues& headers, std::string_view body) const;
  Request request(const Request& request) const;
  /// Without the headers that a recording does not keep.
  NameValues steady_response_headers(NameValues headers) const;

 private:
  bool is_left_out(std::string_view name) const;
  std::string hidden(std::string_view name, std::string value) const;

  const Normalization& settings_;
  const Credentials& credentials_;
  TextMap normalize_;
  TextMap remove_secrets_;
};

}  // namespace retake::replay
