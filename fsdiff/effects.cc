#include "fsdiff/effects.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/credential_names.h"
#include "base/path.h"
#include "base/text.h"
#include "fsdiff/parallel.h"
#include "fsdiff/tree.h"
#include "schemas/capture/unread_paths.h"

namespace retake::fsdiff {
namespace {

/// The two sides of one path; either may be absent.
struct EntryPair {
  const Entry* before = nullptr;
  const Entry* after = nullptr;
  const std::string& path() const { return (before != nullptr ? before : after)->path; }
};

FileType type_of_mode(unsigned mode) {
  if (S_ISREG(mode)) return FileType::kFile;
  if (S_ISDIR(mode)) return FileType::kDirectory;
  return S_ISLNK(mode) ? FileType::kSymlink : FileType::kOther;
}

/// A careless program makes a folder named `~` in the workspace, which must not pass for HOME.
std::string labelled(const Root& root, const std::string& path) {
  const std::string_view first = std::string_view(path).substr(0, path.find('/'));
  const bool looks_labelled = first == "~" || (first.starts_with("root_") && contains(first, ":"));
  return (root.label.empty() && looks_labelled ? "./" : root.label) + path;
}

std::string shown_path(const Tree& tree, const std::string& path, const NormalizeHooks& filter) {
  return labelled(tree.root, path.empty() ? "." : filter.text(path));
}

bool may_differ(const Entry& before, const Entry& after) {
  if (before.names_only && after.names_only) return (before.mode & S_IFMT) != (after.mode & S_IFMT);
  if (before.mode != after.mode || before.link_target != after.link_target) return true;
  if (!S_ISREG(after.mode)) return false;
  // Where a side was not read, only its size can show a change.
  if (!before.content || !after.content) return before.stamp.size != after.stamp.size;
  return before.content != after.content;
}

/// Calls `visit` for each path that both trees have or are known to lack.
template <typename Visit>
void pair_entries(const Tree& before, const Tree& after, Visit visit) {
  auto old_entry = before.entries.begin();
  auto new_entry = after.entries.begin();
  while (old_entry != before.entries.end() || new_entry != after.entries.end()) {
    const bool has_old = old_entry != before.entries.end();
    const bool has_new = new_entry != after.entries.end();
    if (has_old && has_new && old_entry->path == new_entry->path) {
      visit(EntryPair{&*old_entry++, &*new_entry++});
    } else if (has_old && (!has_new || walks_before(old_entry->path, new_entry->path))) {
      if (after.covers(old_entry->path)) visit(EntryPair{&*old_entry, nullptr});
      ++old_entry;
    } else {
      if (before.covers(new_entry->path)) visit(EntryPair{nullptr, &*new_entry});
      ++new_entry;
    }
  }
}

std::optional<FileState> state_of(const Entry* entry, const NormalizeHooks& filter) {
  if (entry == nullptr) return std::nullopt;
  FileState state{.type = type_of_mode(entry->mode)};
  if (entry->names_only) return state;
  state.unreadable = entry->error != 0;
  if (state.type == FileType::kSymlink) {
    if (!state.unreadable) state.symlink_target = filter.text(entry->link_target);
    return state;
  }
  state.mode = entry->mode & 07777;
  if (state.type != FileType::kFile) return state;
  state.size = entry->stamp.size;
  if (!entry->content) return state;
  if (Result<ContentDigest> summary = entry->content->summary(filter)) {
    state.size = summary->size;
    state.sha256 = std::move(summary->sha256);
    state.text = std::move(summary->text);
  } else {
    state.unreadable = true;
  }
  return state;
}

/// Names that normalize alike are put in order by what the files hold, never by their real names.
bool effect_precedes(const FileEffect& a, const FileEffect& b) {
  if (a.path != b.path) return a.path < b.path;
  const auto key = [](const std::optional<FileState>& side) {
    const FileState state = side.value_or(FileState());
    return std::tuple(side.has_value(), state.type, state.mode, state.sha256, state.symlink_target);
  };
  return std::pair(key(a.after), key(a.before)) < std::pair(key(b.after), key(b.before));
}

/// A name that gave way to one that normalizes alike is one file, as it would be had the varying
/// part happened to be the same.
void join_renamed(std::vector<FileEffect>& sorted) {
  for (size_t i = 0; i + 1 < sorted.size(); ++i) {
    FileEffect& gone = sorted[i];
    FileEffect& made = sorted[i + 1];
    if (gone.path == made.path && !gone.after && !made.before) {
      gone.after = std::exchange(made.after, std::nullopt);
      ++i;
    }
  }
}

std::vector<FileEffect> tree_effects(const Tree& before, const Tree& after,
                                     const NormalizeHooks& filter) {
  std::vector<EntryPair> pairs;
  std::uint64_t bytes = 0;
  pair_entries(before, after, [&](EntryPair pair) {
    if (pair.before != nullptr && pair.after != nullptr && !may_differ(*pair.before, *pair.after)) {
      return;
    }
    pairs.push_back(pair);
    for (const Entry* side : {pair.before, pair.after}) {
      if (side != nullptr && side->content) bytes += side->stamp.size;
    }
  });
  std::vector<FileEffect> found(pairs.size());
  for_each_file(pairs.size(), bytes, [&](size_t i) {
    found[i] = {shown_path(after, pairs[i].path(), filter), state_of(pairs[i].before, filter),
                state_of(pairs[i].after, filter)};
  });
  std::sort(found.begin(), found.end(), effect_precedes);
  join_renamed(found);
  std::erase_if(found, [](const FileEffect& effect) { return effect.before == effect.after; });
  return found;
}

/// Why a change to this path may have gone unseen, as an errno, or 0.
int blind_spot(const EntryPair& pair) {
  const bool has_both = pair.before != nullptr && pair.after != nullptr;
  for (const Entry* side : {pair.after, pair.before}) {
    if (side == nullptr || side->error == 0) continue;
    const bool is_known =
        has_both ? pair.before->stamp == pair.after->stamp : pair.after == nullptr;
    if (S_ISDIR(side->mode) || !is_known) return side->error;
  }
  if (!has_both || pair.before->content == pair.after->content) return 0;
  for (const Entry* side : {pair.before, pair.after}) {
    if (side->content && side->content->loss() != 0) return side->content->loss();
  }
  return 0;
}

/// REA gives a link's target from the root, and none for a link that leads out.
std::optional<std::string> target_from_root(const Tree& tree, const Entry& link) {
  const std::string& root = tree.root.seen_path.empty() ? tree.root.path : tree.root.seen_path;
  const std::string target =
      clean_path(join_path(parent_path(join_path(root, link.path)), link.link_target));
  if (link.link_target.empty() || !is_within(target, root)) return std::nullopt;
  return relative_path(target, root);
}

FileRecord record_of(const Tree& tree, const Entry& entry, const NormalizeHooks& filter) {
  FileRecord record{shown_path(tree, entry.path, filter),
                    type_of_mode(entry.mode),
                    entry.mode,
                    entry.stamp.size,
                    entry.content ? entry.content->raw_sha256(filter) : "",
                    {}};
  if (record.type == FileType::kSymlink) {
    if (const auto target = target_from_root(tree, entry))
      record.symlink_target = filter.text(*target);
  }
  return record;
}

}  // namespace

std::vector<FileEffect> effects(const Snapshot& before, const Snapshot& after,
                                const NormalizeHooks& filter) {
  std::vector<FileEffect> all;
  for (size_t i = 0; i < std::min(before.trees.size(), after.trees.size()); ++i) {
    std::vector<FileEffect> found = tree_effects(*before.trees[i], *after.trees[i], filter);
    std::move(found.begin(), found.end(), std::back_inserter(all));
  }
  return all;
}

std::vector<std::string> unobserved(const Snapshot& before, const Snapshot& after,
                                    const NormalizeHooks& filter) {
  constexpr size_t kMostNamed = 20;
  std::vector<std::string> reasons;
  size_t count = 0;
  for (size_t i = 0; i < std::min(before.trees.size(), after.trees.size()); ++i) {
    pair_entries(*before.trees[i], *after.trees[i], [&](EntryPair pair) {
      const int error = blind_spot(pair);
      if (error == 0 || ++count > kMostNamed) return;
      reasons.push_back(
          unread_path_reason(shown_path(*after.trees[i], pair.path(), filter), error));
    });
  }
  if (count > kMostNamed) reasons.push_back(more_unread_reason(count - kMostNamed));
  return reasons;
}

std::vector<WrittenFile> written_files(const Snapshot& before, const Snapshot& after) {
  std::vector<WrittenFile> files;
  for (size_t i = 0; i < std::min(before.trees.size(), after.trees.size()); ++i) {
    const Root& root = after.trees[i]->root;
    pair_entries(*before.trees[i], *after.trees[i], [&](EntryPair pair) {
      if (pair.after == nullptr || !S_ISREG(pair.after->mode)) return;
      const bool is_same = pair.before != nullptr && pair.before->content == pair.after->content &&
                           (pair.after->content || pair.before->stamp == pair.after->stamp);
      if (is_same) return;
      files.push_back(
          {labelled(root, pair.path()), root.path + "/" + pair.path(), pair.after->stamp.size});
    });
  }
  return files;
}

std::vector<std::string> texts_to_learn_from(const Snapshot& before, const Snapshot& after,
                                             size_t most_bytes) {
  constexpr std::int64_t kLargestSettingsFile = 32 << 10;
  std::vector<std::string> texts;
  for (size_t i = 0; i < std::min(before.trees.size(), after.trees.size()); ++i) {
    pair_entries(*before.trees[i], *after.trees[i], [&](EntryPair pair) {
      const Entry* entry = pair.after;
      if (entry == nullptr || !entry->content || entry->stamp.size > kLargestSettingsFile) return;
      const bool is_same = pair.before != nullptr && pair.before->content == entry->content;
      const std::string_view name =
          std::string_view(entry->path).substr(entry->path.rfind('/') + 1);
      const auto size = static_cast<size_t>(entry->stamp.size);
      if (size > most_bytes || (is_same && !is_credential_file(name))) return;
      most_bytes -= size;
      std::string text = entry->content->kept_bytes().value_or("");
      if (text.find('\0') == std::string::npos) texts.push_back(std::move(text));
    });
  }
  return texts;
}

std::vector<FileRecord> records(const Snapshot& snapshot, const NormalizeHooks& filter) {
  std::vector<FileRecord> all;
  for (const auto& tree : snapshot.trees) {
    const size_t first = all.size();
    all.resize(first + tree->entries.size());
    for_each_file(tree->entries.size(), tree->bytes,
                  [&](size_t i) { all[first + i] = record_of(*tree, tree->entries[i], filter); });
  }
  return all;
}

}  // namespace retake::fsdiff
