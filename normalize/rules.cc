#include "normalize/rules.h"

#include <algorithm>

#include "base/text.h"
#include "normalize/characters.h"
#include "normalize/finders/decoding.h"
#include "normalize/finders/presets.h"
#include "normalize/finders/tokens.h"
#include "schemas/secret_marks.h"

namespace retake::normalize {

Result<std::shared_ptr<const Rules>> Rules::create(RunValues context) {
  auto rules = std::make_shared<Rules>(context);
  const Normalization& settings = context.settings;
  rules->placeholders_.add("<redacted><pid><port><run-id>");
  for (const auto& [name, value] : context.secrets) {
    const std::string placeholder = secret_mark(name);
    rules->secrets_.add(value, placeholder);
    rules->placeholders_.add(placeholder);
    const size_t size = trim(value).size();
    if (size > 0 && size < Secrets::kShortestEncoded) rules->short_secrets_.push_back(name);
  }
  for (const std::string& text : context.sensitive)
    rules->secrets_.add(text, std::string(kRedacted));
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
  rules->run_id_ = std::move(context.run_id);
  rules->width_ = std::move(context.character_width);
  return rules;
}

Edits Rules::find_shapes(std::string_view text, Level extent) const {
  if (!tokens_) return {};
  return extent == Level::kBinary ? find_plain_tokens(text) : find_tokens(text);
}

Edits Rules::find_declared(std::string_view text, Level extent) const {
  Edits edits = extent == Level::kBinary ? secrets_.find_whole(text) : secrets_.find(text);
  std::erase_if(edits, [&](const Edit& edit) {
    return placeholders_.end_of_enclosing(text, edit.begin, edit.end) != 0;
  });
  return edits;
}

Edits Rules::find_secrets(std::string_view text, Level extent) const {
  Edits edits = find_declared(text, extent);
  append_edits(edits, find_shapes(text, extent));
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
  if (ending == Completeness::kCut) draft.apply(find_cut_secret(draft.text()));
  draft.apply(find_shapes(draft.text(), extent));
  if (extent == Level::kSecrets) return draft;

  const auto pass = [&](const auto& find) {
    const Rewritten plain =
        extent == Level::kAsDrawn ? strip_escapes(draft.text(), Strip::kStyles) : Rewritten();
    draft.apply(plain.shifts.empty()
                    ? find(draft.text())
                    : through_escapes(find(plain.text), plain.shifts, draft.text()));
  };
  pass([&](std::string_view in) { return paths_.find(in); });
  draft.apply(find_run_id(draft.text()));
  if (extent == Level::kBinary) return draft;

  draft.apply(numbers_.find(draft.text()));
  for (const Pattern& pattern : patterns_) {
    pass([&](std::string_view in) { return pattern.find(in, placeholders_); });
  }
  for (const size_t preset : presets_) {
    pass([&](std::string_view in) { return find_preset(preset, in); });
  }
  return draft;
}

size_t Rules::unfinished_secret(std::string_view text) const {
  return std::min(secrets_.unfinished(text), tokens_ ? unfinished_token(text) : text.size());
}

size_t Rules::secret_reach() const { return std::max(secrets_.reach(), kLongestToken); }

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
