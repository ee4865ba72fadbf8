#pragma once

#include <set>
#include <string>
#include <string_view>

// Well-known clients look for their credentials whether or not they will need any.

namespace retake::audit {

/// The mark by which `is_read_by_client` knows that a process has loaded this file, or "".
std::string_view client_mark_of(std::string_view path);

/// Whether `path` is the credential file of a client that a process is, by the name of its
/// `program`, or has loaded, by its `marks`.
bool is_read_by_client(std::string_view path, std::string_view program,
                       const std::set<std::string_view>& marks);

/// Whether some client has its credentials there.
bool has_client(std::string_view path);

}  // namespace retake::audit
