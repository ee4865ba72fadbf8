#include "schemas/capture/unread_paths.h"

#include <cerrno>
#include <cstring>

#include "base/format.h"

namespace retake {
namespace {

constexpr std::string_view kUnreadStart = "cannot read ";

}  // namespace

std::string unread_path_reason(std::string_view path, int error_number) {
  return format("{}{}: {}", kUnreadStart, path,
                error_number == EXDEV ? "it leads outside what the run may read"
                                      : std::strerror(error_number));
}

std::string more_unread_reason(size_t count) { return format("{}{} more", kUnreadStart, count); }

std::optional<std::string> unread_path_in(const Unobserved& unknown) {
  if (unknown.scope != "filesystem" || !unknown.reason.starts_with(kUnreadStart))
    return std::nullopt;
  const std::string rest = unknown.reason.substr(kUnreadStart.size());
  // A path may hold ": ", but no cause does.
  const size_t end = rest.rfind(": ");
  return end == std::string::npos ? "" : rest.substr(0, end);
}

}  // namespace retake
