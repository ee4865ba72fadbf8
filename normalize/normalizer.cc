#include "normalize/normalizer.h"

#include <algorithm>

#include "normalize/characters.h"
#include "normalize/finders/decoding.h"
#include "normalize/finders/randomness.h"
#include "normalize/joined_lines.h"
#include "normalize/rules.h"

namespace retake::normalize {
namespace {

/// `position`, or the start of the secret that it would cut in two.
size_t before_secret_at(size_t position, const Edits& secrets) {
  for (const Edit& secret : secrets) {
    if (secret.begin < position && position < secret.end) return secret.begin;
  }
  return position;
}

/// Small data gets every reading, since that costs little.
Level extent_for(std::string_view bytes) {
  const bool is_bulk = bytes.size() > 4096 && bytes.find('\0') != kNowhere;
  return is_bulk ? Level::kBinary : Level::kSecrets;
}

void normalize_stream(std::vector<Frame>& frames, const std::string& program, Frame::Stream stream,
                      const Rules& rules, Level level, Completeness ending) {
  std::string joined;
  for (const Frame& frame : frames) {
    if (frame.stream == stream && frame.program == program) joined += frame.data;
  }
  if (joined.empty()) return;
  const EditedText draft = rules.apply(joined, level, ending);
  const std::string_view text = draft.text();
  size_t old_end = 0;
  size_t begin = 0;
  for (Frame& frame : frames) {
    if (frame.stream != stream || frame.program != program) continue;
    old_end += frame.data.size();
    size_t end = std::max(begin, draft.forward(old_end));
    // A character that a read cut in two goes with its first byte.
    for (int i = 0; i < 3 && (byte_at(text, end) & 0xC0) == 0x80; ++i) ++end;
    frame.data = text.substr(begin, end - begin);
    begin = end;
  }
}

std::vector<Frame> normalize_frames(std::vector<Frame> frames, const Rules& rules, Level level,
                                    Completeness ending) {
  std::set<std::pair<std::string, Frame::Stream>> streams;
  for (const Frame& frame : frames) {
    if (frame.stream != Frame::Stream::kResize) streams.emplace(frame.program, frame.stream);
  }
  for (const auto& [program, stream] : streams)
    normalize_stream(frames, program, stream, rules, level, ending);
  return frames;
}

std::vector<std::string> normalize_words(std::vector<std::string> words, const Rules& rules,
                                         Level level) {
  std::string flag;
  for (std::string& word : words) {
    const bool is_value = !flag.empty() && !word.starts_with('-');
    const std::string start = is_value ? format(" {} ", flag) : "";
    flag = word.starts_with('-') && word.size() < 64 ? word : "";
    word = rules.apply(word, level).take();
    if (!is_value) continue;
    const std::string line = start + word;
    for (const Edit& edit : rules.find_undeclared(line)) {
      if (edit.begin < start.size()) continue;
      word = line.substr(start.size(), edit.begin - start.size()) + edit.replacement;
      break;
    }
  }
  return words;
}

}  // namespace

Result<Normalizer> Normalizer::create(RunValues context) {
  RETAKE_ASSIGN(auto rules, Rules::create(std::move(context)));
  return Normalizer(std::move(rules));
}

std::string Normalizer::text(std::string_view bytes, Completeness ending) const {
  return rules_->apply(bytes, Level::kEverything, ending).take();
}

std::string Normalizer::secrets_only(std::string_view bytes, Completeness ending) const {
  return rules_->apply(bytes, Level::kSecrets, ending).take();
}

std::string Normalizer::temporary_name(std::string_view name) const {
  // Secrets go first and the other rules last, since those would match a random part only at times.
  return text(without_random_parts(secrets_only(name)));
}

std::vector<std::string> Normalizer::words(std::vector<std::string> words) const {
  return normalize_words(std::move(words), *rules_, Level::kEverything);
}

std::vector<std::string> Normalizer::secrets_only(std::vector<std::string> words) const {
  return normalize_words(std::move(words), *rules_, Level::kSecrets);
}

std::string Normalizer::declared_only(std::string_view bytes) const {
  return rules_->apply(bytes, Level::kDeclared).take();
}

std::vector<std::string> Normalizer::undeclared_secrets(std::string_view bytes) const {
  const std::string text = declared_only(bytes);
  const Rewritten plain = strip_escapes(text, Strip::kStyles);
  const std::string_view searched = plain.shifts.empty() ? text : plain.text;
  std::vector<std::string> values;
  for (const Edit& edit : rules_->find_undeclared(searched)) {
    values.emplace_back(searched.substr(edit.begin, edit.end - edit.begin));
  }
  return values;
}

Normalizer Normalizer::with_learned(const std::vector<std::string>& values) const {
  if (values.empty()) return *this;
  auto rules = std::make_shared<Rules>(*rules_);
  rules->learn(values);
  return Normalizer(std::move(rules));
}

bool Normalizer::can_keep_identities() const { return rules_->can_keep_identities(); }

Normalizer Normalizer::with_identities(const std::vector<std::string_view>& in_order,
                                       std::vector<std::string> others) const {
  constexpr int kRounds = 3;
  if (!can_keep_identities()) return *this;
  auto rules = std::make_shared<Rules>(*rules_);
  rules->learn_identities("");
  for (const std::string_view text : in_order) rules->learn_identities(text);
  // The others go in the order of their normalized text. Those that are alike have no order, until
  // the numbers learned from the rest tell them apart.
  for (int round = 0; round < kRounds && !others.empty(); ++round) {
    std::map<std::string, std::vector<std::string>> alike;
    for (std::string& text : std::exchange(others, {})) {
      std::vector<std::string>& group = alike[rules->apply(text, Level::kEverything).take()];
      group.push_back(std::move(text));
    }
    for (auto& [normal, group] : alike) {
      if (group.size() == 1) rules->learn_identities(group[0]);
      if (group.size() > 1) std::move(group.begin(), group.end(), std::back_inserter(others));
    }
  }
  return Normalizer(std::move(rules));
}

bool Normalizer::as_version_1() const { return rules_->as_version_1(); }

const std::map<std::string, std::string>& Normalizer::named_secrets() const {
  return rules_->named_secrets();
}

std::string Normalizer::binary(std::string_view bytes) const {
  return rules_->apply(bytes, Level::kBinary).take();
}

Line Normalizer::joined_lines(Line joined, Completeness ending) const {
  const EditedText draft = rules_->apply(joined.text, Level::kEverything, ending);
  if (draft.changed()) joined = restyle(draft, joined.styles);
  normalize_links(joined, *rules_);
  return joined;
}

std::vector<Line> Normalizer::lines(const std::vector<Line>& lines, Completeness ending) const {
  if (lines.empty()) return {};
  return split_at_newlines(joined_lines(join_lines(lines), ending));
}

std::vector<Frame> Normalizer::frames(std::vector<Frame> frames, Completeness ending) const {
  return normalize_frames(std::move(frames), *rules_, Level::kAsDrawn, ending);
}

std::vector<Frame> Normalizer::frames_without_secrets(std::vector<Frame> frames,
                                                      Completeness ending) const {
  return normalize_frames(std::move(frames), *rules_, Level::kSecrets, ending);
}

bool Normalizer::holds_secret(std::string_view bytes) const {
  return !rules_->find_secrets(bytes, extent_for(bytes)).empty();
}

size_t Normalizer::split_point(std::string_view bytes) const {
  const size_t reach = rules_->secret_reach();
  if (bytes.size() <= 4 * reach) return 0;
  const size_t from = bytes.size() - 3 * reach;
  const std::string_view tail = bytes.substr(from);
  const std::string_view choices = tail.substr(reach, reach);
  size_t last = choices.rfind('\n');
  if (last == kNowhere) last = choices.find_last_of(std::string_view("\0 ,\"", 4));
  const size_t point = last == kNowhere ? 2 * reach : reach + last + 1;
  return from + before_secret_at(point, rules_->find_secrets(tail, extent_for(tail)));
}

std::vector<std::string> Normalizer::warnings() const { return rules_->warnings(); }

std::string SecretStream::push(std::string_view bytes) {
  held_ += bytes;
  const Rules& rules = *normalizer_.rules_;
  size_t safe = rules.undecided(held_);
  if (safe < held_.size()) {
    // What is held back must not part a finished token from the word that gives it away.
    safe = std::min(safe, rules.unfinished_secret(std::string_view(held_).substr(0, safe)));
    safe = before_secret_at(safe, rules.find_secrets(held_));
  }
  return safe > shown_ ? show(safe, Completeness::kWhole) : "";
}

std::string SecretStream::finish(Completeness ending) {
  std::string rest = show(held_.size(), ending);
  held_.clear();
  shown_ = 0;
  return rest;
}

std::string SecretStream::show(size_t size, Completeness ending) {
  constexpr size_t kContext = 256;
  const EditedText draft =
      normalizer_.rules_->apply(std::string_view(held_).substr(0, size), Level::kSecrets, ending);
  std::string text(draft.text().substr(draft.forward(shown_, OffsetMap::Side::kBegin)));
  shown_ = std::min(size, kContext);
  held_.erase(0, size - shown_);
  return text;
}

}  // namespace retake::normalize
