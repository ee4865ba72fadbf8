#include "audit/change/names.h"

#include <algorithm>
#include <cctype>
#include <map>

namespace retake::audit {
namespace {

bool is_digit_byte(unsigned char c) { return std::isdigit(c) != 0; }

/// `word` has only letters and digits. `is_numbered` says that its file's name is rich in digits.
bool is_generated_word(std::string_view word, bool is_numbered) {
  const bool is_hex = word.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
  const bool has_digit = std::any_of(word.begin(), word.end(), is_digit_byte);
  if (is_numbered && (has_digit || (is_hex && word.size() == 4))) return true;
  size_t switches = 0;
  for (size_t i = 1; i < word.size(); ++i) {
    const auto before = static_cast<unsigned char>(word[i - 1]);
    const auto next = static_cast<unsigned char>(word[i]);
    const bool rises = std::islower(before) != 0 && std::isupper(next) != 0;
    if (rises || is_digit_byte(before) != is_digit_byte(next)) ++switches;
  }
  return word.size() >= 6 && (is_hex || switches >= 2);
}

std::string shape_of_file_name(std::string_view name) {
  const bool is_numbered = std::count_if(name.begin(), name.end(), is_digit_byte) >= 3;
  std::string shape;
  for (size_t at = 0; at < name.size();) {
    size_t end = at;
    while (end < name.size() && std::isalnum(static_cast<unsigned char>(name[end])) != 0) ++end;
    const std::string_view word = name.substr(at, std::max<size_t>(end - at, 1));
    shape += end > at && is_generated_word(word, is_numbered) ? "*" : word;
    at += word.size();
  }
  return shape;
}

}  // namespace

std::string shape_of(std::string_view text,
                     const std::set<std::string, std::less<>>& temporary_names) {
  std::string shape;
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.find_first_of("/ ='", at), text.size());
    const std::string_view name = text.substr(at, end - at);
    shape += temporary_names.contains(name) ? "*" : shape_of_file_name(name);
    shape += text.substr(end, 1);
    at = end + 1;
  }
  return shape;
}

std::vector<bool> without_counterpart(const std::vector<Name>& names,
                                      const std::vector<Name>& others) {
  std::set<std::string_view> ours;
  std::set<std::string_view> theirs;
  std::map<std::string_view, size_t> spare;
  for (const Name& name : names) ours.insert(name.text);
  for (const Name& other : others) {
    theirs.insert(other.text);
    if (!ours.contains(other.text)) ++spare[other.shape];
  }
  std::vector<bool> alone;
  for (const Name& name : names) {
    const bool is_equal = theirs.contains(name.text);
    const bool is_alike = !is_equal && spare[name.shape] > 0;
    if (is_alike) --spare[name.shape];
    alone.push_back(!is_equal && !is_alike);
  }
  return alone;
}

}  // namespace retake::audit
