#include "capture/network/new_cassette.h"

#include "base/os/files.h"

namespace retake::capture {

Result<NewCassette> make_new_cassette(const NetworkPlan& plan, replay::Dispatcher& dispatcher) {
  const Result<std::string> old = read_file(plan.cassette_path, replay::kMaxCassetteBytes);
  NewCassette made{plan.cassette_path};
  if (!dispatcher.cassette) {
    made.text = replay::cassette_text(dispatcher.recorder->har(0), old.value_or(""));
  } else {
    std::set<size_t> dropped;
    for (const replay::HarEntry* const entry : dispatcher.cassette->unplayed()) {
      if (plan.prunes) dropped.insert(entry->number);
    }
    const replay::Har added = dispatcher.recorder
                                  ? dispatcher.recorder->har(plan.cassette.stand_ins.size())
                                  : replay::Har();
    RETAKE_ASSIGN(const std::string text,
                  read_text_file(plan.cassette_path, replay::kMaxCassetteBytes));
    RETAKE_ASSIGN(made.text, replay::edit_har(text, dropped, added));
    if (made.text == text && old) made.text = *old;
  }
  if (made.text.size() > replay::kMaxCassetteBytes) {
    return fail(Status::kInconclusive, "cannot write {}: it would be larger than 256 MiB",
                made.path);
  }
  made.replaces_another = path_exists(made.path) && (!old || *old != made.text);
  return made;
}

std::vector<Exit> unchecked_exits(const Observation& observation) {
  std::vector<Exit> exits;
  if (observation.target && !observation.target_exit_checked) exits.push_back(observation.exit);
  for (const ObservedProgram& program : observation.programs) {
    if (!program.exit_checked) exits.push_back(program.exit);
  }
  for (const ObservedCommand& line : observation.commands) {
    if (!line.exit_checked) exits.push_back(line.exit);
  }
  return exits;
}

}  // namespace retake::capture
