#include "base/regex.h"

#include <re2/re2.h>

#include "base/text.h"

namespace retake {

Result<Regex> Regex::compile(std::string_view pattern) {
  constexpr std::string_view kMultiLine = "(?m)";
  RE2::Options options;
  options.set_log_errors(false);
  auto engine = std::make_shared<const RE2>(std::string(kMultiLine).append(pattern), options);
  if (!engine->ok()) {
    return fail(Status::kBadInput, "not a valid RE2 expression: {}",
                printable(replace_all(engine->error(), kMultiLine, "")));
  }
  return Regex(std::move(engine));
}

std::string Regex::quote(std::string_view text) {
  return RE2::QuoteMeta({text.data(), text.size()});
}

std::optional<Regex::Match> Regex::search(std::string_view text, size_t from) const {
  if (text.empty()) text = "";
  re2::StringPiece found;
  if (!engine_->Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, &found, 1)) {
    return std::nullopt;
  }
  const auto begin = static_cast<size_t>(found.data() - text.data());
  return Match{begin, begin + found.size()};
}

std::optional<std::string> Regex::first_group(std::string_view text) const {
  re2::StringPiece groups[2];
  const int count = engine_->NumberOfCapturingGroups() > 0 ? 2 : 1;
  if (!engine_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, groups, count))
    return std::nullopt;
  return std::string(groups[count - 1].begin(), groups[count - 1].end());
}

Result<> Regex::check_replacement(std::string_view replacement) const {
  std::string reason;
  if (engine_->CheckRewriteString({replacement.data(), replacement.size()}, &reason)) return {};
  return fail(Error{reason, Status::kBadInput});
}

}  // namespace retake
