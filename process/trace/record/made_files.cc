#include "process/trace/record/made_files.h"

#include <algorithm>

namespace retake::process::trace {

MadeFiles::File* MadeFiles::find(const std::string& path) {
  const auto found = files_.find(path);
  return found != files_.end() ? &found->second : nullptr;
}

void MadeFiles::remove(const std::string& path) {
  constexpr size_t kMostRemembered = 100'000;
  if (files_.erase(path) != 0 && removed_.size() < kMostRemembered) removed_.insert(path);
}

std::vector<Access> MadeFiles::release(const std::string& path) {
  std::vector<Access> accesses;
  if (const File* file = find(path)) append_accesses(path, *file, accesses);
  files_.erase(path);
  return accesses;
}

void MadeFiles::move(const std::string& from, const std::string& to) {
  if (File* file = find(from)) {
    File moved = std::move(*file);
    if (moved.exclusive || moved.randomly_named) {
      moved.kinds = {"write"};
      remove(from);
    } else {
      for (const std::string& kind : moved.kinds) moved.history.push_back({kind, masked(from)});
      moved.history.push_back({"rename", masked(from), masked(to)});
      moved.kinds.clear();
      files_.erase(from);
    }
    moved.exclusive = moved.randomly_named = false;
    add(to, std::move(moved));
  }
  const std::string prefix = from + "/";
  for (auto next = files_.lower_bound(prefix);
       next != files_.end() && next->first.starts_with(prefix); next = files_.lower_bound(prefix)) {
    auto node = files_.extract(next);
    add(to + node.key().substr(from.size()), std::move(node.mapped()));
  }
}

std::string MadeFiles::masked(const std::string& path) const {
  std::string shown;
  for (size_t start = 0; start < path.size();) {
    const size_t end = std::min(path.find('/', start + 1), path.size());
    const auto found = files_.find(std::string_view(path).substr(0, end));
    if (found != files_.end() && found->second.randomly_named) {
      shown.append("/").append(kRandomName);
    } else {
      shown.append(path, start, end - start);
    }
    start = end;
  }
  return shown;
}

void MadeFiles::append_accesses(const std::string& path, const File& file,
                                std::vector<Access>& all) const {
  all.insert(all.end(), file.history.begin(), file.history.end());
  for (const std::string& kind : file.kinds) all.push_back({kind, masked(path)});
}

std::vector<Access> MadeFiles::accesses_to_remaining() const {
  std::vector<Access> all;
  for (const auto& [path, file] : files_) append_accesses(path, file, all);
  return all;
}

}  // namespace retake::process::trace
