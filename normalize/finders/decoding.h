#pragma once

#include <string>
#include <string_view>

#include "normalize/edits.h"

// Other readings of a text, in which a value can be found that the bytes themselves break up.

namespace retake::normalize {

enum class Strip {
  kStyles,     ///< Colour codes alone.
  kSequences,  ///< Every escape sequence but for the payloads of titles, links and the like.
  kStrings,    ///< Those payloads too.
};

Rewritten strip_escapes(std::string_view text, Strip what);
/// %2F and the like.
Rewritten decode_percents(std::string_view text);
/// The backslash escapes of JSON, C and shells.
Rewritten decode_backslashes(std::string_view text);

/// The control sequences in `text`, joined. They follow a placeholder, so that later text keeps its
/// colour and place.
std::string control_sequences_in(std::string_view text);
/// The end of the control sequence that `position` is inside of, else `position`.
size_t past_control_sequence(std::string_view text, size_t position);
/// Whether an escape ends at `position`: a control sequence, \n or %20. Its last character then is
/// no part of the word that follows.
bool follows_escape(std::string_view text, size_t position);
/// Where an escape starts that the end of the text cuts short, else the text's size.
size_t unfinished_escape(std::string_view text);

/// Edits found in a stripped reading of `text`, as edits of `text` itself.
Edits through_escapes(Edits edits, const OffsetMap& stripped, std::string_view text);

}  // namespace retake::normalize
