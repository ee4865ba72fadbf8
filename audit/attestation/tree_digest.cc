#include "audit/attestation/tree_digest.h"

#include <openssl/evp.h>
#include <unistd.h>

#include <climits>

#include "audit/plain_file.h"
#include "base/encoding.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "fsdiff/parallel.h"
#include "fsdiff/tree.h"

namespace retake::audit {
namespace {

constexpr std::string_view kSubmoduleMode = "160000";

struct TreeFile {
  std::string mode;  ///< As git writes it.
  std::int64_t size = 0;
  bool wants_object = false;
  std::string sha256;
  std::string object;  ///< Git's name for the content.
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

Result<> hash_tree_file(const std::string& path, const EVP_MD* object_hash, TreeFile& file) {
  Sha256 hash;
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> object(
      file.wants_object ? EVP_MD_CTX_new() : nullptr, EVP_MD_CTX_free);
  if (object) {
    const std::string header = format("blob {}", file.size);
    EVP_DigestInit_ex(object.get(), object_hash, nullptr);
    EVP_DigestUpdate(object.get(), header.c_str(), header.size() + 1);
  }
  const auto take = [&](std::string_view bytes) {
    hash.update(bytes);
    if (object) EVP_DigestUpdate(object.get(), bytes.data(), bytes.size());
  };
  if (file.mode == "120000") {
    char target[PATH_MAX];
    const ssize_t size = ::readlink(path.c_str(), target, sizeof target);
    if (size < 0) return fail_errno("read", path);
    take({target, static_cast<size_t>(size)});
  } else {
    RETAKE_TRY(read_in_pieces(path, take));
  }
  file.sha256 = hash.hex_digest();
  unsigned char name[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  if (object) EVP_DigestFinal_ex(object.get(), name, &size);
  file.object = to_hex({reinterpret_cast<const char*>(name), size});
  return {};
}

Result<> hash_tree_files(const std::string& folder, const EVP_MD* object_hash, TreeFiles& files) {
  std::vector<TreeFiles::value_type*> all;
  std::uint64_t bytes = 0;
  for (auto& file : files) {
    all.push_back(&file);
    bytes += file.second.size;
  }
  fsdiff::for_each_file(all.size(), bytes, [&](size_t i) {
    const Result<> hashed =
        hash_tree_file(join_path(folder, all[i]->first), object_hash, all[i]->second);
    if (!hashed) all[i]->second.error = hashed.error();
  });
  for (const auto& [path, file] : files) {
    if (file.error) return fail(*file.error);
  }
  return {};
}

/// One record for each path at which the commit and the tracked or unignored files differ.
std::map<std::string, std::string> changes_from(const std::map<std::string, std::string>& committed,
                                                const TreeFiles& files, Repository& repository) {
  fsdiff::Globs submodules;
  std::map<std::string, std::string> changes;
  for (const auto& [path, old] : committed) {
    const auto now = files.find(path);
    if (old.starts_with(kSubmoduleMode)) {
      submodules.add("/" + fsdiff::escape_glob(path));
    } else if (now == files.end()) {
      changes[path] = old + " - -";
    } else if (old != now->second.mode + " " + now->second.object) {
      changes[path] = format("{} {} {}", old, now->second.mode, now->second.sha256);
    }
  }
  for (const auto& [path, file] : files) {
    if (committed.contains(path) || submodules.selects(path, false)) continue;
    if (repository.cares_about(path)) changes[path] = format("- - {} {}", file.mode, file.sha256);
  }
  return changes;
}

void add_record(Sha256& hash, std::string_view fields, std::string_view path) {
  hash.update(format("{} {}", fields, path) + '\0');
}

}  // namespace

Result<TreeFacts> digest_tree(Repository& repository, const std::string& base,
                              const std::set<std::string>& left_out) {
  TreeFacts facts{.folder = repository.folder(), .commit = repository.head_commit()};
  std::map<std::string, std::string> at_base;
  if (!base.empty()) {
    facts.diff = TreeFacts::Diff{};
    RETAKE_ASSIGN(facts.diff->base, repository.resolve_commit(base));
    RETAKE_ASSIGN(at_base, repository.files_of(facts.diff->base));
  }
  const auto at_head =
      facts.commit.empty() ? fail(Error{"no commit"}) : repository.files_of(facts.commit);
  RETAKE_ASSIGN(TreeFiles files, list_tree(repository.folder(), left_out));
  for (auto& [path, file] : files) {
    file.wants_object = at_base.contains(path) || (at_head && at_head->contains(path));
  }
  const size_t name_size = (facts.diff ? facts.diff->base : facts.commit).size();
  const std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> object_hash(
      EVP_MD_fetch(nullptr, name_size == 64 ? "SHA256" : "SHA1", nullptr), EVP_MD_free);
  RETAKE_TRY(hash_tree_files(repository.folder(), object_hash.get(), files));

  Sha256 tree;
  for (const auto& [path, file] : files) add_record(tree, file.mode + " " + file.sha256, path);
  facts.sha256 = tree.hex_digest();
  facts.files = files.size();
  if (at_head) facts.matches_commit = changes_from(*at_head, files, repository).empty();
  if (facts.diff) {
    Sha256 diff;
    for (const auto& [path, fields] : changes_from(at_base, files, repository)) {
      add_record(diff, fields, path);
      ++facts.diff->files;
    }
    facts.diff->sha256 = diff.hex_digest();
  }
  return facts;
}

}  // namespace retake::audit
