#pragma once

#include <string_view>

#include "normalize/edits.h"

namespace retake::normalize {

/// The password that follows a user's name: `scheme://user:PASSWORD@host`, `-u user:PASSWORD` and
/// `IDENTIFIED BY 'PASSWORD'`. Also a token in the user's place in a URL.
Edits find_login_passwords(std::string_view text);
/// Where a URL's password may start that the end of `text` cuts short, else the text's size.
size_t unfinished_url_password(std::string_view text);

}  // namespace retake::normalize
