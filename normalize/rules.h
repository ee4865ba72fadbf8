#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "normalize/edits.h"
#include "normalize/finders/credential_values.h"
#include "normalize/finders/numbers.h"
#include "normalize/finders/paths.h"
#include "normalize/finders/pattern.h"
#include "normalize/finders/secrets.h"
#include "normalize/identities.h"
#include "normalize/normalizer.h"
#include "normalize/placeholders.h"

namespace retake::normalize {

/// How far normalizing goes. Each replaces all that those before it do.
enum class Level {
  kDeclared,
  kSecrets,
  kBinary,      ///< Paths and the run id. No escapes are decoded.
  kPatterns,    ///< Pids, ports and patterns.
  kEverything,  ///< Presets.
  kAsDrawn,     ///< The same, blind to colour codes, as for the text that a terminal would show.
};

/// The passes of normalizing, and their order.
class Rules {
 public:
  explicit Rules(const RunValues& context) : numbers_(context) {}
  static Result<std::shared_ptr<const Rules>> create(RunValues context);

  /// The result refers to `text`.
  EditedText apply(std::string_view text, Level extent,
                   Completeness ending = Completeness::kWhole) const;
  /// Every secret, declared or not, in order.
  Edits find_secrets(std::string_view text, Level extent = Level::kSecrets) const;
  /// Those that their shape or their place gives away, in order.
  Edits find_undeclared(std::string_view text) const;
  void learn(const std::vector<std::string>& values);
  bool as_version_1() const { return as_version_1_; }
  bool can_keep_identities() const;
  /// From the first call on, the values of presets are numbered.
  void learn_identities(std::string_view text);
  const std::map<std::string, std::string>& named_secrets() const { return named_secrets_; }
  /// From where on more text could show `text` to hold a secret, else the text's size.
  size_t undecided(std::string_view text) const;
  /// Where a secret may start that the end of `text` cuts short, else the text's size.
  size_t unfinished_secret(std::string_view text) const;
  /// How many bytes one secret can take.
  size_t secret_reach() const;
  /// Whether a path starts in `left` and goes on in `right`.
  bool path_spans(std::string_view left, std::string_view right) const;
  int character_width(char32_t code) const { return width_ ? width_(code) : 1; }
  std::vector<std::string> warnings() const;

 private:
  Edits find_declared(std::string_view text, Level extent) const;
  Edits find_shapes(std::string_view text, Level extent) const;
  Edits find_placed(std::string_view text) const;
  Edits find_learned(std::string_view text, Level extent) const;
  Edits outside_placeholders(Edits edits, std::string_view text) const;
  void replace_run_values(EditedText& draft, Level extent) const;
  void add_secrets(const RunValues& context);
  Edits find_run_id(std::string_view text) const;
  Edits find_cut_secret(std::string_view text) const;

  Placeholders placeholders_;
  Secrets secrets_;
  std::map<std::string, std::string> named_secrets_;
  Secrets learned_;
  std::set<std::string> learned_values_;
  SpelledValues spelled_;
  bool tokens_ = true;
  bool as_version_1_ = false;
  Paths paths_;
  std::string run_id_;
  std::map<std::string, std::string> stored_;
  Numbers numbers_;
  std::vector<Pattern> patterns_;
  std::vector<size_t> presets_;
  std::map<size_t, Identities> identities_;  ///< By preset.
  std::function<int(char32_t)> width_;
  std::vector<std::string> short_secrets_;
};

}  // namespace retake::normalize
