#include "pty/screen/style_table.h"

#include "base/format.h"

namespace retake::pty {
namespace {

constexpr size_t kMaxTableEntries = size_t{1} << 20;
constexpr size_t kTypicalWordsSize = 16;

Style visible_part(Style style) {
  style.set(Style::kProtected, false);
  style.set(Style::kEchoed, false);
  style.set(Style::kFromStderr, false);
  if (style.underline == Style::Underline::kNone) style.underline_color = {};
  return style;
}

Style blank_part(Style style) {
  style = visible_part(style);
  style.link = 0;
  style.flags &= Style::kReverse | Style::kStrike | Style::kOverline;
  const bool has_line = style.underline != Style::Underline::kNone || style.has(Style::kStrike) ||
                        style.has(Style::kOverline);
  if (!has_line) (style.has(Style::kReverse) ? style.background : style.foreground) = {};
  return style;
}

}  // namespace

std::uint32_t TextTable::intern(const std::string& text) {
  if (const auto found = numbers_.find(text); found != numbers_.end()) return found->second;
  if (texts_.size() == kMaxTableEntries) {
    overflowed_ = true;
    return 0;
  }
  const auto added = numbers_.emplace(text, texts_.size() + 1).first;
  texts_.push_back(&added->first);
  return added->second;
}

size_t StyleTable::Hash::operator()(const Style& style) const {
  std::uint64_t hash = style.flags << 8 | static_cast<unsigned>(style.underline);
  for (const Color color : {style.foreground, style.background, style.underline_color}) {
    hash = hash * 0x9E3779B97F4A7C15 + (color.value << 2 | static_cast<unsigned>(color.kind));
  }
  return hash * 0x9E3779B97F4A7C15 + style.link;
}

StyleId StyleTable::intern(const Style& style) {
  if (style == Style{}) return 0;
  if (const auto found = ids_.find(style); found != ids_.end()) return found->second;
  if (entries_.size() >= kMaxTableEntries) {
    overflowed_ = true;
    return 0;
  }
  const auto id = static_cast<StyleId>(entries_.size());
  ids_.emplace(style, id);
  entries_.emplace_back();
  const StyleId visible = intern(visible_part(style));
  const StyleId blank = intern(blank_part(style));
  const size_t link_size = style.link == 0 ? 0 : links_[style.link].size();
  entries_[id] = {style, visible, blank, static_cast<std::uint32_t>(kTypicalWordsSize + link_size)};
  return id;
}

std::uint32_t StyleTable::intern_link(std::string_view url) {
  if (url.empty()) return 0;
  std::string word;
  for (const unsigned char byte : url) {
    if (byte <= ' ' || byte == ';' || byte >= 0x7F) {
      word += format("%{:02X}", byte);
    } else {
      word += static_cast<char>(byte);
    }
  }
  return links_.intern(word);
}

const std::string& StyleTable::words(StyleId id) const {
  const auto [found, is_new] = words_.try_emplace(id);
  std::string& text = found->second;
  if (is_new) {
    const Style& style = entries_[id].style;
    text = style_words(style);
    if (style.link != 0) text += (text.empty() ? "link=" : " link=") + links_[style.link];
  }
  return text;
}

}  // namespace retake::pty
