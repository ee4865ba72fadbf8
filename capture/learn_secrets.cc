#include "capture/learn_secrets.h"

#include <algorithm>
#include <deque>

#include "fsdiff/effects.h"

namespace retake::capture {
namespace {

/// Of each stream, and of all files together. Bulk output is not worth a second search for secrets.
constexpr size_t kMostBytesLearnedFrom = 256 << 10;

std::string start_of_lines(const std::vector<Line>& lines, size_t most_bytes) {
  std::string text;
  for (const Line& line : lines) {
    if (text.size() >= most_bytes) break;
    text.append(line.text).push_back('\n');
  }
  return text;
}

}  // namespace

normalize::Normalizer learn_secrets(const normalize::Normalizer& normalizer,
                                    const Observation& observation) {
  const size_t most = normalizer.can_keep_identities() ? std::string::npos : kMostBytesLearnedFrom;
  std::deque<std::string> drawn;
  std::vector<std::string_view> outputs;
  for (const ObservedOutput* output : observation.outputs()) {
    outputs.insert(outputs.end(), {output->transcript.text, output->out, output->err});
    for (const ScreenShot& shot : output->screens) {
      outputs.emplace_back(drawn.emplace_back(start_of_lines(shot.raw.screen.lines, most)));
    }
  }
  for (const ObservedOutput* output : observation.outputs()) {
    std::string& text = drawn.emplace_back(start_of_lines(output->erased, most));
    for (const ScreenShot& shot : output->step_screens) {
      if (text.size() < most) text += start_of_lines(shot.raw.screen.lines, most);
    }
    for (const std::string& request : output->requests) text.append(request) += '\n';
    outputs.emplace_back(text);
  }
  fsdiff::SmallTexts files =
      fsdiff::small_texts(observation.files_before, observation.files_after, kMostBytesLearnedFrom);

  std::vector<std::string> secrets;
  const auto learn = [&](std::string_view text) {
    if (text.size() > kMostBytesLearnedFrom) {
      text = text.substr(0, text.rfind('\n', kMostBytesLearnedFrom) + 1);
    }
    if (text.empty()) return;
    for (std::string& value : normalizer.undeclared_secrets(text))
      secrets.push_back(std::move(value));
  };
  std::for_each(outputs.begin(), outputs.end(), learn);
  std::for_each(files.texts.begin(), files.texts.end(), learn);
  // Which files fit depends on their real names, and numbers must not.
  if (!files.is_all) files.texts.clear();
  return normalizer.with_learned(secrets).with_identities(outputs, std::move(files.texts));
}

}  // namespace retake::capture
