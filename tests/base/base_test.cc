#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "base/encoding.h"
#include "base/json.h"
#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/utf8.h"
#include "tests/scratch_folder.h"

namespace retake {
namespace {

TEST(Lossless, AnyBytesComeBackFromValidText) {
  std::mt19937 random(1);
  const std::string_view pieces[] = {"<", "<0x", "FF>", "3C>", "\xFF", "\xE2\x80", "\x94", "a"};
  for (int round = 0; round < 2000; ++round) {
    std::string bytes;
    for (int i = 0; i < 8; ++i) bytes += pieces[random() % std::size(pieces)];
    const std::string text = to_lossless(bytes);
    ASSERT_TRUE(is_utf8(text));
    ASSERT_EQ(from_lossless(text), bytes);
  }
}

TEST(SavedText, Utf16AndBomsBecomePlainUtf8) {
  using namespace std::string_literals;
  EXPECT_EQ(decode_saved_text("\xEF\xBB\xBFx"), "x");
  EXPECT_EQ(decode_saved_text("\xFF\xFEx\0\xE9\0"s), "xé");
  EXPECT_EQ(decode_saved_text("\xFE\xFF\0x\0y"s), "xy");
  EXPECT_EQ(decode_saved_text("\xFF\xFE\0\0x\0\0\0"s), "x");
  EXPECT_FALSE(decode_saved_text("\0x\0y"s));
  EXPECT_FALSE(decode_saved_text("\xFF\xFEx\0y"s));
}

TEST(Encoding, MatchesThePublishedVectors) {
  EXPECT_EQ(to_base64("fooba"), "Zm9vYmE=");
  EXPECT_EQ(from_base64("Zm9v\nYg"), "foob");
  EXPECT_FALSE(from_base64("Zm9v!"));
  EXPECT_EQ(url_decode(url_encode("a b/\xFF")), "a b/\xFF");
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Json, KeepsPlacesAndRefusesDuplicatesAndDepth) {
  const auto value = parse_json("{\"a\": [1,\n  \"x\"], /* c */ \"b\": 2.50}", {64, true});
  ASSERT_TRUE(value);
  EXPECT_EQ((*value)["a"].items()[1].line, 2);
  EXPECT_EQ((*value)["a"].items()[1].column, 3);
  EXPECT_EQ(value->members()[1].column, 17);
  EXPECT_EQ(to_json(*value), R"({"a":[1,"x"],"b":2.50})");
  EXPECT_TRUE(contains(parse_json(R"({"a":1,"a":2})").error().message, "1:8: duplicate key"));
  EXPECT_TRUE(contains(parse_json(std::string(100000, '[')).error().message, "nesting"));
}

TEST(Path, IsCleanedAndRelatedByItsText) {
  EXPECT_EQ(clean_path("/a/./b/../../../c//"), "/c");
  EXPECT_EQ(relative_path("/a/b/c", "/a/d"), "../b/c");
  EXPECT_EQ(relative_path("/a", "/a"), ".");
  EXPECT_FALSE(is_within("/ab", "/a"));
}

TEST(Text, SuggestsOnlyNearWords) {
  EXPECT_EQ(closest_word("comand", {"command", "compare"}), "command");
  EXPECT_EQ(closest_word("zebra", {"command", "compare"}), "");
  EXPECT_EQ(printable("a\x1b[1m\r\xFF"), "a\\x1b[1m\\r\\xff");
}

TEST(Files, RemovingATreeFollowsNoLinkAndHasNoDepthLimit) {
  const ScratchFolder scratch;
  ASSERT_TRUE(make_folders(scratch / "outside"));
  ASSERT_TRUE(write_file(scratch / "outside/kept", "x"));
  ASSERT_TRUE(make_folders(scratch / "tree"));
  ASSERT_EQ(::symlink("../outside", (scratch / "tree/link").c_str()), 0);
  Fd folder(::open((scratch / "tree").c_str(), O_RDONLY));
  for (int depth = 0; depth < 600; ++depth) {
    ASSERT_EQ(::mkdirat(folder.get(), "deep-folder", 0700), 0);
    Fd next(::openat(folder.get(), "deep-folder", O_RDONLY));
    ::fchmod(folder.get(), 0);
    folder = std::move(next);
  }
  EXPECT_TRUE(remove_tree(scratch / "tree"));
  EXPECT_FALSE(path_exists(scratch / "tree"));
  EXPECT_TRUE(path_exists(scratch / "outside/kept"));
}

TEST(Files, AnAtomicWriteGoesThroughALinkAndLeavesNothingElse) {
  const ScratchFolder scratch;
  ASSERT_TRUE(write_file(scratch / "file", "old"));
  ASSERT_EQ(::symlink("file", (scratch / "link").c_str()), 0);
  ASSERT_TRUE(write_file_atomically(scratch / "link", "new"));
  EXPECT_EQ(read_file(scratch / "file"), "new");
  EXPECT_EQ(list_folder(scratch.path()), (std::vector<std::string>{"file", "link"}));
}

TEST(Clock, AlarmsFireInOrderUnlessCancelled) {
  const auto loop = Loop::create().value();
  const auto clock = RealClock::create(*loop).value();
  std::string order;
  const Nanos now = clock->now();
  const Alarm last = clock->at(now + 3 * kMillisecond, [&] { order += 'c'; });
  Alarm cancelled = clock->at(now + 2 * kMillisecond, [&] { order += 'b'; });
  const Alarm first = clock->at(now + kMillisecond, [&] { order += 'a'; });
  cancelled.cancel();
  while (last.pending()) loop->run_once();
  EXPECT_EQ(order, "ac");
}

}  // namespace
}  // namespace retake
