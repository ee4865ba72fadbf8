#pragma once

#include <cstddef>

namespace retake {

/// Asks the kernel to back the range with huge pages, where it is large enough to hold some.
void prefer_huge_pages(const void* start, size_t bytes);

/// `reserve` for a string or vector that is about to be filled. Faulting in a large one 4 KB at a
/// time takes longer than filling it.
template <typename Container>
void reserve_for_filling(Container& container, size_t count) {
  container.reserve(count);
  prefer_huge_pages(container.data(), count * sizeof(typename Container::value_type));
}

}  // namespace retake
