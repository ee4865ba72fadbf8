#pragma once

#include <bitset>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace retake::replay {

/// Finds known values in a text in one pass, also where JSON, XML or a URL has escaped them.
class SecretIndex {
 public:
  struct Occurrence {
    size_t begin = 0;
    size_t end = 0;
    size_t id = 0;
  };

  /// The value's number, which its escaped spellings share.
  size_t add(std::string_view value);
  bool has(std::string_view value) const { return ids_.contains(value); }
  const std::vector<std::string>& values() const { return values_; }

  /// In order, and the longest where two overlap. One that `could_be_ordinary` is found only after
  /// the name of a credential.
  std::vector<Occurrence> find(std::string_view text) const;
  std::string replace(
      std::string_view text,
      const std::function<std::string(size_t id, std::string_view written)>& with) const;

 private:
  void find_as_written(std::string_view text, std::vector<Occurrence>& found) const;

  std::vector<std::string> values_;
  std::map<std::string, size_t, std::less<>> ids_;  ///< By spelling.
  /// For the first bytes of a spelling, the sizes of those that start so.
  std::map<std::string, std::set<size_t, std::greater<>>, std::less<>> sizes_;
  std::bitset<65536> first_two_bytes_;
};

/// Too short, or too much of a plain word, to be taken for the secret wherever it stands.
bool could_be_ordinary(std::string_view value);

}  // namespace retake::replay
