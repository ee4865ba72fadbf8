#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "compare/line_diff.h"

// Which item of one run stands for which of the other.

namespace retake::compare {

/// At least 1, and more the more two texts share at their ends.
size_t likeness_of_texts(std::string_view a, std::string_view b);
/// A likeness above that of any texts, for two steps that gave the same.
inline constexpr size_t kSameResult = size_t{1} << 32;

inline constexpr size_t kNoPartner = SIZE_MAX;

/// Every index of both lists, in order, paired so that the sum of `likeness` is greatest. A
/// likeness of 0 forbids a pair. Long lists are paired by position.
std::vector<std::pair<size_t, size_t>> align(size_t expected_size, size_t actual_size,
                                             const std::function<size_t(size_t, size_t)>& likeness);

/// The removed and the added lines of a part, in order. A line without a partner has null.
std::vector<std::pair<const DiffLine*, const DiffLine*>> pair_lines(const HunkPart& part);

/// The items of two lists in order, with null for a side that lacks one. Those with the same `key`
/// are paired. So are, by their `likeness`, those that took each other's place.
template <typename Item>
std::vector<std::pair<const Item*, const Item*>> pair_by_key(
    const std::vector<Item>& expected, const std::vector<Item>& actual, std::string Item::*key,
    size_t (*likeness)(const Item&, const Item&) = nullptr) {
  const auto keys = [&](const std::vector<Item>& items) {
    std::vector<LineView> views;
    views.reserve(items.size());
    for (const Item& item : items) views.push_back({item.*key});
    return views;
  };
  std::vector<std::pair<const Item*, const Item*>> pairs;
  size_t x = 0;
  size_t y = 0;
  for (const Hunk& hunk : diff_lines(keys(expected), keys(actual))) {
    for (const HunkPart& part : parts_of(hunk)) {
      while (x < part.expected_start) pairs.emplace_back(&expected[x++], &actual[y++]);
      const auto likeness_at = [&](size_t i, size_t j) {
        return likeness != nullptr ? likeness(expected[x + i], actual[y + j]) : 0;
      };
      for (const auto& [i, j] : align(part.removed.size(), part.added.size(), likeness_at)) {
        pairs.emplace_back(i == kNoPartner ? nullptr : &expected[x + i],
                           j == kNoPartner ? nullptr : &actual[y + j]);
      }
      x += part.removed.size();
      y += part.added.size();
    }
  }
  while (x < expected.size()) pairs.emplace_back(&expected[x++], &actual[y++]);
  return pairs;
}

/// All the rows of both screens as one hunk, down to the last that either draws on. Rows face each
/// other, unless fewer differ where some are taken to have moved.
Hunk align_rows(const ScreenPair& screens);

}  // namespace retake::compare
