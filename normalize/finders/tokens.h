#pragma once

#include <string_view>

#include "normalize/edits.h"

namespace retake::normalize {

/// A token or a private key is looked for over no more bytes than this.
inline constexpr size_t kLongestToken = 16 * 1024;

/// Credentials that their shape gives away: API keys, bearer tokens and private keys.
Edits find_tokens(std::string_view text);
/// The same, without those that colour codes break up.
Edits find_plain_tokens(std::string_view text);
/// Where one may start that the end of `text` cuts short, else the text's size.
size_t unfinished_token(std::string_view text);

}  // namespace retake::normalize
