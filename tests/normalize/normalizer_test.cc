#include "normalize/normalizer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"

namespace retake::normalize {
namespace {

Normalizer make(RunValues context) { return Normalizer::create(std::move(context)).value(); }

Normalizer with_secret(const std::string& value) { return make({.secrets = {{"KEY", value}}}); }

Normalizer with_pids(int first, int last, bool exact = false) {
  return make({.first_pid = first, .last_pid = last, .pids_are_exact = exact, .ports = {40123}});
}

Normalizer with_pattern(const std::string& text, const std::string& replacement) {
  return make({.settings = {.patterns = {{text, false, replacement}}}, .pids = {12345}});
}

std::string counting(int first, int last, int step = 1, const std::string& before = "",
                     const std::string& after = "") {
  std::string text;
  for (int i = first; i <= last; i += step) text += format("{}{}{}\n", before, i, after);
  return text;
}

std::string folded(std::string_view text, size_t width, std::string_view between) {
  std::string out;
  for (size_t at = 0; at < text.size(); at += width) {
    out.append(at == 0 ? "" : between).append(text.substr(at, width));
  }
  return out;
}

/// Six rows on which `text` was printed, with the cursor after it.
RawScreen printed(std::string_view text, int columns) {
  RawScreen raw{.screen = {.size = {columns, 6}}};
  for (const std::string_view line : split(text, '\n')) {
    for (size_t at = 0; at == 0 || at < line.size(); at += columns) {
      raw.screen.lines.push_back({std::string(line.substr(at, columns)), {}});
      raw.wraps.push_back(at + columns < line.size());
    }
  }
  raw.screen.cursor = {static_cast<int>(raw.screen.lines.back().text.size()),
                       static_cast<int>(raw.screen.lines.size()) - 1};
  raw.screen.lines.resize(6);
  raw.wraps.resize(6);
  return raw;
}

TEST(Paths, AreReplacedOnlyWhereTheyAreWhole) {
  const Normalizer normalizer =
      make({.paths = {{"/tmp/r", "<temporary-root>"}, {"/tmp/r/work", "<working-directory>"}}});
  EXPECT_EQ(normalizer.text("in /tmp/r/work. /tmp/r/work/a /tmp/r/works -I/tmp/r file:///tmp/r"),
            "in <working-directory>. <working-directory>/a <temporary-root>/works "
            "-I<temporary-root> file://<temporary-root>");
  EXPECT_EQ(normalizer.text("\x1b[1m/tmp/r\\n/tmp/r %2Ftmp%2Fr"),
            "\x1b[1m<temporary-root>\\n<temporary-root> <temporary-root>");
  const std::string others = "/var/tmp/r /tmp/r2 /tmp/r.old /tmp/r-x sub/tmp/r";
  EXPECT_EQ(normalizer.text(others), others);
  EXPECT_EQ(make({.settings = {.paths = false}, .paths = {{"/a", "<x>"}}}).text("/a"), "/a");
}

TEST(Pids, AreReplacedWhereTheyStandAlone) {
  EXPECT_EQ(
      with_pids(12000, 12999).text("12345 [12346] tmp.12347 /proc/12348/ sh12349 12345.12346"),
      "<pid> [<pid>] tmp.<pid> /proc/<pid>/ sh<pid> <pid>.<pid>");
  EXPECT_EQ(with_pids(4000002, 4000009, true).text("\x1b[31m4000002\x1b[0m 4000010"),
            "\x1b[31m<pid>\x1b[0m 4000010");
  EXPECT_EQ(with_pids(32700, 10005).text("32767 10001 20000 500"), "<pid> <pid> 20000 500");
  EXPECT_EQ(with_pids(12000, 12999).text(counting(12001, 12003)), "<pid>\n<pid>\n<pid>\n");
}

TEST(Pids, LeaveOtherNumbersOfTheSameValue) {
  const Normalizer normalizer = with_pids(12000, 12999);
  for (const std::string text :
       {"112345 123456 012345", "0.12345 12345.5", "0x12345 ab12345 12345f", "12:34:56,12345",
        "count=12345", "12345 bytes", "12345ms"}) {
    EXPECT_EQ(normalizer.text(text), text);
  }
  EXPECT_EQ(make({.pids = {12345}, .scenario_text = "echo 12345"}).text("12345"), "12345");
  EXPECT_EQ(make({.settings = {.pids = false}, .pids = {12345}}).text("12345"), "12345");
}

TEST(Pids, LeaveACountingRunButNotAPidBesideIt) {
  const Normalizer normalizer = with_pids(12000, 12999);
  for (const std::string& text : {counting(1, 50000), counting(1, 12500), counting(0, 50000, 7),
                                  counting(11990, 13010, 1, "step 1: item ", " of 99")}) {
    EXPECT_TRUE(normalizer.text(text) == text) << text.substr(0, 40);
    EXPECT_TRUE(normalizer.text("12345\n" + text) == "<pid>\n" + text) << text.substr(0, 40);
  }
  std::vector<std::string> lines = split_lines(counting(11000, 14000));
  std::shuffle(lines.begin(), lines.end(), std::mt19937(1));
  EXPECT_TRUE(normalizer.text(join(lines, "\n")) == join(lines, "\n"));
}

TEST(Ports, AreOnlyTheRealOnes) {
  EXPECT_EQ(
      with_pids(40000, 40200).text("http://127.0.0.1:40123/ port=40123 x:8080 127.0.0.1%3A40124"),
      "http://127.0.0.1:<port>/ port=<port> x:8080 127.0.0.1%3A<pid>");
  EXPECT_EQ(with_pids(0, 0).text("40123 count=42 12:34:56"), "<port> count=42 12:34:56");
}

TEST(Patterns, UseGroupsAndLeavePlaceholdersAndEscapesAlone) {
  EXPECT_EQ(with_pattern(R"((\w+)=\d+)", R"(\1=N)").text("a=1 b=22"), "a=N b=N");
  EXPECT_EQ(with_pattern("id", "<id>").text("id 12345 <id>"), "<id> <pid> <id>");
  EXPECT_EQ(with_pattern(R"(\d+)", "N").text("\x1b[31m7"), "\x1b[31mN");
  EXPECT_EQ(with_pattern("x*", "y").text("axb"), "ayb");
  EXPECT_EQ(make({.settings = {.patterns = {{"a.b", true, "\\1"}}}}).text("a.b axb"), "\\1 axb");
  EXPECT_FALSE(Normalizer::create({.settings = {.patterns = {{"(", false, ""}}}}));
  EXPECT_FALSE(Normalizer::create({.settings = {.patterns = {{"a", false, "\\1"}}}}));
}

TEST(Patterns, WarnWhereTheirOwnTextOccurs) {
  const Normalizer normalizer = with_pattern("v(1)", "V");
  normalizer.text("v1");
  EXPECT_TRUE(normalizer.warnings().empty());
  normalizer.text("v(1)");
  ASSERT_EQ(normalizer.warnings().size(), 1U);
  EXPECT_TRUE(contains(normalizer.warnings()[0], "literal"));
}

TEST(Presets, ReplaceTheirShapesAndNothingElse) {
  const Normalizer normalizer =
      make({.settings = {.presets = {"duration", "timestamp", "uuid", "hex_address"}}});
  for (const char* time :
       {"2024-01-02T03:04:05.678Z", "2024-01-02 03:04:05 +0100", "Tue, 02 Jan 2024 03:04:05 GMT",
        "Tue Jan  2 03:04:05 UTC 2024", "Tue Jan 2 03:04:05 2024 +0000", "Jan  2 03:04",
        "02/Jan/2024:03:04:05 +0000", "03:04:05", "2024-01-02"}) {
    EXPECT_EQ(normalizer.text(format("at {} ok", time)), "at <timestamp> ok");
  }
  for (const char* duration :
       {"12ms", "0.5s", "1m2.003s", "3 seconds", "17 µs", "0.01 sec", "2 s"}) {
    EXPECT_EQ(normalizer.text(format("in {}.", duration)), "in <duration>.");
  }
  EXPECT_EQ(normalizer.text("123e4567-e89b-12d3-a456-426614174000 at 0x7ffd12345678"),
            "<uuid> at <hex-address>");
  const std::string others = "3 steps, k8s, 0x1f, 1.2.3, 5 servers, 1:2";
  EXPECT_EQ(normalizer.text(others), others);
}

TEST(Secrets, AreFoundInEveryEncoding) {
  const std::string value = "p@ss w/rd+\"é\"&42";
  const Normalizer normalizer = with_secret(value);
  for (const std::string& spelling :
       {value, url_encode(value), to_lower(url_encode(value)),
        replace_all(url_encode(value), "%20", "+"), url_encode(url_encode(value)),
        std::string(R"(p@ss w\/rd+\"\u00e9\"\u002642)"), to_base64(value), to_base64(value + "\n"),
        url_encode(to_base64(value)), folded(to_base64(value), 5, "\r\n"), to_hex(value)}) {
    EXPECT_EQ(normalizer.text("[" + spelling + "]"), "[<secret:KEY>]") << spelling;
  }
  EXPECT_EQ(normalizer.text("p@ss \x1b[1mw/rd+\"é\"&42"), "<secret:KEY>\x1b[1m");
}

TEST(Secrets, OfSeveralLinesAreFoundWithAnyLineEndAndLineByLine) {
  const Normalizer normalizer = with_secret("first-line-of-the-key\nsecond-line-of-the-key\n");
  EXPECT_EQ(normalizer.text("first-line-of-the-key\r\nsecond-line-of-the-key\r\n"),
            "<secret:KEY>\r\n");
  EXPECT_EQ(normalizer.text("log: second-line-of-the-key"), "log: <secret:KEY>");
}

TEST(Secrets, ThatAreShortMatchOnlyAsWritten) {
  EXPECT_EQ(with_secret("12").text("1\n2 12"), "1\n2 <secret:KEY>");
  EXPECT_EQ(with_secret("12").warnings().size(), 1U);
  EXPECT_EQ(with_secret("secret").text("<secret:KEY> secret"), "<secret:KEY> <secret:KEY>");
  EXPECT_EQ(with_secret("").text("abc"), "abc");
}

TEST(Secrets, LoseTheirStartWhereALimitCutThem) {
  const Normalizer normalizer = with_secret("hunter2-hunter3");
  EXPECT_EQ(normalizer.text("key: hunter2-h", Completeness::kCut), "key: ");
  EXPECT_EQ(normalizer.text("key: hunter2%2", Completeness::kCut), "key: ");
  EXPECT_EQ(normalizer.text("key: hunter2-h"), "key: hunter2-h");
  EXPECT_EQ(normalizer.text("key: hunter2-hun", Completeness::kCut), "key: <secret:KEY:part>");
  EXPECT_EQ(normalizer.text(std::string("key: gh") + "p_abc123", Completeness::kCut), "key: ");
}

TEST(Tokens, AreRemovedByTheirShape) {
  const std::string body = "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8";
  const Normalizer normalizer = make({});
  for (const std::string& token :
       {std::string("AK") + "IA0123456789ABCDEF", "ghp_" + body, "sk-proj-" + body, "xoxb-" + body,
        "eyJ" + body + "." + body + "." + body,
        format("-----BEGIN RSA {0}-----\r\n{1}\r\nab==\r\n-----END RSA {0}-----", "PRIVATE KEY",
               body)}) {
    EXPECT_EQ(normalizer.text("x=" + token + "."), "x=<redacted>.");
    EXPECT_EQ(make({.settings = {.tokens = false}}).text(token), token);
  }
  EXPECT_EQ(normalizer.text("Bearer " + body + " Authorization: Basic dTpw"),
            "Bearer <redacted> Authorization: Basic <redacted>");
  const std::string others =
      "the bearer of news, task-" + body + " sk-learn-is-a-long-package-name";
  EXPECT_EQ(normalizer.text(others), others);
  EXPECT_EQ(with_secret("ghp_" + body).text("Bearer ghp_" + body), "Bearer <secret:KEY>");
}

TEST(Tokens, AreLookedForInLinearTime) {
  for (const std::string piece : {"sk-", "eyJ", "eyJ-", "secret_access_key"}) {
    std::string text;
    while (text.size() < 300'000) text += piece;
    const std::clock_t start = std::clock();
    EXPECT_TRUE(make({}).text(text + " sk-" + std::string(20, 'A')) == text + " <redacted>");
    EXPECT_LT(std::clock() - start, 5 * CLOCKS_PER_SEC) << piece;
  }
}

TEST(Lines, KeepTheirStylesOnTheSameText) {
  const std::vector<Line> lines =
      with_secret("0123456789")
          .lines(
              {{"a 0123456789 b", {{2, 6, "red"}, {6, 12, "blue"}, {13, 14, "link=x:0123456789"}}},
               {"c", {}}});
  const std::vector<Line> expected = {
      {"a <secret:KEY> b", {{2, 14, "red"}, {15, 16, "link=x:<secret:KEY>"}}}, {"c", {}}};
  EXPECT_EQ(lines, expected);
}

TEST(Screens, AreTheSameWhateverTheValueWas) {
  const auto shown = [](const std::string& value) {
    return with_secret(value).screen(printed("the key is " + value + " now\n> " + value, 20));
  };
  const Screen screen = shown("short-one");
  EXPECT_EQ(screen, shown("a-much-longer-value-that-wraps"));
  const std::vector<Line> rows = {
      {"the key is"}, {"<secret:KEY> now"}, {"> <secret:KEY>"}, {}, {}, {}};
  EXPECT_EQ(screen.lines, rows);
  EXPECT_EQ(screen.cursor, (Position{14, 2}));
}

TEST(Screens, HideTheEndOfASecretWhoseStartScrolledOff) {
  RawScreen raw = printed("56789 ok", 20);
  raw.lead_in = "key 01234";
  EXPECT_EQ(with_secret("0123456789").screen(raw).lines[0].text, "<secret:KEY> ok");
}

TEST(Screens, FindAPathThatTheProgramBrokeAtTheMargin) {
  const Screen screen =
      make({.paths = {{"/tmp/some/work", "<w>"}}}).screen(printed("in /tmp/so\nme/work", 10));
  EXPECT_EQ(screen.lines[0].text, "in <w>");
}

/// Text around a secret in some encoding, broken up in some way.
class Hiding {
 public:
  explicit Hiding(unsigned seed) : random_(seed) {
    secret = word("ghijklmnopqrstuvwxyzGHIJKLMN/+&\"", 12 + random_() % 40);
    const std::string before = word("abc ", random_() % 7);
    const std::string spellings[] = {secret, url_encode(secret), to_json(secret),
                                     to_base64(before + secret + before), to_hex(secret)};
    spelling = spellings[random_() % std::size(spellings)];
    const char* const breaks[] = {"", "\x1b[1;31m", "\r\n"};
    const size_t kind = random_() % (contains(spelling, "%") || contains(spelling, "\\") ? 2 : 3);
    text = noise() + folded(spelling, 1 + random_() % 9, breaks[kind]) + noise();
  }

  bool leaks_in(const std::string& output) const {
    std::string plain = replace_all(replace_all(output, "\x1b[1;31m", ""), "\r\n", "");
    for (size_t at = spelling.size() / 4; at + 6 <= spelling.size() * 3 / 4; ++at) {
      if (contains(plain, spelling.substr(at, 6))) return true;
    }
    return !contains(plain, "<secret:KEY>");
  }

  std::vector<std::string> reads() {
    std::vector<std::string> parts;
    for (size_t at = 0; at < text.size(); at += parts.back().size()) {
      parts.push_back(text.substr(at, 1 + random_() % 12));
    }
    return parts;
  }

  std::string secret;
  std::string spelling;
  std::string text;

 private:
  std::string word(std::string_view letters, size_t size) {
    std::string out;
    while (out.size() < size) out += letters[random_() % letters.size()];
    return out;
  }
  std::string noise() {
    const char* const pieces[] = {"/tmp/r", "12345",   "\n",   "é",        "\xff",  "%", "\\", "<",
                                  "12ms",   "\x1b[0m", "id=7", "12:00:01", "<pid>", ".", "7"};
    std::string out = " ";
    for (size_t count = random_() % 8; count > 0; --count) {
      out.append(pieces[random_() % std::size(pieces)]).append(" ");
    }
    return out;
  }
  std::mt19937 random_;
};

TEST(Properties, ASecretPlacedAnywhereNeverComesOut) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    Hiding hiding(seed);
    const Normalizer normalizer = with_secret(hiding.secret);
    EXPECT_FALSE(hiding.leaks_in(normalizer.text(hiding.text))) << seed;
    EXPECT_TRUE(normalizer.holds_secret(hiding.text)) << seed;

    SecretStream stream(normalizer);
    std::vector<Frame> frames;
    std::string followed;
    for (const std::string& read : hiding.reads()) {
      frames.push_back({.data = read});
      followed += stream.push(read);
    }
    EXPECT_FALSE(hiding.leaks_in(followed + stream.finish())) << seed;
    std::string joined;
    for (const Frame& frame : normalizer.frames(frames)) joined += frame.data;
    EXPECT_EQ(joined, normalizer.text(hiding.text)) << seed;
  }
}

TEST(Properties, NormalizingTwiceChangesNothingMore) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Hiding hiding(seed);
    const Normalizer normalizer = make(
        {.settings = {.patterns = {{"id", false, "<id>"}}, .presets = {"duration", "timestamp"}},
         .paths = {{"/tmp/r", "<temporary-root>"}},
         .secrets = {{"KEY", hiding.secret}},
         .pids = {12345}});
    const std::string once = normalizer.text(hiding.text);
    EXPECT_EQ(normalizer.text(once), once) << seed;
  }
}

TEST(SecretStream, HoldsBackOnlyWhatMayStartASecret) {
  SecretStream stream(with_secret("hunter2-hunter3"));
  EXPECT_EQ(stream.push("ready\n$ "), "ready\n$ ");
  EXPECT_EQ(stream.push("x hunt"), "x ");
  EXPECT_EQ(stream.push("ing!"), "hunting!");
  std::string shown;
  for (const char c : std::string("Authorization: Bearer abcdef0123456789\n"))
    shown += stream.push({&c, 1});
  EXPECT_EQ(shown, "Authorization: Bearer <redacted>\n");
}

}  // namespace
}  // namespace retake::normalize
