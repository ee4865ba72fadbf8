#pragma once

#include <string>
#include <string_view>

namespace retake::normalize {

/// Whether a text looks drawn by chance, as `x8Kq2vTz` does and `parse-HTTP-header` does not.
bool looks_random(std::string_view text);
/// Whether it has `shortest` or more letters and digits in a row that do.
bool has_random_run(std::string_view text, size_t shortest);
/// Puts `*` for each part of a file's name that is not plainly a word. It errs on that side, so
/// that a name from mkstemp comes out the same each time.
std::string without_random_parts(std::string_view name);

}  // namespace retake::normalize
