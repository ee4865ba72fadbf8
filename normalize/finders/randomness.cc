#include "normalize/finders/randomness.h"

#include <algorithm>

#include "normalize/characters.h"
#include "normalize/placeholders.h"

namespace retake::normalize {
namespace {

/// For each letter, those that commonly follow it. These 290 of the 676 pairs make up 98% of the
/// pairs in the words of manual pages.
constexpr std::string_view kCommonFollowers[26] = {"bcdfgiklmnprstuvy",
                                                   "aeilorsuy",
                                                   "acehiklorstuy",
                                                   "adeilorsuvy",
                                                   "abcdefghilmnopqrstuvwxy",
                                                   "aefilorstuy",
                                                   "aeghilnorsu",
                                                   "aeiortu",
                                                   "abcdefglmnoprstvxz",
                                                   "eou",
                                                   "eis",
                                                   "adeilopstuvy",
                                                   "abeimopsu",
                                                   "acdefgiklmnostuvy",
                                                   "abcdfgiklmnoprstuvw",
                                                   "aehiloprstu",
                                                   "u",
                                                   "abcdefgiklmnoprstuvwy",
                                                   "acefhiklmopstuwy",
                                                   "acdehilmoprstuy",
                                                   "abcdefgilmnoprst",
                                                   "aeio",
                                                   "aehinors",
                                                   "ceipt",
                                                   "eimnpst",
                                                   "aei"};

/// Whether words would hardly have the letter or digit at `at` follow the one before it.
bool is_odd_pair(std::string_view text, size_t at) {
  const char first = text[at - 1];
  const char second = text[at];
  if (is_digit(first) || is_digit(second)) return true;
  if (is_lower_case(first) && !is_lower_case(second)) {
    // In camel case a whole word follows.
    return !is_lower_case(byte_at(text, at + 1)) || !is_lower_case(byte_at(text, at + 2));
  }
  return kCommonFollowers[(first | 0x20) - 'a'].find(static_cast<char>(second | 0x20)) == kNowhere;
}

bool has_odd_share(std::string_view text, size_t percent) {
  constexpr size_t kFewestPairs = 5;
  size_t pairs = 0;
  size_t odd = 0;
  for (size_t at = 1; at < text.size(); ++at) {
    if (!is_alphanumeric(text[at - 1]) || !is_alphanumeric(text[at])) continue;
    ++pairs;
    odd += is_odd_pair(text, at) ? 1 : 0;
  }
  return pairs >= kFewestPairs && odd * 100 >= pairs * percent;
}

bool is_plain_word(std::string_view part) {
  constexpr size_t kShortestRandomPart = 6;
  const bool may_be_random = part.size() >= kShortestRandomPart;
  if (may_be_random && part.starts_with("tmp")) return false;
  // A group of a UUID may have no digit.
  if (part.size() == 4 && std::all_of(part.begin(), part.end(), is_hex)) return false;
  for (size_t at = 0; at < part.size(); ++at) {
    if (is_digit(part[at])) return false;
    if (!may_be_random || part[at] == '_') continue;
    if (is_upper_case(part[at]) || (is_letter(byte_at(part, at - 1)) && is_odd_pair(part, at))) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::string without_random_parts(std::string_view name) {
  std::string shown;
  for (size_t at = 0; at < name.size();) {
    const size_t end = skip_while(name, at, [](char c) { return is_alphanumeric(c) || c == '_'; });
    const size_t size =
        end > at ? end - at : std::max<size_t>(1, placeholder_size(name.substr(at)));
    const std::string_view part = name.substr(at, size);
    shown += end == at || is_plain_word(part) ? part : "*";
    at += size;
  }
  return shown;
}

bool looks_random(std::string_view text) {
  return has_odd_share(text, 35) || has_random_run(text, 16);
}

bool has_random_run(std::string_view text, size_t shortest) {
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t size = skip_while(text, at, is_alphanumeric) - at;
    // Random letters of one case have 57% of odd pairs, and a long word comes nowhere near that.
    if (size >= shortest && has_odd_share(text.substr(at, size), size >= 16 ? 25 : 35)) return true;
    at += size;
  }
  return false;
}

}  // namespace retake::normalize
