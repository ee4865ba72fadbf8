#include "fsdiff/snapshot.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <random>

#include "base/os/fd.h"
#include "base/sha256.h"
#include "base/text.h"
#include "fsdiff/effects.h"
#include "fsdiff/globs.h"
#include "tests/scratch_folder.h"

namespace retake::fsdiff {
namespace {

using Names = std::vector<std::string>;

NormalizeHooks masking_filter() {
  const auto mask = [](std::string_view text) { return replace_all(text, "hunter2", "<secret>"); };
  return {[=](std::string_view text) {
            return replace_all(replace_all(mask(text), "111", "N"), "222", "N");
          },
          mask, [](std::string_view text) { return contains(text, "hunter2"); },
          [](std::string_view text) { return text.rfind('\n') + 1; }};
}

class Snapshots : public testing::Test {
 protected:
  void write(const std::string& name, std::string_view bytes) {
    ASSERT_TRUE(make_folders(parent_path(folder_ / name)));
    ASSERT_TRUE(write_file(folder_ / name, bytes));
  }
  void start() { before_ = take_snapshot({root_}, options_); }
  std::vector<FileEffect> finish() {
    after_ = take_snapshot({root_}, options_, &before_);
    return effects(before_, after_, filter_);
  }
  Names changed_paths() {
    Names paths;
    for (const FileEffect& effect : finish()) paths.push_back(effect.path);
    return paths;
  }

  ScratchFolder folder_;
  NormalizeHooks filter_ = masking_filter();
  Root root_{.path = folder_.path()};
  SnapshotOptions options_{.filter_now = masking_filter};
  Snapshot before_;
  Snapshot after_;
};

TEST(Globs, FollowGitignore) {
  const Globs globs({"*.log", "!keep.log", "/top", "a/**/z", "out/", "b/**", "[xy]?"});
  for (const char* path : {"d/x.log", "top", "top/in", "a/z", "a/b/c/z", "d/out/f", "b/c", "x1"}) {
    EXPECT_TRUE(globs.selects(path, false)) << path;
  }
  for (const char* path : {"keep.log", "d/top", "d/a/z", "out", "b", "x12"}) {
    EXPECT_FALSE(globs.selects(path, false)) << path;
  }
  EXPECT_TRUE(Globs({escape_glob("!a[1]*")}).selects("!a[1]*", false));
}

TEST_F(Snapshots, GiveTheNormalizedTextOfBothSides) {
  write("notes", "one 111\n");
  write("same", "111");
  start();
  write("notes", "two 111\n");
  write("same", "222");
  const std::vector<FileEffect> found = finish();
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].before->text, (Names{"one N", ""}));
  EXPECT_EQ(found[0].after->size, 6);
  EXPECT_EQ(found[0].after->sha256, sha256_hex("two N\n"));
}

TEST_F(Snapshots, NormalizeBothSidesOfAFileTooBigToKeep) {
  std::string big;
  while (big.size() < 3'000'000) big += "a line of some length that holds 111\n";
  write("big", big);
  start();
  write("big", big + "more\n");
  const std::vector<FileEffect> found = finish();
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].before->sha256, sha256_hex(filter_.text(big)));
  EXPECT_EQ(found[0].after->sha256, sha256_hex(filter_.text(big + "more\n")));
  EXPECT_FALSE(found[0].after->text);
  EXPECT_EQ(records(before_, filter_).back().sha256, sha256_hex(big));
}

TEST_F(Snapshots, KeepSecretsOutOfNamesAndHashes) {
  start();
  write("hunter2.bin", std::string("\0hunter2", 8));
  const FileEffect effect = finish().at(0);
  EXPECT_EQ(effect.path, "<secret>.bin");
  EXPECT_EQ(effect.after->sha256, sha256_hex(std::string("\0<secret>", 9)));
  EXPECT_EQ(records(after_, filter_).back().sha256, "");
}

TEST_F(Snapshots, LeaveOutCachesAndGitsOwnFilesUntilAskedFor) {
  root_.label = "~/";
  options_.ignore = {"*.tmp", "!~/.cache/wanted", "!.git/index", "root_1:x"};
  start();
  for (const char* name :
       {".cache/wanted", ".cache/other", "p/__pycache__/a.pyc", ".git/index", "a.tmp",
        ".git/objects/ab", ".git/hooks/a.sample", ".git/hooks/a", "x"}) {
    write(name, "");
  }
  EXPECT_EQ(changed_paths(), (Names{"~/.cache/wanted", "~/.git", "~/.git/hooks", "~/.git/hooks/a",
                                    "~/.git/index", "~/p", "~/x"}));
}

TEST_F(Snapshots, CompareOnlyNamesAndTypesWhereAsked) {
  options_.names_only = {"*.db"};
  write("a.db", "1");
  start();
  write("a.db", "22");
  write("b.db", "3");
  EXPECT_EQ(finish(), (std::vector<FileEffect>{{"b.db", std::nullopt, FileState()}}));
}

