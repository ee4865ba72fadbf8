#include "fsdiff/effects.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/credential_names.h"
#include "base/path.h"
#include "base/text.h"
#include "fsdiff/bulky_folders.h"
#include "fsdiff/formats/formats.h"
#include "fsdiff/parallel.h"
#include "fsdiff/tree.h"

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
  if (path.empty()) return labelled(tree.root, ".");
  return labelled(tree.root, tree.root.top_only ? filter.temporary_name(path) : filter.text(path));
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

/// The bytes of the SQLite database that `entry` lies beside, if its name ends in `suffix`.
std::optional<std::string> database_beside(const Tree& tree, const Entry& entry,
                                           std::string_view suffix) {
  if (!entry.path.ends_with(suffix)) return std::nullopt;
  const std::string_view path =
      std::string_view(entry.path).substr(0, entry.path.size() - suffix.size());
  const auto found =
      std::partition_point(tree.entries.begin(), tree.entries.end(),
                           [path](const Entry& one) { return walks_before(one.path, path); });
  if (found == tree.entries.end() || found->path != path || !found->content) return std::nullopt;
  if (found->stamp.size > kLargestListedFile) return std::nullopt;
  std::string bytes = found->content->kept_bytes().value_or("");
  return is_database(bytes) ? std::optional(std::move(bytes)) : std::nullopt;
}

/// A program that is stopped leaves its last rows in a write-ahead log, whose bytes are random.
Result<ContentDigest> content_digest(const Tree& tree, const Entry& entry,
                                     const NormalizeHooks& filter) {
  auto database = filter.summarizes ? database_beside(tree, entry, "-wal") : std::nullopt;
  if (const auto log = database ? entry.content->kept_bytes() : fail(Error())) {
    Unpacking unpacking{filter};
    return digest_of(with_log_applied(std::move(*database), *log), unpacking);
  }
  return entry.content->summary(filter);
}

/// Such a file is made from others that are compared, and varies where they do not: the index of a
/// write-ahead log, and pip's hashes of scripts that hold the run's own paths.
bool is_derived(const Tree& tree, const Entry& entry) {
  return entry.path.ends_with(".dist-info/RECORD") || database_beside(tree, entry, "-shm");
}

std::optional<FileState> state_of(const Tree& tree, const Entry* entry,
                                  const NormalizeHooks& filter) {
  if (entry == nullptr) return std::nullopt;
  FileState state{.type = type_of_mode(entry->mode)};
  if (entry->names_only || (filter.summarizes && is_derived(tree, *entry))) return state;
  state.unreadable = entry->error != 0;
  if (state.type == FileType::kSymlink) {
    if (!state.unreadable) state.symlink_target = filter.text(entry->link_target);
    return state;
  }
  state.mode = entry->mode & 07777;
  if (state.type != FileType::kFile) return state;
  state.size = entry->stamp.size;
  if (!entry->content) return state;
  if (Result<ContentDigest> summary = content_digest(tree, *entry, filter)) {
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
    if (!filter.summarizes && (pair.after != nullptr ? pair.after : pair.before)->is_git_index)
      return;
    pairs.push_back(pair);
    for (const Entry* side : {pair.before, pair.after}) {
      if (side != nullptr && side->content) bytes += side->stamp.size;
    }
  });
  std::vector<FileEffect> found(pairs.size());
  for_each_file(pairs.size(), bytes, [&](size_t i) {
    found[i] = {shown_path(after, pairs[i].path(), filter),
                state_of(before, pairs[i].before, filter), state_of(after, pairs[i].after, filter)};
  });
  std::sort(found.begin(), found.end(), effect_precedes);
  join_renamed(found);
  std::erase_if(found, [](const FileEffect& effect) { return effect.before == effect.after; });
  if (filter.summarizes) fold_bulky_folders(found);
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
  NormalizeHooks hooks = filter;
  if (after.every_byte_counts) hooks.summarizes = false;
  std::vector<FileEffect> all;
  for (size_t i = 0; i < std::min(before.trees.size(), after.trees.size()); ++i) {
    std::vector<FileEffect> found = tree_effects(*before.trees[i], *after.trees[i], hooks);
    std::move(found.begin(), found.end(), std::back_inserter(all));
  }
  return all;
}

std::vector<Unobserved> unobserved(const Snapshot& before, const Snapshot& after,
                                   const NormalizeHooks& filter) {
  constexpr size_t kMostNamed = 20;
  std::vector<Unobserved> unread;
  size_t count = 0;
  for (size_t i = 0; i < std::min(before.trees.size(), after.trees.size()); ++i) {
    pair_entries(*before.trees[i], *after.trees[i], [&](EntryPair pair) {
      const int error = blind_spot(pair);
      if (error == 0 || ++count > kMostNamed) return;
      const std::string path = shown_path(*after.trees[i], pair.path(), filter);
      const char* cause =
          error == EXDEV ? "it leads outside what the run may read" : std::strerror(error);
      unread.push_back({"filesystem", format("cannot read {}: {}", path, cause), path});
    });
  }
  if (count > kMostNamed) {
    unread.push_back({"filesystem", format("cannot read {} more", count - kMostNamed), ""});
  }
  return unread;
}

SmallTexts small_texts(const Snapshot& before, const Snapshot& after, size_t most_bytes) {
  constexpr std::int64_t kLargestSmallText = 32 << 10;
  SmallTexts found;
  for (size_t i = 0; i < std::min(before.trees.size(), after.trees.size()); ++i) {
    pair_entries(*before.trees[i], *after.trees[i], [&](EntryPair pair) {
      const Entry* entry = pair.after;
      if (entry == nullptr || !entry->content || entry->stamp.size > kLargestSmallText) return;
      const bool is_same = pair.before != nullptr && pair.before->content == entry->content;
      const bool holds_credentials = is_credential_file(base_name(entry->path));
      if (is_same && !holds_credentials) return;
      const auto size = static_cast<size_t>(entry->stamp.size);
      found.is_all = found.is_all && size <= most_bytes;
      if (size > most_bytes && !holds_credentials) return;
      most_bytes -= std::min(size, most_bytes);
      const std::string text = entry->content->kept_bytes().value_or("");
      if (text.find('\0') == std::string::npos) found.texts.push_back(entry->path + "\n" + text);
    });
  }
  return found;
}

std::vector<FileRecord> records(const Snapshot& snapshot, const NormalizeHooks& filter) {
  std::vector<FileRecord> all;
  for (const auto& tree : snapshot.trees) {
    std::vector<const Entry*> entries;
    for (const Entry& entry : tree->entries) {
      if (!entry.is_git_index && !tree->root.top_only) entries.push_back(&entry);
    }
    const size_t first = all.size();
    all.resize(first + entries.size());
    for_each_file(entries.size(), tree->bytes,
                  [&](size_t i) { all[first + i] = record_of(*tree, *entries[i], filter); });
  }
  return all;
}

}  // namespace retake::fsdiff
