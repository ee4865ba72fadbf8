#include "cli/record/recorded_steps.h"

#include <algorithm>

#include "base/os/signals.h"
#include "base/text.h"
#include "base/utf8.h"
#include "schemas/scenario/step_text.h"

namespace retake::cli {
namespace {

/// A shorter secret is referred to only where it is the whole text: elsewhere it is chance.
constexpr size_t kShortestSecretInText = 4;
constexpr size_t kMostKeysInStep = 10;

bool joins_step(const Step& last, const Step& next) {
  if (last.kind != next.kind || last.sensitive || next.sensitive ||
      last.wait_until_ready != next.wait_until_ready) {
    return false;
  }
  if (next.kind == Step::Kind::kPress) return last.keys.size() < kMostKeysInStep;
  if (next.kind == Step::Kind::kScroll) return (last.amount > 0) == (next.amount > 0);
  return next.kind == Step::Kind::kType;
}

std::vector<Step> joined_steps(const std::vector<Step>& steps) {
  std::vector<Step> joined;
  for (const Step& step : steps) {
    if (!joined.empty() && step.kind == Step::Kind::kResize && joined.back().kind == step.kind) {
      joined.back() = step;
    } else if (!joined.empty() && joins_step(joined.back(), step)) {
      Step& last = joined.back();
      last.text += step.text;
      last.amount += step.amount;
      last.keys.insert(last.keys.end(), step.keys.begin(), step.keys.end());
    } else {
      joined.push_back(step);
    }
  }
  return joined;
}

Json written_keys(const std::vector<Key>& keys) {
  if (keys.size() == 1) return to_string(keys[0]);
  Json names = Json::array();
  for (const Key& key : keys) names.push(to_string(key));
  return names;
}

JsonMember written_verb(const Step& step, const std::string& text) {
  switch (step.kind) {
    case Step::Kind::kType: return {"type", text};
    case Step::Kind::kPaste: return {"paste", text};
    case Step::Kind::kPress: return {"press", written_keys(step.keys)};
    case Step::Kind::kClick:
      return {"click",
              Json::object({{"column", step.position.column}, {"row", step.position.row}})};
    case Step::Kind::kScroll: return {"scroll", step.amount};
    case Step::Kind::kResize:
      return {"resize", Json::object({{"columns", step.size.columns}, {"rows", step.size.rows}})};
    case Step::Kind::kSignal: return {"signal", signal_name(static_cast<int>(step.amount))};
    case Step::Kind::kWaitText: return {"wait", text};
    case Step::Kind::kSnapshot: return {"snapshot", step.text};
    default: return {"close_stdin", true};
  }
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

RecordedSteps RecordedSteps::key_by_key() const {
  RecordedSteps spelled{.secrets = secrets};
  for (const Step& step : joined_steps(steps)) {
    if (step.kind != Step::Kind::kType || written(step.text) != literal_in_scenario(step.text)) {
      spelled.steps.push_back(step);
      continue;
    }
    for (std::string_view rest = step.text; !rest.empty();) {
      const std::string character(rest.substr(0, decode_utf8(rest).size));
      spelled.steps.push_back({.kind = Step::Kind::kPress,
                               .keys = {{character == " " ? "Space" : character}},
                               .wait_until_ready = step.wait_until_ready});
      rest.remove_prefix(character.size());
    }
  }
  return spelled;
}

Json RecordedSteps::written_steps() const {
  Json list = Json::array();
  for (const Step& step : joined_steps(steps)) {
    Json& item = list.push(Json::object({written_verb(step, written(step.text))}));
    if (step.sensitive) item.set("sensitive", true);
    if (!step.wait_until_ready) item.set("ready", false);
  }
  return list;
}

}  // namespace retake::cli