TEST_F(Snapshots, NeverFollowLinksOrOpenFifos) {
  start();
  ASSERT_EQ(::symlink("loop", (folder_ / "loop").c_str()), 0);
  ASSERT_EQ(::symlink("/", (folder_ / "out").c_str()), 0);
  ASSERT_EQ(::mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  write("\xff", "");
  EXPECT_EQ(changed_paths(), (Names{"loop", "out", "pipe", "\xff"}));
  const std::vector<FileRecord> all = records(after_, filter_);
  EXPECT_EQ(all[1].symlink_target, "loop");
  EXPECT_EQ(all[2].symlink_target, std::nullopt);
}

TEST_F(Snapshots, PassOverAHugeSparseFileAndReadTheRest) {
  start();
  write("a", "");
  write("b", "small");
  ASSERT_EQ(::truncate((folder_ / "a").c_str(), 1LL << 40), 0);
  const std::vector<FileEffect> found = finish();
  EXPECT_EQ(found.at(0).after->size, 1LL << 40);
  EXPECT_EQ(found.at(0).after->sha256, "");
  EXPECT_EQ(found.at(1).after->text, Names{"small"});
  EXPECT_EQ(after_.limits_passed, std::set<std::string>{"file_bytes"});
}

TEST_F(Snapshots, SayNothingOfWhatALimitKeptThemFromSeeing) {
  options_.limits.files = 3;
  options_.limits.filesystem_depth = 1;
  for (const char* name : {"b", "c", "d"}) write(name, "");
  start();
  write("a/deep", "");
  EXPECT_EQ(changed_paths(), Names{"a"});
  EXPECT_EQ(after_.limits_passed, (std::set<std::string>{"files", "filesystem_depth"}));
}

TEST_F(Snapshots, CatchAWriteThatKeepsSizeAndTimeInABigTree) {
  options_.limits.file_bytes = 1LL << 30;
  // More than stays in memory.
  for (int i = 0; i < 300; ++i) write(format("d{}/f", i), std::string(i < 40 ? 1 << 20 : 1, 'x'));
  write("z", "one");
  start();
  struct stat old {};
  ASSERT_EQ(::stat((folder_ / "z").c_str(), &old), 0);
  write("z", "two");
  const timespec times[] = {old.st_atim, old.st_mtim};
  ASSERT_EQ(::utimensat(AT_FDCWD, (folder_ / "z").c_str(), times, 0), 0);
  const std::vector<FileEffect> found = finish();
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].before->text, Names{"one"});
  EXPECT_EQ(list_folder("/proc/self/task")->size(), 1U);
}

TEST_F(Snapshots, ReadAViewsOriginalOnlyOnceTheFileHasChanged) {
  const ScratchFolder original;
  ASSERT_TRUE(write_file(original / "a", "old"));
  ASSERT_EQ(::link((original / "a").c_str(), (folder_ / "a").c_str()), 0);
  root_.original = original.path();
  options_.limits.file_bytes = 0;
  start();
  EXPECT_TRUE(before_.limits_passed.empty());
  options_.limits.file_bytes = 10;
  ASSERT_TRUE(remove_tree(folder_ / "a"));
  write("a", "new");
  EXPECT_EQ(finish().at(0).before->text, Names{"old"});
}

TEST_F(Snapshots, EffectsAppliedToTheFirstGiveTheSecond) {
  using States = std::map<std::string, FileState>;
  const Snapshot empty = take_snapshot({root_}, options_);
  const auto states_of = [&](const Snapshot& snapshot) {
    States states;
    for (const FileEffect& effect : effects(empty, snapshot, filter_))
      states[effect.path] = *effect.after;
    return states;
  };
  std::mt19937 random(1);
  const char* const names[] = {"a", "a/b", "a/b/c", "a-b", "a.b", "b", "b/a"};
  for (int round = 0; round < 200; ++round) {
    start();
    for (size_t count = random() % 5; count > 0; --count) {
      const std::string path = folder_ / names[random() % std::size(names)];
      const size_t action = random() % 6;
      if (action == 0) (void)remove_tree(path);
      if (action == 1) ::mkdir(path.c_str(), 0755);
      if (action == 2) ::chmod(path.c_str(), 0700 | (random() % 0100));
      if (action == 3 && ::symlink("/none/such", path.c_str()) != 0) continue;
      if (action >= 4) (void)write_file(path, std::to_string(random() % 10));
    }
    States states = states_of(before_);
    for (const FileEffect& effect : finish()) {
      ASSERT_EQ(states.contains(effect.path), effect.before.has_value());
      ASSERT_TRUE(!effect.before || states[effect.path] == *effect.before);
      states.erase(effect.path);
      if (effect.after) states[effect.path] = *effect.after;
    }
    ASSERT_EQ(states, states_of(take_snapshot({root_}, options_))) << round;
  }
}

}  // namespace
}  // namespace retake::fsdiff
