#include "schemas/enum_names.h"

#include "base/os/signals.h"
#include "base/text.h"
#include "schemas/capture/internal.h"
#include "schemas/names.h"

namespace retake {

std::string_view name_of(Finding::Severity severity) { return word_of(kSeverityWords, severity); }

std::optional<Finding::Severity> severity_named(std::string_view name) {
  const std::vector<std::string_view> words = split(kSeverityWords, ' ');
  for (size_t i = 0; i < words.size(); ++i) {
    if (equals_ignoring_case(words[i], name)) return static_cast<Finding::Severity>(i);
  }
  return std::nullopt;
}

std::string_view name_of(Enforcement::Level level) { return word_of(kLevelWords, level); }

std::string_view name_of(EventOutcome outcome) { return word_of(kOutcomeWords, outcome); }
std::string_view name_of(FileType type) { return word_of(kFileTypeWords, type); }

std::string exit_words(const Exit& exit) {
  if (exit.code) return format("exited with code {}", *exit.code);
  return "ended by " +
         (exit.signal ? signal_name(*exit.signal) : format("retake ({})", name_of(exit.reason)));
}

std::string_view status_word(const FileEffect& effect) {
  if (!effect.before) return "created";
  return effect.after ? "modified" : "deleted";
}

}  // namespace retake
