#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>

#include "base/format.h"

namespace retake {

/// What retake exits with. The target's own exit code never becomes one of these.
enum class Status { kPassed = 0, kFailed = 1, kBadInput = 2, kRefused = 3, kInconclusive = 4 };

/// The lowest non-zero status of the two, which is how a suite adds up.
constexpr Status combine(Status a, Status b) {
  if (a == Status::kPassed) return b;
  if (b == Status::kPassed) return a;
  return a < b ? a : b;
}

/// An expected failure. The message names the action, the object and the cause.
struct Error {
  std::string message;
  Status status = Status::kInconclusive;
  int error_number = 0;  ///< errno, where a system call was the cause.
};

template <typename T = void>
using Result = tl::expected<T, Error>;
using Failure = tl::unexpected<Error>;

inline Failure fail(Error error) { return Failure(std::move(error)); }

template <typename... Args>
Failure fail(Status status, fmt::format_string<Args...> text, Args&&... args) {
  return Failure(Error{retake::format(text, std::forward<Args>(args)...), status});
}

/// "cannot ACTION OBJECT: CAUSE", from errno.
Failure fail_errno(std::string_view action, std::string_view object, int error_number = errno);

}  // namespace retake

/// Returns the error of a failed Result from the enclosing function.
#define RETAKE_TRY(expression)                                                              \
  do {                                                                                      \
    if (auto tried = (expression); !tried) return ::retake::fail(std::move(tried.error())); \
  } while (false)

#define RETAKE_JOIN_TOKENS(a, b) a##b
#define RETAKE_JOIN(a, b) RETAKE_JOIN_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a declaration.
#define RETAKE_ASSIGN_THROUGH(result, target, expression)        \
  auto result = (expression);                                    \
  if (!result) return ::retake::fail(std::move(result.error())); \
  target = std::move(*result)
// NOLINTEND(bugprone-macro-parentheses)

/// `RETAKE_ASSIGN(auto text, read_file(path));` assigns the value or returns the error.
#define RETAKE_ASSIGN(target, expression) \
  RETAKE_ASSIGN_THROUGH(RETAKE_JOIN(result_, __LINE__), target, expression)
