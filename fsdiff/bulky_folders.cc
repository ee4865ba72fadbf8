#include "fsdiff/bulky_folders.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/text.h"
#include "fsdiff/digest.h"
#include "schemas/enum_names.h"

namespace retake::fsdiff {
namespace {

constexpr size_t kMostEntriesInFolder = 500;
/// So much text makes a folder bulky too, unless it is in a few files.
constexpr size_t kMostTextInFolder = 512 << 10;
constexpr size_t kFewEntries = 20;
constexpr size_t kMostListedLines = 1000;

using Effects = std::span<const FileEffect>;

const FileState& only_state(const FileEffect& effect) {
  return effect.after ? *effect.after : *effect.before;
}

bool is_whole_folder(const FileEffect& effect) {
  return effect.before.has_value() != effect.after.has_value() &&
         only_state(effect).type == FileType::kDirectory;
}

std::string state_line(const FileState& state) {
  std::string line(name_of(state.type));
  if (state.symlink_target) line += " to " + printable(*state.symlink_target);
  if (state.mode) line += format(", mode {:04o}", *state.mode);
  if (state.size) line += ", " + size_and_hash(*state.size, state.sha256);
  return state.unreadable ? line + ", unreadable" : line;
}

/// What lies more than `depth` levels down is summed up in one line for its folder at that level.
std::vector<std::string> list_to_depth(Effects inside, size_t prefix_size, size_t depth) {
  std::multimap<std::string_view, std::string> own_lines;
  std::map<std::string_view, std::pair<size_t, Sha256>> deeper;
  for (const FileEffect& effect : inside) {
    const std::string_view path = std::string_view(effect.path).substr(prefix_size);
    size_t end = 0;
    for (size_t level = 0; level < depth && end != std::string_view::npos; ++level) {
      end = path.find('/', end + 1);
    }
    const std::string line = format("{}: {}", printable(path), state_line(only_state(effect)));
    if (end == std::string_view::npos) {
      own_lines.emplace(path, line);
    } else {
      auto& [count, hash] = deeper[path.substr(0, end + 1)];
      ++count;
      hash.update(line + "\n");
    }
  }
  for (auto& [path, sum] : deeper) {
    own_lines.emplace(path, format("{}: {} inside, sha256 {}", printable(path), sum.first,
                                   sum.second.hex_digest().substr(0, 16)));
  }
  std::vector<std::string> lines{format("<{} inside>", inside.size())};
  for (auto& [path, line] : own_lines) lines.push_back(std::move(line));
  return lines;
}

/// As deep as stays short.
void describe_folder(FileState& folder, Effects inside, size_t prefix_size) {
  std::vector<std::string> lines = list_to_depth(inside, prefix_size, 1);
  for (size_t depth = 2; lines.size() <= inside.size() && depth <= 8; ++depth) {
    std::vector<std::string> longer = list_to_depth(inside, prefix_size, depth);
    if (longer.size() > kMostListedLines) break;
    lines = std::move(longer);
  }
  ContentDigest digest = digest_of_listing(lines);
  folder.sha256 = std::move(digest.sha256);
  folder.text = std::move(digest.text);
}

size_t text_size(const FileEffect& effect) {
  size_t size = 0;
  if (const auto& text = only_state(effect).text) {
    for (const std::string& line : *text) size += line.size() + 1;
  }
  return size;
}

}  // namespace

void fold_bulky_folders(std::vector<FileEffect>& effects) {
  if (effects.size() <= kFewEntries) return;
  const auto range_under = [&](const std::string& path) {
    const auto position = [&](const std::string& bound) {
      const auto precedes = [&](const FileEffect& effect) { return effect.path < bound; };
      return static_cast<size_t>(std::partition_point(effects.begin(), effects.end(), precedes) -
                                 effects.begin());
    };
    return std::pair(position(path + '/'), position(path + static_cast<char>('/' + 1)));
  };
  // From the last to the first, so that inner folders go first and spare the files beside them.
  std::vector<bool> is_folded(effects.size());
  std::vector<bool> is_bulky(effects.size());
  for (size_t i = effects.size(); i-- > 0;) {
    if (!is_whole_folder(effects[i])) continue;
    const auto [begin, end] = range_under(effects[i].path);
    size_t entries = 0;
    size_t text = 0;
    bool is_whole = true;
    for (size_t inner = begin; inner < end; ++inner) {
      // Another folder may have the same normalized name.
      is_whole = is_whole && effects[inner].before.has_value() == effects[i].before.has_value() &&
                 effects[inner].after.has_value() == effects[i].after.has_value();
      if (is_folded[inner]) continue;
      // A folder that was folded weighs as its listing will.
      entries += is_bulky[inner] ? kMostEntriesInFolder / 2 : 1;
      text += text_size(effects[inner]);
    }
    is_bulky[i] = is_whole && (entries > kMostEntriesInFolder ||
                               (entries > kFewEntries && text > kMostTextInFolder));
    if (is_bulky[i]) std::fill(is_folded.begin() + begin, is_folded.begin() + end, true);
  }
  for (size_t i = 0; i < effects.size(); ++i) {
    if (!is_bulky[i] || is_folded[i]) continue;
    const auto [begin, end] = range_under(effects[i].path);
    describe_folder(effects[i].after ? *effects[i].after : *effects[i].before,
                    Effects(effects).subspan(begin, end - begin), effects[i].path.size() + 1);
  }
  std::vector<FileEffect> kept;
  for (size_t i = 0; i < effects.size(); ++i) {
    if (!is_folded[i]) kept.push_back(std::move(effects[i]));
  }
  effects = std::move(kept);
}

}  // namespace retake::fsdiff
