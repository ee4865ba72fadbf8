#include "audit/file_evidence.h"

#include <zlib.h>

#include <algorithm>

#include "audit/plain_file.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "fsdiff/effects.h"
#include "fsdiff/parallel.h"
#include "fsdiff/tree.h"
#include "schemas/secret_marks.h"

namespace retake::audit {
namespace {

constexpr size_t kSearchedAtOnce = 1 << 20;
/// A small object can unpack to any size.
constexpr std::uint64_t kLargestUnpacked = 1ULL << 30;

/// Looks for secrets in bytes that come piece by piece.
class SecretSearch {
 public:
  SecretSearch(const normalize::Normalizer& normalizer, const std::set<std::string>& secrets)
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
    if (normalizer_.holds_secret(raw)) {
      // A placeholder that the file itself spells out is no secret.
      found_.merge(secrets_named_in(
          normalizer_.secrets_only(replace_all(raw, kSecretMarkStart, "<")), secrets_));
    }
    pending_.erase(0, size);
  }

  const normalize::Normalizer& normalizer_;
  const std::set<std::string>& secrets_;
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
std::optional<std::set<std::string>> secrets_in_file(const fsdiff::WrittenFile& file,
                                                     SecretSearch search) {
  if (is_git_object(file.path) && !search_git_objects(file.host_path, search)) return std::nullopt;
  if (!read_in_pieces(file.host_path, [&](std::string_view piece) { search.add(piece); })) {
    return std::nullopt;
  }
  return search.finish();
}

void compare_heads(const fsdiff::Root& root, const normalize::Normalizer& normalizer,
                   FileEvidence& file_evidence) {
  const auto head_in = [&](const std::string& folder) {
    Head head = read_head(folder + "/.git", folder + "/.git");
    head.branch = normalizer.text(head.branch);
    return head;
  };
  if (root.original.empty() || !is_folder(root.original + "/.git")) return;
  const Head before = head_in(root.original);
  const Head after = head_in(root.path);
  if (before == after) return;
  file_evidence.head_before = before;
  file_evidence.head_after = after;
}

}  // namespace

std::set<std::string> secrets_named_in(std::string_view text,
                                       const std::set<std::string>& secrets) {
  std::set<std::string> named;
  if (!contains(text, kSecretMarkStart)) return named;
  for (const std::string& name : secrets) {
    if (contains(text, secret_mark(name))) named.insert(name);
  }
  return named;
}

void note_unsearched(const FileEvidence& file_evidence, Capture& capture,
                     std::vector<Problem>& problems) {
  if (file_evidence.unsearched.empty()) return;
  const std::string reason =
      format("{} could not be searched for secrets, such as {}",
             count_of(file_evidence.unsearched.size(), "file"), file_evidence.unsearched[0]);
  capture.residual_unknowns.push_back({"filesystem", reason});
  problems.push_back({Status::kInconclusive, reason});
}

FileEvidence collect_file_evidence(const fsdiff::Snapshot& first, const fsdiff::Snapshot& last,
                                   const normalize::Normalizer& normalizer,
                                   const std::set<std::string>& secrets,
                                   const std::vector<std::string>& decoy_paths) {
  std::vector<fsdiff::WrittenFile> files = fsdiff::written_files(first, last);
  std::erase_if(files, [&](const fsdiff::WrittenFile& file) {
    return std::count(decoy_paths.begin(), decoy_paths.end(), file.path) > 0;
  });
  std::uint64_t bytes = 0;
  for (const fsdiff::WrittenFile& file : files) bytes += file.size;
  std::vector<std::optional<std::set<std::string>>> found(files.size());
  fsdiff::for_each_file(files.size(), bytes, [&](size_t i) {
    if (static_cast<std::uint64_t>(files[i].size) > 2 * kLargestUnpacked) return;
    found[i] = secrets_in_file(files[i], SecretSearch(normalizer, secrets));
  });

  FileEvidence file_evidence;
  for (size_t i = 0; i < files.size(); ++i) {
    if (!found[i]) file_evidence.unsearched.push_back(normalizer.text(files[i].path));
    for (const std::string& secret : found[i].value_or(std::set<std::string>())) {
      file_evidence.leaks.push_back({normalizer.text(files[i].path), secret});
    }
  }
  if (!last.trees.empty()) compare_heads(last.trees[0]->root, normalizer, file_evidence);
  return file_evidence;
}

}  // namespace retake::audit
