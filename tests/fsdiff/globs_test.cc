#include "fsdiff/globs.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <set>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "tests/scratch_folder.h"

namespace retake::fsdiff {
namespace {

using GlobList = std::vector<std::string>;

/// A folder's name ends in a slash.
const GlobList kGlobTree = {"a/",  "a/b/", "a/b/a", "a/b/c.x", "a/c.x", "a/a ", "b",  "ab",
                            "c.x", "a b",  "b ",    "#a",      "!a",    "[",    "[a", "]",
                            "-",   "é",    "*",     "\\",      "A",     ".x",   "z",  "1"};

std::vector<GlobList> globs_to_compare() {
  std::vector<GlobList> lists;
  for (const char* glob :
       {"a ",     "b\\ ",  "b\\  ",   "#a",      "\\#a",    "\\!a",        "[",
        "[a",     "[]]",   "[!]]",    "[^a]",    "[z-a]",   "[a-]",        "[--0]",
        "[a/]b",  "a[/]b", "a\\/b",   "\\",      "a\\",     "[\\]]",       "[[:digit:]]",
        "?",      "??",    "a/***/a", "***/c.x", "a/**",    "[[:upper:]]", "[[:none:]]",
        "a/**/",  "**",    "/*",      "/**/a",   "*/",      "[[.a.]]",     "[[=a=]]",
        "**/b/*", "a/*/a", "/a/b/",   "a/ ",     "[a-c-z]", "[[:alpha:]",  "/"}) {
    lists.push_back({glob});
  }
  const GlobList pieces = {"a", "b", "c.x", "*", "?", "/", "/", "/**/", "[a-b]", "[!a]",
                           "[", "]", "\\",  " ", "#", "!", "-", ".x",   "é"};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases in every run.
  while (lists.size() < 400) {
    GlobList& list = lists.emplace_back(1 + random() % 3);
    for (std::string& glob : list) {
      if (random() % 4 == 0) glob = "!";
      for (size_t count = 1 + random() % 3; count > 0; --count) {
        glob += pieces[random() % pieces.size()];
      }
      // retake reads "a//b" as "a/b". Some versions of git take the stars of "a**/b" for folders.
      if (contains(glob, "//") || contains(replace_all(glob, "/**/", "/"), "**")) glob = "z";
    }
  }
  return lists;
}

/// As git goes about it: nothing comes back from under an ignored folder.
bool is_ignored_from_top(const Globs& globs, std::string_view path) {
  for (size_t end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
    if (globs.decide(path.substr(0, end), true).value_or(false)) return true;
  }
  return !path.ends_with('/') && globs.decide(path, false).value_or(false);
}

TEST(Globs, AgreeWithGitCheckIgnore) {
  const ScratchFolder scratch;
  const std::vector<GlobList> lists = globs_to_compare();
  std::string asked;
  for (size_t i = 0; i < lists.size(); ++i) {
    for (const std::string& path : kGlobTree) {
      if (path.ends_with('/')) {
        ASSERT_TRUE(make_folders(scratch / format("{}/{}", i, path)));
      }
      asked += clean_path(format("{}/{}", i, path)) + '\0';
    }
    ASSERT_TRUE(write_file(scratch / format("{}/.gitignore", i), join(lists[i], "\n") + "\n"));
  }
  ASSERT_TRUE(write_file(scratch / "asked", asked));
  const std::string command = format(
      "cd {} && export HOME=. XDG_CONFIG_HOME=. GIT_CONFIG_NOSYSTEM=1 && git init -q && "
      "git check-ignore --no-index -z --stdin <asked >answer",
      shell_quote(scratch / "."));
  ASSERT_EQ(std::system(command.c_str()), 0);
  const std::string answer = read_file(scratch / "answer").value_or("");
  const std::vector<std::string_view> names = split(answer, '\0');
  const std::set<std::string_view> ignored(names.begin(), names.end());
  EXPECT_GT(ignored.size(), 500U);

  for (size_t i = 0; i < lists.size(); ++i) {
    const Globs globs(lists[i]);
    for (const std::string& path : kGlobTree) {
      EXPECT_EQ(is_ignored_from_top(globs, path),
                ignored.contains(clean_path(format("{}/{}", i, path))))
          << "'" << join(lists[i], "' '") << "' on '" << path << "'";
    }
  }
}

TEST(Globs, AnEscapedPathMatchesItself) {
  for (const std::string& path : kGlobTree) {
    EXPECT_TRUE(Globs({escape_glob(path)}).selects(clean_path(path), true)) << path;
  }
}

}  // namespace
}  // namespace retake::fsdiff
