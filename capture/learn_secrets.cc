#include "capture/learn_secrets.h"

#include "fsdiff/effects.h"

namespace retake::capture {
namespace {

/// Of each stream, and of all files together. Bulk output is not worth a second reading.
constexpr size_t kMostBytesLearnedFrom = 256 << 10;

std::string start_of_lines(const std::vector<Line>& lines) {
  std::string text;
  for (const Line& line : lines) {
    if (text.size() >= kMostBytesLearnedFrom) break;
    text.append(line.text).push_back('\n');
  }
  return text;
}

}  // namespace

normalize::Normalizer learn_secrets(const normalize::Normalizer& normalizer,
                                    const Observation& observation) {
  std::vector<std::string> values;
  const auto learn = [&](std::string_view text) {
    if (text.size() > kMostBytesLearnedFrom) {
      text = text.substr(0, text.rfind('\n', kMostBytesLearnedFrom) + 1);
    }
    if (text.empty()) return;
    for (std::string& value : normalizer.undeclared_secrets(text)) {
      values.push_back(std::move(value));
    }
  };
  for (const ObservedCommand& command : observation.commands) {
    learn(command.output.out);
    learn(command.output.err);
    learn(start_of_lines(command.output.transcript));
  }
  for (const RawScreen& snapshot : observation.snapshots) {
    learn(start_of_lines(snapshot.screen.lines));
  }
  for (const std::string& text : fsdiff::texts_to_learn_from(
           observation.files_before, observation.files_after, kMostBytesLearnedFrom)) {
    learn(text);
  }
  return normalizer.with_learned(values);
}

}  // namespace retake::capture
