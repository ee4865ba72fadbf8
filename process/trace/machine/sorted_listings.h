#pragma once

#include <sys/stat.h>

#include <list>
#include <set>
#include <string>
#include <vector>

#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Lists every folder in the order of its names' bytes, after "." and "..". The tracer reads the
/// folder when a listing starts, and turns each `getdents64` into an `lseek`, so that the file's
/// own offset says how far the listing has come, whoever shares or moves it.
class SortedListings {
 public:
  explicit SortedListings(Tracer& tracer);

 private:
  struct Listing {
    dev_t device = 0;
    ino_t inode = 0;
    /// Tells apart the listings of one folder that are under way. It is part of the offset.
    std::int64_t number = 0;
    std::vector<std::string> entries;  ///< Each is a `dirent64`.
    bool finished = false;
  };

  void on_list(Call& call);
  Listing* find_listing(const std::string& folder, std::int64_t offset);
  std::int64_t free_number(const struct stat& folder) const;
  void forget_old_listings();
  void serve(Call& call, Listing& listing, size_t first);

  std::list<Listing> listings_;  ///< The newest comes first.
  std::set<dev_t> without_seek_;
};

}  // namespace retake::process::trace
