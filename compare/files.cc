#include "compare/files.h"

#include <map>

#include "base/path.h"
#include "schemas/enum_names.h"

namespace retake::compare {
namespace {

/// Whether a limit, or a secret in a version 2 file, left the content out.
bool content_is_missing(const FileState& state) {
  return state.type == FileType::kFile && state.mode && state.sha256.empty() && !state.text;
}

void compare_states(Differ& differ, const std::string& place, FileState expected, FileState actual,
                    bool incomplete) {
  if (incomplete) expected.unreadable = actual.unreadable = false;
  if (incomplete && (content_is_missing(expected) || content_is_missing(actual))) {
    const bool sizes_are_raw = content_is_missing(expected) && content_is_missing(actual);
    for (FileState* state : {&expected, &actual}) {
      state->sha256.clear();
      state->text.reset();
      if (!sizes_are_raw) state->size.reset();
    }
  }
  if (expected == actual) return;
  const size_t first = differ.count();
  differ.value(place, describe(expected), describe(actual));
  if (expected.text && actual.text) differ.text(place, *expected.text, *actual.text);
  if (differ.count() == first) {
    differ.value(place + ", size", expected.size, actual.size);
    differ.value(place + ", sha256", expected.sha256, actual.sha256);
    differ.value(place + ", text", expected.text.has_value(), actual.text.has_value());
  }
  differ.set_verdicts(first, Verdict::kChanged);
}

/// What the file is after a run, given one of the two runs' effects: a run that has no effect on a
/// file leaves it as the other found it.
const std::optional<FileState>& state_left(const FileEffect* own, const FileEffect* other) {
  return own != nullptr ? own->after : other->before;
}

Json effect_summary(const FileEffect* effect) {
  if (effect == nullptr) return {};
  if (!effect->after) return "deleted";
  return format("{}: {}", status_word(*effect), describe(*effect->after));
}

void compare_effect(Differ differ, const std::string& place, const FileEffect* expected,
                    const FileEffect* actual, bool incomplete) {
  differ.set_path((expected != nullptr ? expected : actual)->path);
  if (expected != nullptr && actual != nullptr && status_word(*expected) == status_word(*actual)) {
    if (expected->before) {
      compare_states(differ, place + " (before the run)", *expected->before, *actual->before,
                     incomplete);
    }
    if (expected->after)
      compare_states(differ, place, *expected->after, *actual->after, incomplete);
    return;
  }
  const size_t first = differ.count();
  differ.value(place, effect_summary(expected), effect_summary(actual));
  const std::optional<FileState>& left = state_left(expected, actual);
  const std::optional<FileState>& right = state_left(actual, expected);
  if ((!left || left->text) && (!right || right->text)) {
    const std::vector<std::string> none;
    differ.text(place, left ? *left->text : none, right ? *right->text : none);
  }
  differ.set_verdicts(first, verdict_of_sides(expected != nullptr, actual != nullptr));
}

}  // namespace

UnobservedPaths::UnobservedPaths(const Capture& capture) {
  for (const Truncation& cut : capture.truncations) {
    if (cut.dimension != Dimension::kFilesystem) continue;
    (cut.limit == "file_bytes" ? over_budget_ : everywhere_) = true;
  }
  for (const Unobserved& unknown : capture.residual_unknowns) {
    if (!unknown.unread_path) continue;
    everywhere_ = everywhere_ || unknown.unread_path->empty();
    unread_.push_back(*unknown.unread_path);
  }
}

bool UnobservedPaths::covers(std::string_view path) const {
  return everywhere_ || std::any_of(unread_.begin(), unread_.end(), [&](std::string_view unread) {
           const bool is_root = unread == "." || unread == "~/." || unread.ends_with(":.");
           return is_root ? path.starts_with(unread.substr(0, unread.size() - 1))
                          : is_within(path, unread);
         });
}

bool UnobservedPaths::could_hide(const FileEffect& effect) const {
  return covers(effect.path) || (over_budget_ && effect.before && effect.after);
}

void compare_effects(Differ& differ, const std::string& prefix,
                     const std::vector<FileEffect>& expected, const std::vector<FileEffect>& actual,
                     const std::array<UnobservedPaths, 2>& blind) {
  if (expected == actual) return;
  // Several files can have one normalized name.
  std::map<std::string_view, std::array<std::vector<const FileEffect*>, 2>> by_path;
  for (const FileEffect& effect : expected) by_path[effect.path][0].push_back(&effect);
  for (const FileEffect& effect : actual) by_path[effect.path][1].push_back(&effect);

  for (const auto& [path, sides] : by_path) {
    for (size_t i = 0; i < std::max(sides[0].size(), sides[1].size()); ++i) {
      const FileEffect* left = i < sides[0].size() ? sides[0][i] : nullptr;
      const FileEffect* right = i < sides[1].size() ? sides[1][i] : nullptr;
      if (left == nullptr && blind[0].could_hide(*right)) continue;
      if (right == nullptr && blind[1].could_hide(*left)) continue;
      if (left != nullptr && right != nullptr && *left == *right) continue;
      const std::string name(path);
      compare_effect(differ.uncut(), prefix + name, left, right,
                     blind[0].may_lack_content(name) || blind[1].may_lack_content(name));
    }
  }
}

}  // namespace retake::compare
