#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_layout.h"
#include "schemas/capture.h"

// What the readers and writers of both capture formats share.

namespace retake {

inline constexpr const char* kCaptureFormatName = "retake.capture";
inline constexpr int kReaVersion = 2;

// The words for each enum, in its order.
inline constexpr const char* kFileTypeWords = "file directory symlink other";
inline constexpr const char* kSeverityWords = "info low medium high critical";
inline constexpr const char* kStreamWords = "terminal stdout stderr resize";
inline constexpr const char* kOutcomeWords =
    "matched unmatched script_exhausted disconnected too_large malformed incomplete unresolved "
    "reset closed_mid_body stalled refused";
inline constexpr const char* kLevelWords = "enforced best_effort not_enforced";

std::string_view word_at(std::string_view words, size_t index);
template <typename Enum>
std::string_view word_of(std::string_view words, Enum value) {
  return word_at(words, static_cast<size_t>(value));
}

/// False where `text` is not what styles_text writes for a line with this text.
bool parse_styles(std::string_view text, Line& line);

void write_line(JsonLayout& out, const Line& line);
void write_exit(JsonLayout& out, const Exit& exit);
/// With its key. REA has the keys of `version` 1.
void write_unknowns(JsonLayout& out, const std::vector<Unobserved>& unknowns, int version);
void write_file_record(JsonLayout& out, const FileRecord& record);

}  // namespace retake
