#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace retake::normalize {

struct Edit {
  size_t begin = 0;
  size_t end = 0;
  std::string replacement;
};
using Edits = std::vector<Edit>;

void append_edits(Edits& to, Edits more);
/// Puts edits in order. Where two overlap, the earlier or longer one grows to cover both.
void merge_overlaps(Edits& edits);

/// Where positions went when parts of a text were replaced.
class OffsetMap {
 public:
  /// Which end of a replaced part stands in for a position inside it.
  enum class Side { kBegin, kEnd };

  /// Parts are added in order.
  void add(size_t old_begin, size_t old_end, size_t new_begin, size_t new_end);
  bool empty() const { return parts_.empty(); }
  size_t forward(size_t old_position, Side side) const;
  /// The old place of the byte now at `position`, and of the end of the byte before `position`.
  size_t old_begin(size_t position) const;
  size_t old_end(size_t position) const;

 private:
  struct Part {
    size_t old_begin, old_end, new_begin, new_end;
  };
  const Part* part_at(size_t new_position) const;
  std::vector<Part> parts_;
};

/// A text made from another, and the way between their positions.
struct Rewritten {
  std::string text;
  OffsetMap shifts;
};

/// Builds a Rewritten from replacements that come in order.
class Rewriter {
 public:
  explicit Rewriter(std::string_view source) : source_(source) {}
  void replace(size_t begin, size_t end, std::string_view replacement);
  /// The text is left empty where nothing was replaced.
  Rewritten finish();

 private:
  std::string_view source_;
  size_t copied_ = 0;
  Rewritten result_;
};

/// A text that goes through passes of edits. It is copied only once something changes.
class EditedText {
 public:
  explicit EditedText(std::string_view source) : source_(source) {}
  std::string_view text() const { return changed() ? std::string_view(text_) : source_; }
  bool changed() const { return !passes_.empty(); }
  void apply(Edits edits);
  /// Where a position of the source is now.
  size_t forward(size_t position, OffsetMap::Side side = OffsetMap::Side::kEnd) const;
  std::string take() { return changed() ? std::move(text_) : std::string(source_); }

 private:
  std::string_view source_;
  std::string text_;
  std::vector<OffsetMap> passes_;
};

}  // namespace retake::normalize
