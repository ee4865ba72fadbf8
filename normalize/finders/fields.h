#pragma once

#include <string_view>

#include "normalize/edits.h"

namespace retake::normalize {

/// The values that a credential's name gives away, in JSON, YAML, INI, XML, forms, headers, command
/// lines, tables and sentences.
Edits find_credential_fields(std::string_view text);
/// Where the value of such a name may start on the last line of `text`, else the text's size.
size_t open_credential_field(std::string_view text);

}  // namespace retake::normalize
