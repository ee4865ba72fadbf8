#include "audit/attestation/tree_digest.h"

#include <algorithm>

#include "audit/plain_file.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "fsdiff/parallel.h"
#include "fsdiff/tree.h"

namespace retake::audit {
namespace {

struct TreeFile {
  std::string mode;  ///< As git writes it.
  std::int64_t size = 0;
  std::string sha256;
  std::optional<Error> error;
};
using TreeFiles = std::map<std::string, TreeFile>;

Result<TreeFiles> list_tree(const std::string& folder, const std::set<std::string>& left_out) {
  fsdiff::SnapshotOptions options{.ignore = {"!__pycache__", ".git"}, .observe_git = true};
  options.limits.files = 10'000'000;
  options.limits.filesystem_depth = 256;
  const fsdiff::Snapshot snapshot =
      fsdiff::take_snapshot({{.path = folder, .names_only = true}}, options);
  const fsdiff::Tree& tree = *snapshot.trees[0];
  if (!tree.unlisted.empty()) {
    return fail(Status::kInconclusive, "cannot list all of {}",
                printable(join_path(folder, tree.unlisted.begin()->first)));
  }
  TreeFiles files;
  for (const fsdiff::Entry& entry : tree.entries) {
    if (!S_ISREG(entry.mode) && !S_ISLNK(entry.mode)) continue;
    if (left_out.contains(join_path(folder, entry.path))) continue;
    const char* file_mode = (entry.mode & S_IXUSR) != 0 ? "100755" : "100644";
    files[entry.path] = {S_ISLNK(entry.mode) ? "120000" : file_mode, entry.stamp.size};
  }
  return files;
}

Result<> hash_tree_file(const std::string& path, TreeFile& file) {
  Sha256 hash;
  if (file.mode == "120000") {
    hash.update(link_target_of(path));
  } else {
    RETAKE_TRY(read_in_pieces(path, [&](std::string_view bytes) { hash.update(bytes); }));
  }
  file.sha256 = hash.hex_digest();
  return {};
}

Result<> hash_tree_files(const std::string& folder, TreeFiles& files) {
  std::vector<TreeFiles::value_type*> all;
  std::uint64_t bytes = 0;
  for (auto& file : files) {
    all.push_back(&file);
    bytes += file.second.size;
  }
  fsdiff::for_each_file(all.size(), bytes, [&](size_t i) {
    const Result<> hashed = hash_tree_file(join_path(folder, all[i]->first), all[i]->second);
    if (!hashed) all[i]->second.error = hashed.error();
  });
  for (const auto& [path, file] : files) {
    if (file.error) return fail(*file.error);
  }
  return {};
}

void add_record(Sha256& hash, std::string_view fields, std::string_view path) {
  hash.update(format("{} {}", fields, path) + '\0');
}

Result<TreeFacts::Diff> digest_diff(Repository& repository, const std::string& base,
                                    const TreeFiles& files) {
  RETAKE_ASSIGN(const std::vector<Difference> differences, repository.differences_from(base));
  std::map<std::string, std::string> records;
  for (const Difference& difference : differences) {
    if (difference.is_submodule() || !difference.path.starts_with(repository.prefix())) continue;
    const std::string path = difference.path.substr(repository.prefix().size());
    const std::string old = difference.old.empty() ? "- -" : difference.old;
    if (const auto now = files.find(path); now != files.end()) {
      records[path] = format("{} {} {}", old, now->second.mode, now->second.sha256);
    } else if (!difference.old.empty()) {
      records[path] = old + " - -";
    }
  }
  Sha256 diff;
  for (const auto& [path, fields] : records) add_record(diff, fields, path);
  return TreeFacts::Diff{base, diff.hex_digest(), records.size()};
}

}  // namespace

Result<TreeFacts> digest_tree(Repository& repository, const std::string& base,
                              const std::set<std::string>& left_out) {
  TreeFacts facts{.top = repository.top(), .commit = repository.head_commit()};
  RETAKE_ASSIGN(TreeFiles files, list_tree(repository.folder(), left_out));
  RETAKE_TRY(hash_tree_files(repository.folder(), files));
  Sha256 tree;
  for (const auto& [path, file] : files) add_record(tree, file.mode + " " + file.sha256, path);
  facts.sha256 = tree.hex_digest();
  facts.files = files.size();
  if (!base.empty()) {
    RETAKE_ASSIGN(facts.diff, digest_diff(repository, base, files));
  }
  if (facts.commit.empty()) return facts;
  if (const auto differences = repository.differences_from(facts.commit)) {
    facts.matches_commit =
        std::all_of(differences->begin(), differences->end(), [&](const Difference& one) {
          return one.old.empty() && left_out.contains(join_path(repository.top(), one.path));
        });
  }
  return facts;
}

}  // namespace retake::audit
