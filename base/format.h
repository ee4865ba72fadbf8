#pragma once

#include <fmt/core.h>

#include <string>

namespace retake {

std::string format_erased(fmt::string_view text, fmt::format_args args);

namespace detail {
struct Format {
  template <typename... Args>
  std::string operator()(fmt::format_string<Args...> text, Args&&... args) const {
    return format_erased(text, fmt::make_format_args(args...));
  }
};
}  // namespace detail

/// fmt::format with its engine compiled once, in format.cc. It is an object so that
/// argument-dependent lookup never finds std::format beside it.
inline constexpr detail::Format format{};

}  // namespace retake
