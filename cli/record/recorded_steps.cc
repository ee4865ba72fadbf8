#include "cli/record/recorded_steps.h"

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"
#include "cli/record/input_decoder.h"
#include "schemas/scenario/step_text.h"
#include "schemas/scenario/verbs.h"

namespace retake::cli {
namespace {

/// A shorter secret is referred to only where it is the whole text: elsewhere it is chance.
constexpr size_t kShortestSecretInText = 4;
constexpr size_t kMostKeysInStep = 10;

/// The value of one step that does what both do, or null where there is none.
Json joined_value(const Step& last, const Step& next) {
  if (last.key == next.key && next.is<verb::Resize>()) return next.value;
  if (last.key != next.key || last.sensitive || next.sensitive ||
      last.wait_until_ready != next.wait_until_ready) {
    return {};
  }
  if (next.is<verb::Type>()) return last.value.text() + next.value.text();
  if (const auto* scroll = next.as<verb::Scroll>()) {
    const std::int64_t before = last.as<verb::Scroll>()->notches;
    return (before > 0) == (scroll->notches > 0) ? Json(before + scroll->notches) : Json();
  }
  if (!next.is<verb::Press>() || last.value.items().size() >= kMostKeysInStep) return {};
  Json keys = last.value;
  for (const Json& key : next.value.items()) keys.push(key);
  return keys;
}

std::vector<Step> joined_steps(const std::vector<Step>& steps) {
  std::vector<Step> joined;
  for (const Step& step : steps) {
    Json value = joined.empty() ? Json() : joined_value(joined.back(), step);
    if (value.is_null()) {
      joined.push_back(step);
      continue;
    }
    joined.back() = make_step(step.key, std::move(value));
    joined.back().wait_until_ready = step.wait_until_ready;
  }
  return joined;
}

}  // namespace

void RecordedSteps::add_secret(const std::string& value) {
  const auto has_value = [&](const Secret& secret) { return secret.value == value; };
  if (std::any_of(secrets.begin(), secrets.end(), has_value)) return;
  const std::string suffix = secrets.empty() ? "" : format("_{}", secrets.size() + 1);
  secrets.push_back({"RETAKE_PASSWORD" + suffix, value});
}

std::string RecordedSteps::written(std::string_view text) const {
  const Secret* longest = nullptr;
  for (const Secret& secret : secrets) {
    const bool found = secret.value.size() < kShortestSecretInText ? text == secret.value
                                                                   : contains(text, secret.value);
    if (found && (longest == nullptr || secret.value.size() > longest->value.size()))
      longest = &secret;
  }
  if (longest == nullptr) return literal_in_scenario(text);
  const size_t at = text.find(longest->value);
  return written(text.substr(0, at)) + "{{env." + longest->variable + "}}" +
         written(text.substr(at + longest->value.size()));
}

Json RecordedSteps::written_steps() const {
  Json list = Json::array();
  for (const Step& step : joined_steps(steps)) {
    Json value = step.value.items().size() == 1 ? step.value.items()[0] : step.value;
    if (types_text(step) || step.is<verb::Wait>()) value = written(value.text());
    Json& item = list.push(Json::object({{step.key, std::move(value)}}));
    if (step.sensitive) item.set("sensitive", true);
    if (!step.wait_until_ready) item.set("ready", false);
  }
  return list;
}

}  // namespace retake::cli
