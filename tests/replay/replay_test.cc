#include <gtest/gtest.h>
#include <zlib.h>

#include <random>

#include "base/text.h"
#include "replay/cassette/har.h"
#include "replay/cassette/upstream.h"
#include "replay/http/decompressor.h"
#include "replay/http/parser.h"
#include "replay/http/stream.h"
#include "replay/json_subset.h"
#include "replay/playback.h"
#include "replay/redirect/dns.h"
#include "replay/scrubber.h"

namespace retake::replay {
namespace {

using namespace std::string_literals;

/// Up to `most` bytes at a time, the same way for the same seed.
std::vector<std::string> random_pieces(std::string_view bytes, unsigned seed, size_t most = 9) {
  std::mt19937 random(seed);
  std::vector<std::string> pieces;
  for (; !bytes.empty(); bytes.remove_prefix(pieces.back().size())) {
    pieces.emplace_back(bytes.substr(0, 1 + random() % most));
  }
  return pieces;
}

std::string parse_requests(const std::vector<std::string>& pieces) {
  std::string seen;
  std::string buffer;
  std::optional<HttpParser> parser(std::in_place, HttpParser::Kind::kRequest);
  for (const std::string& piece : pieces) {
    buffer += piece;
    std::string_view rest = buffer;
    for (auto step = parser->parse(rest); step != HttpParser::Progress::kNeedMore;
         step = parser->parse(rest)) {
      if (step == HttpParser::Progress::kHead) continue;
      if (step == HttpParser::Progress::kHeadTooLarge) return seen + "too large";
      if (step == HttpParser::Progress::kMalformed) return seen + "malformed";
      seen += format("{} {} {} [{}];", parser->head.method, parser->head.target,
                     parser->head.headers.size(), parser->body);
      parser.emplace(HttpParser::Kind::kRequest);
    }
    buffer.erase(0, buffer.size() - rest.size());
  }
  return seen;
}

TEST(HttpParser, ReadsTheSameHoweverTheBytesAreSplit) {
  const std::pair<std::string, std::string> cases[] = {
      {"\r\nGET /a HTTP/1.1\r\nA: b\r\n c\r\n\r\n\r\nPUT /b HTTP/1.0\r\nContent-Length: "
       "2\r\n\r\nhi",
       "GET /a 1 [];PUT /b 1 [hi];"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nab\r\n1\r\nc\r\n0\r\nT: "
       "v\r\n\r\nGET /n HTTP/1.1\r\n\r\n",
       "POST / 1 [abc];GET /n 0 [];"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "POST / 1 [];"},
      {"GET / HTTP/1.1\n\n", "malformed"},
      {"\x16\x03\x01", "malformed"},
      {"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", "malformed"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", "malformed"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", "malformed"}};
  for (const auto& [bytes, expected] : cases) {
    EXPECT_EQ(parse_requests({bytes}), expected);
    EXPECT_EQ(parse_requests(random_pieces(bytes, 0, 1)), expected);
    for (unsigned seed = 0; seed < 100; ++seed) {
      ASSERT_EQ(parse_requests(random_pieces(bytes, seed)), expected) << "seed " << seed;
    }
  }
}

TEST(HttpParser, BoundsTheHead) {
  const auto with_header = [](size_t size) {
    return "GET / HTTP/1.1\r\nA: " + std::string(size, 'x') + "\r\n\r\n";
  };
  EXPECT_EQ(parse_requests(random_pieces(with_header(60'000), 1, 5000)), "GET / 1 [];");
  EXPECT_EQ(parse_requests(random_pieces(with_header(70'000), 1, 5000)), "too large");
}

TEST(Decompressor, TakesPiecesAndStopsAtItsLimit) {
  const std::string plain(100'000, 'a');
  std::string packed(1000, 0);
  uLongf size = packed.size();
  ASSERT_EQ(compress(reinterpret_cast<Bytef*>(packed.data()), &size,
                     reinterpret_cast<const Bytef*>(plain.data()), plain.size()),
            Z_OK);
  packed.resize(size);
  for (const std::string& bytes : {packed, packed.substr(2, size - 6)}) {
    auto decompressor = Decompressor::of("deflate");
    std::string out;
    for (const std::string& piece : random_pieces(bytes, 1)) {
      ASSERT_EQ(decompressor->push(piece, out, plain.size()), Decompressor::Outcome::kGood);
    }
    EXPECT_EQ(out, plain);
  }
  std::string out;
  EXPECT_EQ(Decompressor::of("gzip")->push(packed, out, 1000), Decompressor::Outcome::kTooLarge);
  EXPECT_LT(out.size(), 20'000U);
  EXPECT_EQ(Decompressor::of("gzip")->push_whole(packed.substr(0, 9), out, 1'000'000),
            Decompressor::Outcome::kCorrupt);
}

std::unique_ptr<FrameCodec> codec_for(FrameCodec::Side side) {
  return std::move(FrameCodec::create(side, 100'000).value());
}

TEST(FrameCodec, CarriesFramesOfEverySizeClass) {
  const std::vector<WebSocketFrame> frames = {
      {WebSocketFrame::Kind::kText, ""},
      {WebSocketFrame::Kind::kText, std::string(126, 't')},
      {WebSocketFrame::Kind::kPing, "p"},
      {WebSocketFrame::Kind::kBinary, std::string(70'000, '\xFF')},
      {WebSocketFrame::Kind::kClose, "bye", 4001}};
  std::string bytes;
  for (const WebSocketFrame& frame : frames)
    bytes += codec_for(FrameCodec::Side::kClient)->encode(frame);
  for (const size_t most : {size_t{3}, size_t{1'000'000}}) {
    const auto server = codec_for(FrameCodec::Side::kServer);
    std::vector<WebSocketFrame> got;
    for (const std::string& piece : random_pieces(bytes, 1, most)) {
      for (WebSocketFrame& frame : server->decode(piece)) got.push_back(std::move(frame));
    }
    ASSERT_EQ(got.size(), frames.size());
    for (size_t i = 0; i < got.size(); ++i) {
      EXPECT_TRUE(got[i].kind == frames[i].kind && got[i].data == frames[i].data &&
                  got[i].code == frames[i].code)
          << i;
    }
  }
}

TEST(FrameCodec, NamesWhatIsWrong) {
  const std::pair<std::string, int> cases[] = {{"\x81\x01x", 1002},
                                               {"\x83\x80\0\0\0\0"s, 1002},
                                               {"\x81\x81\0\0\0\0\xFF"s, 1007},
                                               {"\x82\xFF\0\0\0\1\0\0\0\0\0\0\0\0x"s, 1009},
                                               {"\x88\x82\0\0\0\0\0\1"s, 1002}};
  for (const auto& [bytes, code] : cases) {
    const auto server = codec_for(FrameCodec::Side::kServer);
    EXPECT_TRUE(server->decode(bytes).empty());
    EXPECT_EQ(server->fault(), code) << printable(bytes);
  }
  EXPECT_EQ(websocket_accept("dGhlIHNhbXBsZSBub25jZQ=="), "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
}

TEST(Names, AnswersAddressesOnlyAndSurvivesEveryCut) {
  const std::string start = "id\1\0\0\1\0\0\0\0\0\0\3Api\4test\0"s;
  const std::string query = start + "\0\1\0\1"s;
  EXPECT_EQ(answer_query(query)->name, "api.test");
  EXPECT_TRUE(answer_query(query)->packet.ends_with("\0\4\x7F\0\0\1"s));
  EXPECT_EQ(answer_query(start + "\0\x1C\0\1"s)->packet.size(), query.size());
  EXPECT_FALSE(answer_query(answer_query(query)->packet));
  for (size_t size = 0; size < query.size(); ++size) {
    EXPECT_EQ(answer_query(query.substr(0, size)).value_or(DnsAnswer()).name, "");
  }
}

class SteppedClock final : public Clock {
 public:
  Nanos now() const override { return now_; }
  void advance(std::int64_t ms) {
    now_ += ms * kMillisecond;
    while (fire_one_due(now_)) {
    }
  }

 private:
  Nanos now_ = 0;
};

struct PlaybackTest : testing::Test {
  void add(char mark, std::int64_t delay_ms, std::string hold = "") {
    playback.add({std::move(hold), delay_ms, [this, mark] {
                    played += mark;
                    return true;
                  }});
  }
  SteppedClock clock;
  Holds holds{clock};
  Playback playback{holds};
  std::string played;
};

TEST_F(PlaybackTest, ADelayCountsFromTheRelease) {
  add('a', 0);
  add('b', 10, "go");
  add('c', 0, "early");
  playback.play();
  holds.release("early");
  clock.advance(100);
  EXPECT_EQ(played, "a");
  EXPECT_FALSE(holds.delaying());
  holds.release("go");
  clock.advance(9);
  EXPECT_TRUE(holds.delaying());
  clock.advance(1);
  EXPECT_EQ(played, "abc");
  EXPECT_FALSE(holds.delaying());
}

TEST_F(PlaybackTest, ALeavingClientGetsWhatIsBehindShortDelaysOnly) {
  add('a', 999);
  add('b', 999);
  add('c', 1000);
  playback.play();
  playback.play_out();
  EXPECT_FALSE(holds.delaying());
  clock.advance(5000);
  EXPECT_EQ(played, "ab");
}

TEST(JsonSubset, SaysWhereItFails) {
  const auto difference = [](const char* wanted, const char* actual) {
    return subset_difference(*parse_json(wanted), *parse_json(actual)).value_or("");
  };
  EXPECT_EQ(difference(R"({"a":[{"b":1.0}]})", R"({"z":0,"a":[{"c":2,"b":1}]})"), "");
  EXPECT_EQ(difference(R"({"a":[{"b":1}]})", R"({"a":[{"b":"1"}]})"), R"(a[0].b is "1", not 1)");
  EXPECT_EQ(difference(R"({"a":null})", "{}"), "a is missing");
  EXPECT_EQ(difference("[1]", "[1,2]"), "the value has 2 items, not 1");
}

TEST(Credentials, HeadersKeepOnlyTheirShape) {
  EXPECT_EQ(hide_credentials("Authorization", "Basic dTpw"), "Basic <redacted>");
  EXPECT_EQ(hide_credentials("authorization", "Bearer <secret:A>"), "Bearer <secret:A>");
  EXPECT_EQ(hide_credentials("authorization", "Bearer <secret:A>x"), "Bearer <secret:A><redacted>");
  EXPECT_EQ(hide_credentials("X-Api-Key", "two words"), "<redacted>");
  EXPECT_EQ(hide_credentials("Cookie", "a=1; b=x=y"), "a=<redacted>; b=<redacted>");
  EXPECT_EQ(hide_credentials("Set-Cookie", "a=1; Path=/"), "a=<redacted>; Path=/");
  EXPECT_EQ(hide_credentials("Accept", "text/plain"), "text/plain");
}

TEST(Credentials, ALearnedOneGoesEverywhereButAPlainWordStays) {
  Credentials credentials;
  credentials.learn({{"Set-Cookie", "id=ab/cd+1234; Path=/"}, {"Set-Cookie", "lang=english"}}, "");
  EXPECT_EQ(credentials.remove("english ab/cd+1234 ab%2Fcd%2B1234"),
            "english <redacted> <redacted>");
}

TEST(Har, WhatIsWrittenReadsBackTheSame) {
  const Request post{"POST", *parse_url("https://a.test:8443/p?x=1"), false, {}, "\xFF\0"s};
  const NameValues events = {{"Content-Type", "text/event-stream"}};
  const std::vector<HarEntry> entries = {
      {{"GET", post.url}, {.headers = events, .stream = split_stream(events, "a\r\n\r\nb\n\nc")}},
      {{"POST", post.url, false, {{"content-type", "a/b"}}, post.body}, {.body = "\x80"}},
      {{"GET", *parse_url("wss://a.test")},
       {.status = 101},
       {{true, {WebSocketFrame::Kind::kBinary, "\xFE"}},
        {false, {WebSocketFrame::Kind::kClose, "why", 4000}}}}};
  const auto read = read_har(write_har({entries}), "a.har");
  ASSERT_TRUE(read) << read.error().message;
  EXPECT_EQ(write_har(*read), write_har({entries}));
  EXPECT_EQ(read->entries.front().reply.stream->size(), 3U);
  EXPECT_EQ(read->entries.at(1).request.body, post.body);
}

TEST(Resolution, TakesCurlsFormAndAPortOfItsOwn) {
  const auto shown = [](const char* text) {
    const auto got = parse_resolution(text);
    return got ? format("{} {} {} {}", got->name, got->port, got->address, got->real_port) : "bad";
  };
  EXPECT_EQ(shown("A.test:443:127.0.0.1"), "a.test 443 127.0.0.1 443");
  EXPECT_EQ(shown("a.test:80:[::1]:8080"), "a.test 80 ::1 8080");
  EXPECT_EQ(shown("a.test:80:::1"), "a.test 80 ::1 80");
  for (const char* text : {"", "a.test", "a.test:443", "a.test:x:127.0.0.1", "a.test:1:b.test"}) {
    EXPECT_EQ(shown(text), "bad") << text;
  }
}

}  // namespace
}  // namespace retake::replay
