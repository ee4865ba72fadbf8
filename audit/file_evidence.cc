#include "audit/file_evidence.h"

#include <zlib.h>

#include <cstring>

#include "audit/plain_file.h"
#include "audit/plan.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "fsdiff/parallel.h"
#include "sandbox/files/file_rules.h"
#include "schemas/secret_marks.h"

namespace retake::audit {
namespace {

constexpr size_t kSearchedAtOnce = 1 << 20;
/// A small object can unpack to any size.
constexpr std::uint64_t kLargestUnpacked = 1ULL << 30;

/// Looks for secrets in bytes that come piece by piece.
class SecretSearch {
 public:
  SecretSearch(const normalize::Normalizer& normalizer, const SecretNames& secrets)
      : normalizer_(normalizer), secrets_(secrets) {}

  void add(std::string_view bytes) {
    pending_ += bytes;
    if (pending_.size() >= kSearchedAtOnce) search(normalizer_.split_point(pending_));
  }
  std::set<std::string> finish() {
    search(pending_.size());
    return std::move(found_);
  }

 private:
  void search(size_t size) {
    const std::string_view raw = std::string_view(pending_).substr(0, size);
    found_.merge(secrets_in(raw, normalizer_, secrets_));
    pending_.erase(0, size);
  }

  const normalize::Normalizer& normalizer_;
  const SecretNames& secrets_;
  std::string pending_;
  std::set<std::string> found_;
};

/// Unpacks each zlib stream in a loose object or a pack, wherever it starts.
bool search_git_objects(const std::string& path, SecretSearch& search) {
  const Result<Fd> file = open_if_plain(path);
  Result<std::string> packed = file ? read_all(file->get(), path, 256 << 20) : fail(file.error());
  z_stream stream{};
  if (!packed || ::inflateInit(&stream) != Z_OK) return false;
  std::uint64_t unpacked = 0;
  char buffer[65536];
  for (size_t at = 0; at + 2 < packed->size() && unpacked < kLargestUnpacked;) {
    ::inflateReset(&stream);
    stream.next_in = reinterpret_cast<Bytef*>(packed->data() + at);
    stream.avail_in = static_cast<uInt>(packed->size() - at);
    int state = Z_OK;
    while (state == Z_OK && unpacked < kLargestUnpacked) {
      stream.next_out = reinterpret_cast<Bytef*>(buffer);
      stream.avail_out = sizeof buffer;
      state = ::inflate(&stream, Z_NO_FLUSH);
      search.add({buffer, sizeof buffer - stream.avail_out});
      unpacked += sizeof buffer - stream.avail_out;
    }
    at += state == Z_STREAM_END ? stream.total_in : 1;
  }
  ::inflateEnd(&stream);
  return unpacked < kLargestUnpacked;
}

/// Nothing where the file could not be searched.
std::optional<std::set<std::string>> secrets_in_file(const std::string& path, bool is_object,
                                                     SecretSearch search) {
  const auto status = status_of(path);
  if (status && !S_ISREG(status->st_mode)) {
    search.add(link_target_of(path));
    return search.finish();
  }
  const bool searched = status &&
                        static_cast<std::uint64_t>(status->st_size) <= 2 * kLargestUnpacked &&
                        (!is_object || search_git_objects(path, search)) &&
                        read_in_pieces(path, [&](std::string_view piece) { search.add(piece); });
  return searched ? std::optional(search.finish()) : std::nullopt;
}

std::string cause_of_refusal(int error) {
  switch (error) {
    case EOVERFLOW:
    case EACCES: return "it belongs to another user or group";
    case EXDEV: return "a folder from before the run cannot be renamed";
    case EROFS: return "it lies beside a mount point";
    case EIO:
    case EOPNOTSUPP: return "/tmp keeps no extended attributes, as a tmpfs before Linux 6.6";
    default: return std::strerror(error);
  }
}

void compare_heads(const RunContext& run, const std::string& root, FileEvidence& evidence) {
  const std::string& own = run.repository.git_folder();
  const std::string& common = run.repository.common_folder();
  if (!run.repository.exists()) return;
  const Head before = read_head(parent_path(run.view.original(own + "/HEAD")), common);
  const Head after = read_head(root + own, root + common);
  evidence.head_before = before;
  if (before != after) evidence.head_after = after;
}

void search_changed_files(const RunContext& run, const std::string& root, FileEvidence& evidence) {
  std::vector<std::string> paths = evidence.changes.temporary;
  for (const FileChange& change : evidence.changes.files) {
    const bool is_scenarios = change.prepared && is_within(change.path, run_home());
    if (change.kind != FileChange::Kind::kDeleted && !is_scenarios) paths.push_back(change.path);
  }
  std::uint64_t bytes = 0;
  for (const std::string& path : paths) {
    if (const auto status = status_of(root + path)) bytes += status->st_size;
  }
  std::vector<std::optional<std::set<std::string>>> found(paths.size());
  fsdiff::for_each_file(paths.size(), bytes, [&](size_t i) {
    found[i] = secrets_in_file(root + paths[i], is_git_object(run.view.place_of(paths[i]).path),
                               SecretSearch(evidence.normalizer, run.secrets));
  });
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!found[i]) evidence.unsearched.push_back(paths[i]);
    for (const std::string& secret : found[i].value_or(std::set<std::string>())) {
      if (!run.belongs_in(secret, paths[i])) evidence.leaks.push_back({paths[i], secret});
    }
  }
}

}  // namespace

