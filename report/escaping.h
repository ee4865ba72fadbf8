#pragma once

#include <string>
#include <string_view>

// Captured text stays text wherever it is shown. Every report passes it through one of these.

namespace retake::report {

/// One line without controls, direction overrides, stray bytes, or anything that XML forbids.
std::string document_line(std::string_view text);

/// As document_line, and with nothing that a CI runner would take for a command.
std::string safe_line(std::string_view text);

/// Each line made safe, put after `indent` and ended by a newline.
std::string safe_lines(std::string_view text, std::string_view indent);

/// Each line as document_line, with `&`, `<`, `>` and quotes escaped for HTML and XML.
std::string markup_text(std::string_view text);

/// Text that is already safe, in the style of the SGR parameters `sgr` where `color` is on.
std::string styled(std::string_view text, std::string_view sgr, bool color);

}  // namespace retake::report
