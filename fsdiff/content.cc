#include "fsdiff/content.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "base/sha256.h"
#include "base/text.h"
#include "fsdiff/formats/formats.h"

namespace retake::fsdiff {
namespace {

constexpr size_t kMemoryBudget = 32 << 20;
constexpr std::int64_t kChunk = Content::kLargestKept;

Fd open_plain_file(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

/// Appends up to `size` bytes, fewer where the file ends first.
Result<> append_from(int fd, std::int64_t offset, std::int64_t size, std::string& out) {
  const size_t start = out.size();
  out.resize(start + size);
  std::int64_t filled = 0;
  while (filled < size) {
    const ssize_t got = ::pread(fd, out.data() + start + filled, size - filled, offset + filled);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return fail_errno("read", "a file");
    filled += std::max<ssize_t>(got, 0);
  }
  out.resize(start + filled);
  return {};
}

ContentDigest summarize_bytes(std::string_view bytes, const NormalizeHooks& filter) {
  Unpacking unpacking{filter};
  return digest_of(bytes, unpacking);
}

Result<ContentDigest> summarize_file(int fd, std::int64_t size, const NormalizeHooks& filter) {
  std::string pending;
  RETAKE_TRY(append_from(fd, 0, std::min<std::int64_t>(size, kFormatWindow), pending));
  const bool is_listed =
      filter.summarizes && size <= kLargestListedFile && has_listed_format(pending);
  pending.clear();
  if (is_listed) {
    RETAKE_TRY(append_from(fd, 0, size, pending));
    ContentDigest digest = summarize_bytes(pending, filter);
    digest.raw_sha256 = filter.holds_secret(pending) ? "" : sha256_hex(pending);
    return digest;
  }
  ByteDigester digester(filter);
  for (std::int64_t offset = 0; offset < size; offset += kChunk) {
    RETAKE_TRY(append_from(fd, offset, std::min(kChunk, size - offset), pending));
    const size_t ready = offset + kChunk >= size ? pending.size() : filter.split_point(pending);
    if (ready > 0) digester.add(std::string_view(pending).substr(0, ready));
    pending.erase(0, ready);
  }
  return digester.finish();
}

}  // namespace

bool ContentStore::claim_memory(size_t size) { return (in_memory_ += size) <= kMemoryBudget; }

Result<ContentStore::Place> ContentStore::spill(std::string_view bytes) {
  SpillFile& file = files_[static_cast<unsigned>(::sched_getcpu()) % files_.size()];
  std::call_once(file.opened, [&] {
    file.fd.reset(::open(folder_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
    if (file.fd) return;
    std::string name = folder_ + "/contents-XXXXXX";
    file.fd.reset(::mkostemp(name.data(), O_CLOEXEC));
    file.open_error = errno;
    if (file.fd) ::unlink(name.c_str());
  });
  if (!file.fd) return fail_errno("keep", "a copy", file.open_error);
  const Place place{file.fd.get(), file.size.fetch_add(static_cast<std::int64_t>(bytes.size()))};
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t put =
        ::pwrite(place.fd, bytes.data() + done, bytes.size() - done, place.offset + done);
    if (put < 0 && errno != EINTR) return fail_errno("keep", "a copy");
    done += std::max<ssize_t>(put, 0);
  }
  return place;
}

Result<Content::Pointer> Content::keep(int fd, std::int64_t size,
                                       const std::shared_ptr<ContentStore>& store,
                                       const Pointer& earlier) {
  std::string bytes;
  RETAKE_TRY(append_from(fd, 0, size, bytes));
  size = static_cast<std::int64_t>(bytes.size());
  if (earlier && !earlier->settled_ && earlier->size_ == size && earlier->kept_bytes() == bytes) {
    return earlier;
  }
  auto content = std::make_shared<Content>();
  content->size_ = size;
  if (bytes.empty() || store->claim_memory(bytes.size())) {
    content->bytes_ = std::move(bytes);
  } else if (const auto place = store->spill(bytes)) {
    content->store_ = store;
    content->place_ = *place;
  } else {
    // A full disk matters only if this file changes.
    content->settled_ = std::make_unique<Result<ContentDigest>>(fail(place.error()));
  }
  return content;
}

Result<Content::Pointer> Content::summarize_now(int fd, std::int64_t size,
                                                const NormalizeHooks& filter) {
  RETAKE_ASSIGN(ContentDigest summary, summarize_file(fd, size, filter));
  auto content = std::make_shared<Content>();
  content->raw_sha256_ = summary.raw_sha256;
  content->settled_ = std::make_unique<Result<ContentDigest>>(std::move(summary));
  return content;
}

Content::Pointer Content::stored_at(std::string path, std::int64_t size) {
  auto content = std::make_shared<Content>();
  content->size_ = size;
  content->path_ = std::move(path);
  return content;
}

Result<std::string> Content::kept_bytes() const {
  if (settled_) return fail(Status::kInconclusive, "the content was not kept");
  if (!store_ && path_.empty()) return bytes_;
  const Fd file = store_ ? Fd() : open_plain_file(path_);
  std::string bytes;
  RETAKE_TRY(append_from(store_ ? place_.fd : file.get(), place_.offset, size_, bytes));
  return bytes;
}

Result<ContentDigest> Content::summary(const NormalizeHooks& filter) const {
  if (settled_) {
    Result<ContentDigest> digest = *settled_;
    // Secrets may have become known since.
    if (digest && digest->text)
      digest->text = split_lines(filter.binary(join(*digest->text, "\n")));
    return digest;
  }
  if (!path_.empty()) {
    const Fd file = open_plain_file(path_);
    if (!file) return fail_errno("read", "the original");
    return summarize_file(file.get(), size_, filter);
  }
  RETAKE_ASSIGN(const std::string bytes, kept_bytes());
  return summarize_bytes(bytes, filter);
}

const std::string& Content::raw_sha256(const NormalizeHooks& filter) const {
  if (raw_sha256_) return *raw_sha256_;
  if (size_ > kLargestKept) {
    NormalizeHooks as_bytes = filter;
    as_bytes.summarizes = false;
    const Result<ContentDigest> whole = summary(as_bytes);
    return raw_sha256_.emplace(whole ? whole->raw_sha256 : "");
  }
  const Result<std::string> bytes = kept_bytes();
  return raw_sha256_.emplace(bytes && !filter.holds_secret(*bytes) ? sha256_hex(*bytes) : "");
}

}  // namespace retake::fsdiff
