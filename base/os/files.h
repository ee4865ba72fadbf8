#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace retake {

inline constexpr size_t kDefaultReadLimit = size_t{1} << 31;

/// Reads to the end. More than `limit` bytes is an error with EFBIG.
Result<std::string> read_all(int fd, std::string_view name, size_t limit = kDefaultReadLimit);
Result<std::string> read_file(const std::string& path, size_t limit = kDefaultReadLimit);
/// Reads a file that a person saved, as UTF-8 without a BOM. Errors are bad input.
Result<std::string> read_text_file(const std::string& path, size_t limit = kDefaultReadLimit);
/// Writes in place: for scratch files and for /proc.
Result<> write_file(const std::string& path, std::string_view bytes, mode_t mode = 0644);
/// Leaves the old content or the new, whenever the process is killed. A link is written through,
/// an existing file keeps its mode, and a device or FIFO is simply written.
Result<> write_file_atomically(const std::string& path, std::string_view bytes, mode_t mode = 0666);
/// Removes the temporary files that killed atomic writes left in a folder.
void remove_abandoned_writes(const std::string& folder);

Result<> make_folders(const std::string& path, mode_t mode = 0777);
/// The names in a folder, sorted, without "." and "..".
Result<std::vector<std::string>> list_folder(const std::string& path);
/// Removes a tree of any depth and any modes without following links. A missing one is fine.
Result<> remove_tree(const std::string& path);

/// True for a dangling link too.
bool path_exists(const std::string& path);
bool is_folder(const std::string& path);

}  // namespace retake
