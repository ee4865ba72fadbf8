#pragma once

#include <string_view>

#include "normalize/edits.h"
#include "normalize/finders/credential_values.h"

namespace retake::normalize {

/// A token or a private key is looked for over no more bytes than this.
inline constexpr size_t kLongestToken = 16 * 1024;

/// Credentials that their shape gives away: API keys, bearer tokens and private keys.
/// Version 1 baselines were made with a looser test, which took some prose for tokens.
Edits find_tokens(std::string_view text, const SpelledValues& spelled, bool as_version_1);
/// Where one may start that the end of `text` cuts short, else the text's size.
size_t unfinished_token(std::string_view text);

}  // namespace retake::normalize
