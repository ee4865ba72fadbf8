#include "normalize/identities.h"

#include "base/format.h"
#include "base/text.h"

namespace retake::normalize {
namespace {

std::string identity_of(const Edit& edit, std::string_view text) {
  return to_lower(text.substr(edit.begin, edit.end - edit.begin));
}

}  // namespace

void Identities::learn(const Edits& found, std::string_view text) {
  for (const Edit& edit : found) numbers_.emplace(identity_of(edit, text), numbers_.size() + 1);
}

Edits Identities::numbered(Edits found, std::string_view text) const {
  std::map<std::string, size_t> others;
  for (Edit& edit : found) {
    const std::string value = identity_of(edit, text);
    const auto known = numbers_.find(value);
    const size_t number =
        known != numbers_.end()
            ? known->second
            : others.emplace(value, numbers_.size() + others.size() + 1).first->second;
    if (number > 1) edit.replacement.insert(edit.replacement.size() - 1, format("-{}", number));
  }
  return found;
}

}  // namespace retake::normalize
