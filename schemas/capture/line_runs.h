#pragma once

#include <map>
#include <string>
#include <string_view>

namespace retake {

/// Keeps long lists of plain strings away from the JSON parser, whose tree would take about ten
/// times their size and most of the time. A run is consecutive lines that each hold one string
/// without escapes and a comma. Its first line stays in the outline and the rest are left empty, so
/// every place in the outline is the same as in the text.
class LineRuns {
 public:
  /// `text` must outlive this.
  explicit LineRuns(std::string_view text);

  const std::string& outline() const { return outline_; }
  /// The lines that were taken out after line `number`, for take_string.
  std::string_view after_line(int number) const;
  /// Removes the first line of non-empty `lines`, and returns its string.
  static std::string_view take_string(std::string_view& lines);

 private:
  std::string outline_;
  std::map<int, std::string_view> runs_;
};

}  // namespace retake
