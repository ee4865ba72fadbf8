#include "process/trace/start_stack.h"

#include <elf.h>

#include <bit>
#include <cstring>
#include <utility>

namespace retake::process::trace {
namespace {

constexpr size_t kStackWord = sizeof(std::uint64_t);
/// Twice the size leaves room to align it, and keeps the stack's own alignment.
constexpr size_t kScratchRoom = 2 * sizeof(Scratch);

}  // namespace

std::optional<StartStack> StartStack::read(const TracedThread& thread, const Registers& registers) {
  constexpr size_t kUsualSize = 16 << 10;
  constexpr size_t kLargestSize = 16 << 20;
  StartStack stack;
  stack.start_ = registers.stack_pointer();
  std::string memory;
  for (size_t size = kUsualSize; size <= kLargestSize; size *= 4) {
    memory.resize(size);
    const size_t got = thread.read_some(stack.start_, memory.data(), size);
    if (stack.parse({memory.data(), got})) return stack;
    if (got < size) break;
  }
  return std::nullopt;
}

bool StartStack::parse(std::string_view memory) {
  words_.clear();
  arguments_.clear();
  const auto take_word = [&] {
    const size_t offset = words_.size() * kStackWord;
    if (offset + kStackWord > memory.size()) return false;
    std::memcpy(&words_.emplace_back(), memory.data() + offset, kStackWord);
    return true;
  };
  if (!take_word()) return false;
  for (int lists = 0; lists < 2; lists += words_.back() == 0 ? 1 : 0) {
    if (!take_word()) return false;
  }
  first_auxiliary_ = words_.size();
  for (bool ended = false; !ended;) {
    if (!take_word()) return false;
    ended = words_.back() == AT_NULL;
    if (!take_word()) return false;
  }

  end_ = start_ + words_.size() * kStackWord;
  for (size_t i = 1; words_[i] != 0; ++i) {
    const size_t offset = words_[i] - start_;
    const size_t end = memory.find('\0', offset);
    if (end == std::string_view::npos) return false;
    arguments_.emplace_back(memory.substr(offset, end - offset));
  }
  return true;
}

std::optional<size_t> StartStack::find_auxiliary(std::uint64_t type) const {
  for (size_t i = first_auxiliary_; i < words_.size(); i += 2) {
    if (words_[i] == type) return i;
  }
  return std::nullopt;
}

std::uint64_t StartStack::auxiliary(std::uint64_t type) const {
  const auto index = find_auxiliary(type);
  return index ? words_[*index + 1] : 0;
}

void StartStack::set_auxiliary(std::uint64_t type, std::uint64_t value) {
  const auto index = find_auxiliary(type);
  if (index && std::exchange(words_[*index + 1], value) != value) changed_ = true;
}

void StartStack::drop_auxiliary(std::uint64_t type) {
  if (const auto index = find_auxiliary(type)) {
    words_[*index] = AT_IGNORE;
    changed_ = true;
  }
}

Address StartStack::fixed_place() const { return std::bit_ceil(start_) - (68 << 10); }

void StartStack::fix_place(std::uint64_t key) {
  constexpr size_t kPlaces = 2048;
  new_start_ = fixed_place() - key % kPlaces * 2 * kStackWord;
  changed_ = true;
}

Address StartStack::reserve_scratch() {
  scratch_ = (end_ - sizeof(Scratch)) & ~Address{alignof(Scratch) - 1};
  changed_ = true;
  return scratch_;
}

bool StartStack::store(const TracedThread& thread, Registers& registers) const {
  if (!changed_) return true;
  const size_t shift = scratch_ != 0 ? kScratchRoom : 0;
  std::vector<std::uint64_t> words = words_;
  words.resize(words.size() + shift / kStackWord);
  if (!thread.write_bytes(start_ - shift, words.data(), words.size() * kStackWord)) return false;
  const size_t size = words_.size() * kStackWord;
  const bool is_clear = new_start_ + size <= start_ - shift || new_start_ > end_;
  const bool moves =
      new_start_ != 0 && is_clear && thread.write_bytes(new_start_, words.data(), size);
  registers.set_stack_pointer(moves ? new_start_ : start_ - shift);
  registers.store();
  if (scratch_ != 0) thread.process->scratch = scratch_;
  return true;
}

}  // namespace retake::process::trace
