#pragma once

#include <dlfcn.h>

namespace retake {

/// A library that is loaded only once a run needs it, and is never unloaded.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name)
      : handle_(::dlopen(name, RTLD_NOW | RTLD_LOCAL)), complete_(handle_ != nullptr) {}

  /// Whether it was loaded, and had every function asked for so far.
  bool complete() const { return complete_; }

  template <typename Function>
  Function* find(const char* name) {
    void* const symbol = handle_ != nullptr ? ::dlsym(handle_, name) : nullptr;
    complete_ = complete_ && symbol != nullptr;
    return reinterpret_cast<Function*>(symbol);
  }

 private:
  void* handle_;
  bool complete_;
};

}  // namespace retake

/// Declares the member `name` of a SharedLibrary, for the function `prefix` and `name` of its
/// header.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define RETAKE_LIBRARY_FUNCTION(prefix, name) \
  decltype(&::prefix##name) const name = find<decltype(::prefix##name)>(#prefix #name)
// NOLINTEND(bugprone-macro-parentheses)
