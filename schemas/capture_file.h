#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "schemas/capture.h"

namespace retake {

/// Without evidence it is a baseline: equal captures give equal bytes, so where this text equals a
/// baseline's, that baseline need not be read.
std::string write_capture(const Capture& given, bool with_evidence);

/// Whether the text starts as write_capture's does for the current format and no pins, so that a
/// run needs nothing from it. Nothing is parsed.
bool starts_as_plain_capture(std::string_view text);

/// Reads retake's format and REA's version 2. An error is bad input, and names every problem with
/// its file, line, column and key. That for a newer version of the format has ENOTSUP.
Result<Capture> read_capture(const std::string& path);
/// As read_capture, for text in UTF-8. `name` is for messages.
Result<Capture> parse_capture(std::string_view text, const std::string& name);

/// Needs the full evidence. Where version 2 cannot describe the run truthfully, the error says why.
Result<std::string> write_rea_v2(const Capture& capture);

/// "0-5 bold red; 7-9 faint": half-open ranges of characters.
std::string styles_text(const Line& line);

}  // namespace retake
