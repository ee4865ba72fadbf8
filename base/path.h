#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace retake {

/// `name` under `folder`, or `name` itself where that is absolute.
std::string join_path(std::string_view folder, std::string_view name);
/// "." for a bare name, "/" for a child of the root.
std::string parent_path(std::string_view path);
std::string_view base_name(std::string_view path);
/// Removes ".", ".." and repeated slashes by the text alone.
std::string clean_path(std::string_view path);
/// Clean, and counted from the current folder where relative.
std::string absolute_path(std::string_view path);
/// Whether clean `path` is `folder` or lies under it.
bool is_within(std::string_view path, std::string_view folder);
/// The way from `folder` to `path`, both clean and absolute.
std::string relative_path(std::string_view path, std::string_view folder);
/// With every link resolved. The path must exist.
Result<std::string> real_path(const std::string& path);
/// The first executable file called `name` in the colon-separated `folders`, or "".
std::string find_executable(std::string_view name, std::string_view folders);

}  // namespace retake
