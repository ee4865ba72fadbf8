#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "schemas/common.h"
#include "schemas/evidence.h"
#include "schemas/line.h"

namespace retake::normalize {

/// What one run had that another would not.
struct RunValues {
  Normalization settings;
  /// An absolute path to its placeholder, such as "<working-directory>". The longest wins.
  std::map<std::string, std::string> paths;
  std::map<std::string, std::string> secrets;  ///< Name to value.
  /// Those that only their name declares; see add_secret_variables.
  std::map<std::string, std::string> secret_variables;
  /// Values that a name or a shape gave away in one place, to be "<redacted>" in every other.
  std::vector<std::string> learned;
  std::vector<std::string> sensitive;  ///< These become "<redacted>".

  /// Every pid of the run lies in this range or in `pids`. A `last_pid` below `first_pid` means
  /// that the numbers wrapped round; 0 means no range.
  int first_pid = 0;
  int last_pid = 0;
  std::set<int> pids;           ///< Those that were really seen.
  bool pids_are_exact = false;  ///< The range holds no stranger's pid.
  std::set<int> ports;
  std::string run_id;
  std::map<std::string, std::string> stored;  ///< What `store` kept: each value, and its name.
  /// What the scenario itself says, before `{{...}}` is filled in. Numbers in it stay as they are.
  std::string scenario_text;
  /// The scenario is in a file, so a value that it spells out is no secret unless declared.
  bool scenario_is_stored = true;
  /// The result will be held against a version 1 baseline, and must be spelled as that one is.
  bool as_version_1 = false;
  /// The columns that a character takes on a screen; one each where this is empty.
  std::function<int(char32_t)> character_width;
};

/// Whether a limit cut the text off. The start of a secret at its end is then dropped.
enum class Completeness { kWhole, kCut };

class Rules;

/// Turns what a run produced into what may be stored and shown. Copies share their rules, and any
/// thread may use one.
class Normalizer {
 public:
  /// Cheap unless there are patterns. Fails on a bad pattern, replacement or preset.
  static Result<Normalizer> create(RunValues context);

  std::string text(std::string_view bytes, Completeness ending = Completeness::kWhole) const;
  /// A file's name, with `*` for each part that may have been drawn by chance: `tmp.*`.
  std::string temporary_name(std::string_view name) const;
  /// A command line, in which a flag such as `--password` gives the next word away.
  std::vector<std::string> words(std::vector<std::string> words) const;
  /// Removes secrets, declared or not, and nothing else.
  std::string secrets_only(std::string_view bytes,
                           Completeness ending = Completeness::kWhole) const;
  std::vector<std::string> secrets_only(std::vector<std::string> words) const;
  /// Removes the secrets whose values were given, and looks for no others.
  std::string declared_only(std::string_view bytes) const;
  /// For bytes that are no text: replaces secrets, token shapes, paths and the run id.
  std::string binary(std::string_view bytes) const;
  /// A placeholder takes the style of the first character that it stands for.
  Line joined_lines(Line joined, Completeness ending = Completeness::kWhole) const;
  std::vector<Line> lines(const std::vector<Line>& lines,
                          Completeness ending = Completeness::kWhole) const;
  /// A line that changed is wrapped anew, and the cursor moves with its text.
  Screen screen(const RawScreen& raw, Completeness ending = Completeness::kWhole) const;
  /// Each stream is normalized as a whole, and a frame may be left empty.
  std::vector<Frame> frames(std::vector<Frame> frames,
                            Completeness ending = Completeness::kWhole) const;
  std::vector<Frame> frames_without_secrets(std::vector<Frame> frames, Completeness ending) const;

  /// The values that their shape or their place in `bytes` gives away, as they are written there.
  std::vector<std::string> undeclared_secrets(std::string_view bytes) const;
  /// One that also removes those of `values` that cannot be ordinary text, wherever they stand.
  Normalizer with_learned(const std::vector<std::string>& values) const;
  /// Whether `with_identities` would change anything.
  bool can_keep_identities() const;
  /// One that numbers UUIDs and addresses as they first appear in `in_order`, and then in `others`,
  /// whose order does not matter.
  Normalizer with_identities(const std::vector<std::string_view>& in_order,
                             std::vector<std::string> others) const;
  bool as_version_1() const;
  /// Name to value, for each secret that becomes "<secret:NAME>".
  const std::map<std::string, std::string>& named_secrets() const;

  bool holds_secret(std::string_view bytes) const;
  /// For text too long to hold: how much of this start of it can be normalized without the rest.
  size_t split_point(std::string_view bytes) const;
  /// About the patterns and secrets, from all that was normalized so far.
  std::vector<std::string> warnings() const;

 private:
  friend class SecretStream;
  explicit Normalizer(std::shared_ptr<const Rules> rules) : rules_(std::move(rules)) {}
  std::shared_ptr<const Rules> rules_;
};

/// Removes secrets from output as it comes, holding back only what may be the start of one.
class SecretStream {
 public:
  explicit SecretStream(Normalizer normalizer) : normalizer_(std::move(normalizer)) {}
  /// What is safe to show now.
  std::string push(std::string_view bytes);
  /// The rest.
  std::string finish(Completeness ending = Completeness::kWhole);

 private:
  std::string show(size_t size, Completeness ending);

  Normalizer normalizer_;
  /// Starts with the end of what was shown, which may name the value that follows.
  std::string held_;
  size_t shown_ = 0;
};

}  // namespace retake::normalize
