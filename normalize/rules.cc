#include "normalize/rules.h"

#include <algorithm>

#include "base/text.h"
#include "normalize/characters.h"
#include "normalize/finders/decoding.h"
#include "normalize/finders/fields.h"
#include "normalize/finders/logins.h"
#include "normalize/finders/presets.h"
#include "normalize/finders/randomness.h"
#include "normalize/finders/stored.h"
#include "normalize/finders/tokens.h"
#include "schemas/secret_marks.h"

namespace retake::normalize {
namespace {

/// Those of `edits` that are no mere part of one of `others`. Both are in order.
Edits outside_of(Edits edits, const Edits& others) {
  auto other = others.begin();
  std::erase_if(edits, [&](const Edit& edit) {
    while (other != others.end() && other->end <= edit.begin) ++other;
    return other != others.end() && other->begin <= edit.begin && edit.end <= other->end &&
           other->end - other->begin > edit.end - edit.begin;
  });
  return edits;
}

}  // namespace

Result<std::shared_ptr<const Rules>> Rules::create(RunValues context) {
  auto rules = std::make_shared<Rules>(context);
  const Normalization& settings = context.settings;
  rules->placeholders_.add("<redacted><pid><port><run-id>");
  rules->as_version_1_ = context.as_version_1;
  rules->add_secrets(context);
  for (const auto& [path, placeholder] : context.paths) {
    if (settings.paths) rules->paths_.add(path, placeholder);
    rules->placeholders_.add(placeholder);
  }
  for (const Normalization::Pattern& source : settings.patterns) {
    RETAKE_ASSIGN(Pattern pattern, Pattern::compile(source));
    rules->patterns_.push_back(std::move(pattern));
    rules->placeholders_.add(source.replacement);
  }
  for (const std::string& name : settings.presets) {
    const size_t preset = std::find(std::begin(kPresetNames), std::end(kPresetNames), name) -
                          std::begin(kPresetNames);
    if (preset == std::size(kPresetNames)) {
      return fail(Status::kBadInput, "normalization.presets: there is no `{}`", printable(name));
    }
    rules->presets_.push_back(preset);
    rules->placeholders_.add(kPresetPlaceholders[preset]);
  }
  std::sort(rules->presets_.begin(), rules->presets_.end());
  rules->tokens_ = settings.tokens;
  if (context.scenario_is_stored) rules->spelled_ = SpelledValues(std::move(context.scenario_text));
  for (const auto& [value, name] : context.stored) rules->placeholders_.add("<" + name + ">");
  rules->stored_ = std::move(context.stored);
  rules->run_id_ = std::move(context.run_id);
  rules->width_ = std::move(context.character_width);
  return rules;
}

void Rules::add_secrets(const RunValues& context) {
  const Secrets::Marks unnamed{std::string(kRedacted), std::string(kRedacted)};
  const auto marks_for = [&](const std::string& name, const std::string& value) {
    const Secrets::Marks marks{secret_mark(name), secret_part_mark(name)};
    placeholders_.add(marks.whole + marks.part);
    named_secrets_[name] = value;
    return marks;
  };
  for (const auto& [name, value] : context.secrets) {
    secrets_.add(value, marks_for(name, value));
    const size_t size = trim(value).size();
    if (size > 0 && size < Secrets::kShortestEncoded) short_secrets_.push_back(name);
  }
  for (const std::string& text : context.sensitive) secrets_.add(text, unnamed);
  for (const auto& [name, value] : context.secret_variables) {
    const Secrets::Marks marks = marks_for(name, value);
    // Version 1 left these to shapes and patterns.
    if (as_version_1_) {
      learned_.add_undeclared(value, unnamed);
    } else {
      secrets_.add_undeclared(value, marks);
    }
  }
  learn(context.learned);
}

void Rules::learn(const std::vector<std::string>& values) {
  constexpr size_t kMostLearned = 64;
  for (const std::string& value : values) {
    if (learned_values_.size() >= kMostLearned) return;
    // A password such as `postgres` is a word in most other places.
    const bool is_distinct = looks_random(value) || value.size() >= 16 ||
                             std::any_of(value.begin(), value.end(), is_digit);
    const size_t shortest = std::all_of(value.begin(), value.end(), is_digit) ? 12 : 7;
    if (value.size() < shortest || !is_distinct || contains(value, "\n")) continue;
    if (!learned_values_.insert(value).second) continue;
    // Web tokens all start alike, and the words of a passphrase are words.
    const bool has_own_parts = !value.starts_with("eyJ") && has_random_run(value, 10);
    learned_.add_as_written(value,
                            {std::string(kRedacted), std::string(has_own_parts ? kRedacted : "")});
  }
}

bool Rules::can_keep_identities() const {
  return !as_version_1_ && std::any_of(presets_.begin(), presets_.end(), has_identity);
}

void Rules::learn_identities(std::string_view text) {
  // What a pattern replaces may vary in any way, and so must take no number.
  const EditedText draft = apply(text, Level::kPatterns);
  for (const size_t preset : presets_) {
    if (has_identity(preset))
      identities_[preset].learn(find_preset(preset, draft.text()), draft.text());
  }
}

Edits Rules::find_shapes(std::string_view text, Level extent) const {
  if (!tokens_) return {};
  const auto find = [&](std::string_view in) { return find_tokens(in, spelled_, as_version_1_); };
  Edits edits = find(text);
  const Rewritten plain =
      extent == Level::kBinary ? Rewritten() : strip_escapes(text, Strip::kStyles);
  if (plain.shifts.empty()) return edits;
  Edits styled = through_escapes(find(plain.text), plain.shifts, text);
  append_edits(styled, std::move(edits));
  return styled;
}

Edits Rules::find_placed(std::string_view text) const {
  if (!tokens_) return {};
  const Rewritten plain = strip_escapes(text, Strip::kStyles);
  const std::string_view in = plain.shifts.empty() ? text : plain.text;
  Edits edits = find_credential_fields(in);
  append_edits(edits, find_login_passwords(in));
  std::erase_if(edits, [&](const Edit& edit) {
    const std::string_view value = in.substr(edit.begin, edit.end - edit.begin);
    return spelled_.has(value) || (!run_id_.empty() && contains(value, run_id_));
  });
  return plain.shifts.empty() ? edits : through_escapes(std::move(edits), plain.shifts, text);
}

Edits Rules::outside_placeholders(Edits edits, std::string_view text) const {
  std::erase_if(edits, [&](const Edit& edit) {
    return placeholders_.end_of_enclosing(text, edit.begin, edit.end) != 0;
  });
  return edits;
}

Edits Rules::find_declared(std::string_view text, Level extent) const {
  return outside_placeholders(
      extent == Level::kBinary ? secrets_.find_whole(text) : secrets_.find(text), text);
}

Edits Rules::find_learned(std::string_view text, Level extent) const {
  if (extent == Level::kBinary) return outside_placeholders(learned_.find_whole(text), text);
  Edits edits = find_placed(text);
  append_edits(edits, outside_placeholders(learned_.find(text), text));
  return edits;
}

Edits Rules::find_undeclared(std::string_view text) const {
  Edits edits = find_shapes(text, Level::kSecrets);
  append_edits(edits, find_placed(text));
  merge_overlaps(edits);
  return edits;
}

Edits Rules::find_secrets(std::string_view text, Level extent) const {
  Edits edits = find_declared(text, extent);
  append_edits(edits, find_shapes(text, extent));
  append_edits(edits, find_learned(text, extent));
  merge_overlaps(edits);
  return edits;
}

Edits Rules::find_run_id(std::string_view text) const {
  Edits edits;
  if (run_id_.empty()) return edits;
  for (size_t at = find_bytes(text, run_id_); at != kNowhere;
       at = find_bytes(text, run_id_, at + run_id_.size())) {
    edits.push_back({at, at + run_id_.size(), "<run-id>"});
  }
  return edits;
}

Edits Rules::find_cut_secret(std::string_view text) const {
  // The empty rows of a screen follow the place where its output was cut.
  const size_t end = skip_back_while(text, text.size(), is_blank);
  const size_t begin = unfinished_secret(text.substr(0, end));
  return begin < end ? Edits{{begin, end, ""}} : Edits{};
}

EditedText Rules::apply(std::string_view text, Level extent, Completeness ending) const {
  EditedText draft(text);
  // A declared secret goes first, so that it keeps its name where it also has a token's shape.
  draft.apply(find_declared(text, extent));
  if (extent == Level::kDeclared) return draft;
  if (ending == Completeness::kCut) draft.apply(find_cut_secret(draft.text()));
  draft.apply(find_shapes(draft.text(), extent));
  if (extent > Level::kSecrets) replace_run_values(draft, extent);
  if (extent == Level::kPatterns) return draft;
  // These go last, so that `token=<uuid>` and `key_file=<working-directory>/a` keep their meaning.
  draft.apply(find_learned(draft.text(), extent));
  return draft;
}

void Rules::replace_run_values(EditedText& draft, Level extent) const {
  const auto pass = [&](const auto& find) {
    const Rewritten plain =
        extent == Level::kAsDrawn ? strip_escapes(draft.text(), Strip::kStyles) : Rewritten();
    draft.apply(plain.shifts.empty()
                    ? find(draft.text())
                    : through_escapes(find(plain.text), plain.shifts, draft.text()));
  };
  // A stored value may hold a path, or be a part of one.
  if (!stored_.empty()) {
    pass([&](std::string_view in) {
      return outside_of(find_stored(in, stored_, placeholders_), paths_.find(in));
    });
  }
  pass([&](std::string_view in) { return paths_.find(in); });
  draft.apply(find_run_id(draft.text()));
  if (extent == Level::kBinary) return;

  draft.apply(numbers_.find(draft.text()));
  for (const Pattern& pattern : patterns_) {
    pass([&](std::string_view in) { return pattern.find(in, placeholders_); });
  }
  if (extent == Level::kPatterns) return;
  for (const size_t preset : presets_) {
    const auto identities = identities_.find(preset);
    pass([&](std::string_view in) {
      Edits found = find_preset(preset, in);
      return identities == identities_.end() ? found
                                             : identities->second.numbered(std::move(found), in);
    });
  }
}

size_t Rules::unfinished_secret(std::string_view text) const {
  const size_t known = std::min(secrets_.unfinished(text), learned_.unfinished(text));
  return tokens_ ? std::min({known, unfinished_token(text), unfinished_url_password(text)}) : known;
}

size_t Rules::undecided(std::string_view text) const {
  const size_t start = std::min(unfinished_secret(text), secrets_.unfinished_part(text));
  if (!tokens_) return start;
  const size_t from = text.size() - std::min(text.size(), kLongestToken);
  const Rewritten plain = strip_escapes(text.substr(from), Strip::kStyles);
  const std::string_view tail = plain.shifts.empty() ? text.substr(from) : plain.text;
  // The last word may be a URL that has yet to reach its "@".
  const size_t word = skip_back_while(tail, tail.size(), [](char c) { return !is_blank(c); });
  const size_t url = tail.find("://", word);
  const size_t open =
      std::min(open_credential_field(tail), url == kNowhere ? tail.size() : url + 3);
  return open < tail.size() ? std::min(start, from + plain.shifts.old_begin(open)) : start;
}

size_t Rules::secret_reach() const {
  return std::max({secrets_.reach(), learned_.reach(), kLongestToken});
}

bool Rules::path_spans(std::string_view left, std::string_view right) const {
  const Edits found = paths_.find(std::string(left).append(right));
  return std::any_of(found.begin(), found.end(), [&](const Edit& edit) {
    return edit.begin < left.size() && edit.end > left.size();
  });
}

std::vector<std::string> Rules::warnings() const {
  std::vector<std::string> warnings;
  for (const std::string& name : short_secrets_) {
    warnings.push_back(format(
        "the secret {} is so short that ordinary text will be taken for it, and its encoded forms "
        "are not looked for",
        name));
  }
  for (const Pattern& pattern : patterns_) {
    const std::string warning = pattern.warning();
    if (!warning.empty()) warnings.push_back(apply(warning, Level::kSecrets).take());
  }
  return warnings;
}

}  // namespace retake::normalize
