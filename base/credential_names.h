#pragma once

#include <string_view>

// The one list of names that say "this is a secret": for variables, flags, headers, URL parameters
// and the fields of forms, JSON, XML, YAML and INI. Letter case and the way that words are joined
// (`api_key`, `X-Api-Key`, `apiKey`, `APIKEY`) make no difference.

namespace retake {

enum class CredentialKind {
  kNone,
  /// The name is as often something else (`cache_key`, `auth`, `first_pass`): the value decides.
  kPossible,
  kToken,     ///< A machine makes the value: `access_token`, `api_key`, `Authorization`.
  kPassword,  ///< A person may choose the value: `password`, `client_secret`.
};

/// Goes by the name's last words, so `password_file` and `token_type` are no credentials. Nor are
/// `next_page_token` and `public_key`.
CredentialKind credential_kind(std::string_view name);

/// Whether a field or header of this name holds a credential, whatever its value looks like.
inline bool is_credential_name(std::string_view name) {
  return credential_kind(name) >= CredentialKind::kToken;
}

/// The same for an environment variable, where every `*_KEY` counts, and so does a word in the
/// middle: `GITHUB_TOKEN_RELEASE`.
bool is_credential_variable(std::string_view name);

/// The end of the next word that ends as one of these names can, or npos. It rules out most of a
/// text at little cost.
size_t next_credential_ending(std::string_view text, size_t from);

/// Whether a file of this name, without its folder, is where people keep secrets: `.env`, `.netrc`.
bool is_credential_file(std::string_view name);

}  // namespace retake
