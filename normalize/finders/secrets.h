#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "normalize/edits.h"
#include "normalize/finders/secret_parts.h"

namespace retake::normalize {

/// Finds known values, however they are encoded or broken up.
class Secrets {
 public:
  /// A value this short is looked for only as it is written.
  static constexpr size_t kShortestEncoded = 4;

  struct Marks {
    std::string whole;
    std::string part;  ///< Where this is empty, parts are not looked for.
  };

  void add(std::string_view value, const Marks& marks);
  /// For a value that nobody declared. A short one may be a word, and must then stand alone.
  void add_undeclared(std::string_view value, const Marks& marks);
  /// As `add_undeclared`, but not in base64 or hexadecimal, which costs far less.
  void add_as_written(std::string_view value, const Marks& marks);
  /// The edits may overlap.
  Edits find(std::string_view text) const;
  /// The same, without decoding escapes, which binary data is full of by chance.
  Edits find_whole(std::string_view text) const;
  /// Where a secret may start that the end of `text` cuts short, else the text's size.
  size_t unfinished(std::string_view text) const;
  /// The same, for a part of one.
  size_t unfinished_part(std::string_view text) const { return parts_.unfinished(text); }
  /// How many bytes one secret can take, with room for escapes between its characters.
  size_t reach() const { return 1024 + 32 * longest_; }

 private:
  /// One spelling of a secret.
  struct Needle {
    std::string bytes;
    std::string placeholder;
    /// It has no white space, and is looked for in text that has none either.
    bool squeezed = false;
    bool base64 = false;
    /// The base64 digit before or after it holds some of the secret's bits too.
    bool shares_first = false;
    bool shares_last = false;
    bool whole_word = false;
  };

  void add_needle(Needle needle);
  void add_base64(std::string_view value, const Marks& marks);
  void add_parts(std::string_view value, const Marks& marks, size_t shortest);
  Edits find_start_at_end(std::string_view text) const;

  std::vector<Needle> needles_;
  SecretParts parts_;
  size_t longest_ = 0;
};

}  // namespace retake::normalize