bool RunContext::belongs_in(const std::string& secret, const std::string& path) const {
  return secret == kDecoyName ? decoys.contains(path) : project_secrets.belongs_in(secret, path);
}

std::set<std::string> secrets_named_in(std::string_view text, const SecretNames& secrets) {
  std::set<std::string> named;
  for (size_t at = 0; (at = text.find(kSecretMarkStart, at)) != std::string_view::npos;) {
    at += kSecretMarkStart.size();
    const size_t end = text.find_first_of(":><", at);
    if (end == std::string_view::npos) break;
    const auto secret = secrets.find(text.substr(at, end - at));
    if (secret == secrets.end()) continue;
    if (text[end] == '>' || (text[end] == ':' && secret->second)) named.insert(secret->first);
  }
  return named;
}

std::set<std::string> secrets_in(std::string_view bytes, const normalize::Normalizer& normalizer,
                                 const SecretNames& secrets) {
  if (!normalizer.holds_secret(bytes)) return {};
  // A placeholder that the text itself spells out is no secret.
  return secrets_named_in(normalizer.declared_only(replace_all(bytes, kSecretMarkStart, "<")),
                          secrets);
}

FileEvidence collect_file_evidence(const RunContext& run, const std::string& root,
                                   const fsdiff::Snapshot& first,
                                   const process::trace::AccessLog& log, FileHistory history,
                                   const normalize::Normalizer& normalizer) {
  FileEvidence evidence{normalizer, find_changes(run.view, root, first), std::move(history),
                        log.witnessed()};
  for (const auto& [access, command] : evidence.accesses) {
    for (const std::string* path : {&access.target, &access.to}) {
      const auto status = path->starts_with('/') ? status_of(root + *path) : std::nullopt;
      if (status)
        (S_ISDIR(status->st_mode) ? evidence.folders_left : evidence.files_left).insert(*path);
    }
  }
  for (const FileChange& change : evidence.changes.files) {
    const std::string folder = parent_path(change.path);
    if (base_name(change.path) != ".gitignore" || !run.view.original(folder).empty()) continue;
    if (contains("\n" + read_if_plain(root + change.path, 4096) + "\n", "\n*\n")) {
      evidence.self_ignored.insert(folder);
    }
  }
  search_changed_files(run, root, evidence);
  compare_heads(run, root, evidence);
  return evidence;
}

bool matters_to_git(const RunContext& run, const FileEvidence& evidence, const std::string& path) {
  const std::string from_top = run.view.place_of(path).path;
  const bool is_bytecode = contains(from_top, "__pycache__/") && from_top.ends_with(".pyc");
  return !is_bytecode && !sandbox::is_within_any(path, evidence.self_ignored) &&
         run.repository.cares_about(from_top);
}

std::vector<std::string> gaps_in(const RunContext& run, const FileEvidence& evidence) {
  const auto shown = [&](const std::string& path) {
    return evidence.normalizer.text(run.view.place_of(path).shown);
  };
  std::vector<std::string> gaps;
  if (const auto& refused = evidence.history.refused_by_view; !refused.empty()) {
    gaps.push_back(format(
        "the throw-away view refused {} that the real folder would take, such as one to {} ({})",
        count_of(refused.size(), "change"), shown(refused.begin()->first),
        cause_of_refusal(refused.begin()->second.error)));
  }
  if (!evidence.changes.unread.empty()) {
    gaps.push_back(format("{} could not be listed, such as {}",
                          count_of(evidence.changes.unread.size(), "folder"),
                          shown(evidence.changes.unread[0])));
  }
  if (!evidence.unsearched.empty()) {
    gaps.push_back(format("{} could not be searched for secrets, such as {}",
                          count_of(evidence.unsearched.size(), "file"),
                          shown(evidence.unsearched[0])));
  }
  return gaps;
}

}  // namespace retake::audit
