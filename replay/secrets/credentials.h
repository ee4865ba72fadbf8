#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "replay/http/message.h"
#include "replay/secrets/secret_index.h"
#include "replay/server_context.h"

namespace retake::replay {

/// Which parts of a header count as credentials.
enum class HeaderRule {
  kEveryCookie,
  kSecretCookies,  ///< A cookie such as `region=eu-west-1` is none.
  kVersion1,       ///< Every cookie, and the headers that version 1 files left out.
};

/// Maps each credential in a header's value. Its scheme and the names of its cookies stay.
std::string map_credentials(std::string_view name, std::string_view value, HeaderRule rule,
                            const TextMap& map);
/// With `<redacted>` for each. The placeholders of declared secrets stay.
std::string hide_credentials(std::string_view name, std::string_view value,
                             HeaderRule rule = HeaderRule::kEveryCookie);

/// Undeclared secrets, known by the place where they were sent, so that they can be removed from
/// the other places where they turn up.
class Credentials {
 public:
  void learn(const Request& request);
  void learn(const NameValues& headers, std::string_view body);
  void learn_json(const Json& value);
  /// False for one that is a placeholder, or a declared secret.
  bool is_undeclared(std::string_view value) const;
  void learn_value(std::string_view value);

  /// With `<redacted>` for each.
  std::string remove(std::string text) const;
  SecretIndex& index() { return index_; }
  const SecretIndex& index() const { return index_; }

  HeaderRule rule = HeaderRule::kSecretCookies;
  /// While recording: gives the secrets that their shape or their place in a text gives away.
  std::function<std::vector<std::string>(std::string_view)> find_undeclared;
  TextMap hide_declared;

 private:
  bool is_credential_field(std::string_view name) const;
  void learn_parameters(std::string_view text);
  void learn_text(std::string_view text);

  SecretIndex index_;
};

}  // namespace retake::replay
