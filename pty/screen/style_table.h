#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "pty/style.h"

namespace retake::pty {

/// 0 is the default style.
using StyleId = std::uint32_t;

/// Gives each text a small number, from 1. Once it is full, new texts get 0.
class TextTable {
 public:
  std::uint32_t intern(const std::string& text);
  const std::string& operator[](std::uint32_t number) const { return *texts_[number - 1]; }
  bool overflowed() const { return overflowed_; }

 private:
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::vector<const std::string*> texts_;
  bool overflowed_ = false;
};

/// Gives each style a small number. Once it is full, new styles get the default's.
class StyleTable {
 public:
  struct Entry {
    Style style;
    StyleId visible = 0;  ///< Without what can never be seen.
    StyleId blank = 0;    ///< Without what cannot be seen on a blank.
    std::uint32_t words_size = 0;
  };

  StyleTable() : entries_(1) {}
  StyleId intern(const Style& style);
  /// For Style::link.
  std::uint32_t intern_link(std::string_view url);
  const Entry& operator[](StyleId id) const { return entries_[id]; }
  /// As in a capture, with the link.
  const std::string& words(StyleId id) const;
  bool overflowed() const { return overflowed_ || links_.overflowed(); }

 private:
  struct Hash {
    size_t operator()(const Style& style) const;
  };
  std::vector<Entry> entries_;
  std::unordered_map<Style, StyleId, Hash> ids_;
  TextTable links_;
  mutable std::unordered_map<StyleId, std::string> words_;
  bool overflowed_ = false;
};

}  // namespace retake::pty
