#include "compare/rea_view.h"

#include <algorithm>
#include <map>

#include "base/path.h"
#include "base/text.h"

namespace retake::compare {
namespace {

using RecordsByPath = std::map<std::string_view, const FileRecord*>;

RecordsByPath index_records(const std::vector<FileRecord>& records) {
  RecordsByPath index;
  for (const FileRecord& record : records) index[record.path] = &record;
  return index;
}

/// Version 2 gives a link's target from its root, and none for a link that leads out.
std::optional<std::string> rea_link_target(const std::string& path, const std::string& target) {
  const size_t label = path.starts_with("root_") ? path.find(':') + 1 : 0;
  std::string from_root = join_path(parent_path(path.substr(label)), target);
  if (target.starts_with("<filesystem-root-") || target.starts_with("<working-directory>")) {
    from_root = "." + target.substr(target.find('>') + 1);
  } else if (target.starts_with('<')) {
    return std::nullopt;
  }
  from_root = clean_path(from_root);
  const bool leads_out = from_root.starts_with('/') || is_within(from_root, "..");
  return leads_out ? std::nullopt : std::optional(from_root);
}

bool shows_placeholder(const FileState& state) {
  const auto has_one = [](const std::string& line) { return contains(line, "<"); };
  return state.text && std::any_of(state.text->begin(), state.text->end(), has_one);
}

/// Turns retake's state of a file into REA's, which is of the raw bytes. False where they are not
/// known.
bool to_raw_state(FileState& state, const std::string& path, const RecordsByPath& records) {
  if (state.symlink_target) state.symlink_target = rea_link_target(path, *state.symlink_target);
  if (state.type != FileType::kFile) return true;
  const auto record = records.find(path);
  if (record == records.end()) return !shows_placeholder(state);
  state.size = record->second->size;
  state.sha256 = record->second->sha256;
  return true;
}

void reduce_effects(const Capture& from, bool keep_workspace, Capture& to) {
  const Evidence none;
  const Evidence& evidence = from.evidence ? *from.evidence : none;
  const RecordsByPath records[] = {index_records(evidence.files_before),
                                   index_records(evidence.files_after)};
  for (FileEffect effect : from.filesystem_effects) {
    if (!from.from_rea_v2 && !effect.path.starts_with("root_") && !keep_workspace) continue;
    if (effect.path.starts_with("/tmp/") || effect.path.starts_with("$TMPDIR/")) continue;
    bool known = true;
    for (const int side : {0, 1}) {
      std::optional<FileState>& state = side == 0 ? effect.before : effect.after;
      if (!state) continue;
      if (effect.path.starts_with("~/")) {
        state = FileState{.type = state->type};
        continue;
      }
      if (!from.from_rea_v2 && !to_raw_state(*state, effect.path, records[side]))
        state->sha256 = "";
      known = known && (state->type != FileType::kFile || !state->sha256.empty());
      state->text.reset();
      if (state->type != FileType::kFile) state->size.reset();
      if (state->type == FileType::kSymlink) state->mode.reset();
    }
    if (!known) to.residual_unknowns.push_back({"filesystem", "no raw hash of " + effect.path});
    if (effect.before != effect.after) to.filesystem_effects.push_back(std::move(effect));
  }
}

/// Content that one side has no hash for is left out of both.
void drop_unknown_contents(std::vector<FileEffect>& a, std::vector<FileEffect>& b) {
  std::map<std::string_view, FileEffect*> others;
  for (FileEffect& effect : b) others[effect.path] = &effect;
  for (FileEffect& effect : a) {
    const auto other = others.find(effect.path);
    if (other == others.end()) continue;
    for (const auto side : {&FileEffect::before, &FileEffect::after}) {
      std::optional<FileState>& left = effect.*side;
      std::optional<FileState>& right = other->second->*side;
      if (!left || !right || left->sha256.empty() == right->sha256.empty()) continue;
      left->sha256 = right->sha256 = "";
      left->size = right->size = std::nullopt;
    }
  }
}

void reduce_events(const Capture& from, Capture& to) {
  for (const ProtocolEvent& event : from.protocol_events) {
    if (event.protocol != "http" && event.protocol != "websocket") continue;
    const bool is_control =
        event.frame == "ping" || event.frame == "pong" || event.frame == "close";
    const bool is_handshake = event.protocol == "websocket" && event.direction == "request";
    if (is_handshake || (is_control && event.outcome != EventOutcome::kDisconnected)) continue;
    ProtocolEvent plain{.protocol = event.protocol,
                        .direction = event.direction,
                        .method = event.protocol == "http" ? event.method : "",
                        .path = event.path,
                        .data = is_control ? "" : event.data,
                        .outcome = event.outcome == EventOutcome::kTooLarge
                                       ? EventOutcome::kUnmatched
                                       : event.outcome};
    if (event.direction == "request" && !event.data.empty()) plain.data = "<redacted-request-body>";
    to.protocol_events.push_back(std::move(plain));
  }
}

/// REA itself observes only declared roots; a file that retake exported has the workspace too.
bool observes_workspace(const Capture& capture) {
  const auto outside_roots = [](const auto& file) { return !file.path.starts_with("root_"); };
  const std::vector<FileEffect>& effects = capture.filesystem_effects;
  if (std::any_of(effects.begin(), effects.end(), outside_roots)) return true;
  return capture.evidence && std::any_of(capture.evidence->files_after.begin(),
                                         capture.evidence->files_after.end(), outside_roots);
}

Capture reduce_capture(const Capture& from, const Capture& other) {
  Capture to{.normalization = from.normalization, .exit = from.exit};
  if (from.terminal && other.terminal) {
    to.terminal = TerminalCapture{from.terminal->transcript, {}, {}};
  } else if (!from.terminal) {
    to.residual_unknowns.push_back({"terminal", "version 2 holds only the output of a terminal"});
  }
  reduce_effects(from, observes_workspace(other), to);
  reduce_events(from, to);
  to.truncations = from.truncations;
  for (const Unobserved& unknown : from.residual_unknowns) {
    // REA says these two of every run.
    if (from.from_rea_v2 && (unknown.scope == "network" || unknown.scope == "process")) continue;
    to.residual_unknowns.push_back(unknown);
  }
  if (from.from_rea_v2) {
    to.residual_unknowns.push_back(
        {"process", "version 2 holds only samples of processes; use --ignore process"});
  }
  return to;
}

}  // namespace

std::pair<Capture, Capture> reduce_to_rea_v2(const Capture& expected, const Capture& actual) {
  std::pair reduced{reduce_capture(expected, actual), reduce_capture(actual, expected)};
  drop_unknown_contents(reduced.first.filesystem_effects, reduced.second.filesystem_effects);
  return reduced;
}

}  // namespace retake::compare
