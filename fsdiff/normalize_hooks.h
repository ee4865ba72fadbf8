#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace retake::fsdiff {

/// How names and contents are normalized. Several threads may call these at once.
struct NormalizeHooks {
  std::function<std::string(std::string_view)> text;  ///< Also for names and link targets.
  std::function<std::string(std::string_view)> binary;
  std::function<bool(std::string_view)> holds_secret;
  /// How much of the start of a long file can be filtered without the rest.
  std::function<size_t(std::string_view)> split_point;
  /// Archives, databases and git's index are listed, and what is bulky gets an excerpt. Version 1
  /// and an audit take every file as its bytes.
  bool summarizes = false;
  /// As `text`, for a name at the top of a temporary folder.
  std::function<std::string(std::string_view)> temporary_name;
};

/// The hooks of a normalize::Normalizer, which this folder may not include.
template <typename Normalizer>
NormalizeHooks filter_of(const Normalizer& normalizer) {
  return {[=](std::string_view bytes) { return normalizer.text(bytes); },
          [=](std::string_view bytes) { return normalizer.binary(bytes); },
          [=](std::string_view bytes) { return normalizer.holds_secret(bytes); },
          [=](std::string_view bytes) { return normalizer.split_point(bytes); },
          !normalizer.as_version_1(),
          [=](std::string_view name) { return normalizer.temporary_name(name); }};
}

}  // namespace retake::fsdiff
