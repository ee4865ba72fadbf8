#include "normalize/edits.h"

#include <algorithm>

namespace retake::normalize {

void append_edits(Edits& to, Edits more) {
  std::move(more.begin(), more.end(), std::back_inserter(to));
}

void merge_overlaps(Edits& edits) {
  std::stable_sort(edits.begin(), edits.end(), [](const Edit& a, const Edit& b) {
    return a.begin != b.begin ? a.begin < b.begin : a.end > b.end;
  });
  Edits merged;
  for (Edit& edit : edits) {
    if (merged.empty() || edit.begin >= merged.back().end) {
      merged.push_back(std::move(edit));
    } else {
      merged.back().end = std::max(merged.back().end, edit.end);
    }
  }
  edits = std::move(merged);
}

void OffsetMap::add(size_t old_begin, size_t old_end, size_t new_begin, size_t new_end) {
  parts_.push_back({old_begin, old_end, new_begin, new_end});
}

size_t OffsetMap::forward(size_t old_position, Side side) const {
  const auto next = std::partition_point(parts_.begin(), parts_.end(), [&](const Part& part) {
    return part.old_begin < old_position;
  });
  if (next == parts_.begin()) return old_position;
  const Part& part = *(next - 1);
  if (old_position >= part.old_end) return part.new_end + (old_position - part.old_end);
  return side == Side::kBegin ? part.new_begin : part.new_end;
}

const OffsetMap::Part* OffsetMap::part_at(size_t new_position) const {
  const auto next = std::partition_point(parts_.begin(), parts_.end(), [&](const Part& part) {
    return part.new_begin <= new_position;
  });
  return next == parts_.begin() ? nullptr : &*(next - 1);
}

size_t OffsetMap::old_begin(size_t position) const {
  const Part* part = part_at(position);
  if (part == nullptr) return position;
  return position < part->new_end ? part->old_begin : part->old_end + (position - part->new_end);
}

size_t OffsetMap::old_end(size_t position) const {
  const Part* part = position == 0 ? nullptr : part_at(position - 1);
  if (part == nullptr) return position;
  return position <= part->new_end ? part->old_end : part->old_end + (position - part->new_end);
}

void Rewriter::replace(size_t begin, size_t end, std::string_view replacement) {
  std::string& text = result_.text;
  if (result_.shifts.empty()) text.reserve(source_.size());
  text += source_.substr(copied_, begin - copied_);
  result_.shifts.add(begin, end, text.size(), text.size() + replacement.size());
  text += replacement;
  copied_ = end;
}

Rewritten Rewriter::finish() {
  if (!result_.shifts.empty()) result_.text += source_.substr(copied_);
  return std::move(result_);
}

void EditedText::apply(Edits edits) {
  if (edits.empty()) return;
  merge_overlaps(edits);
  Rewriter rewriter(text());
  for (const Edit& edit : edits) rewriter.replace(edit.begin, edit.end, edit.replacement);
  Rewritten result = rewriter.finish();
  text_ = std::move(result.text);
  passes_.push_back(std::move(result.shifts));
}

size_t EditedText::forward(size_t position, OffsetMap::Side side) const {
  for (const OffsetMap& pass : passes_) position = pass.forward(position, side);
  return position;
}

}  // namespace retake::normalize
