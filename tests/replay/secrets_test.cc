#include <gtest/gtest.h>

#include "base/encoding.h"
#include "base/text.h"
#include "replay/cassette/request_key.h"
#include "replay/grpc/schema.h"
#include "replay/json_path.h"
#include "replay/secrets/stand_ins.h"

namespace retake::replay {
namespace {

TEST(SecretIndex, FindsAValueUnderEveryEscape) {
  SecretIndex index;
  for (const char* value : {"a/b+c&d=12", "12345678", "abcd"}) index.add(value);
  const auto hidden = [&](std::string_view text) {
    return index.replace(text, [](size_t id, std::string_view) { return format("[{}]", id); });
  };
  EXPECT_EQ(hidden(R"(a\/b+c\u0026d=12 a%2fb%2Bc%26d%3D12 a/b&#x2B;c&amp;d=12.)"), "[0] [0] [0].");
  EXPECT_EQ(hidden("x=a%252Fb%252Bc%2526d%253D12&y"), "x=[0]&y");
  EXPECT_EQ(hidden("12345678 912345678"), "[1] 912345678");
  EXPECT_EQ(hidden(R"(abcd "password": "abcd")"), R"(abcd "password": "[2]")");
}

TEST(StandIns, KeepTheFormAndTellSecretsApart) {
  EXPECT_EQ(stand_in_for("87654321", 2), "17770002");
  EXPECT_EQ(stand_in_for("0123456789abcdef", 3), "aaaaaaaaaaaa0003");
  EXPECT_EQ(stand_in_for("123e4567-e89b-12d3-a456-426614174000", 1),
            "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaa0001");
  EXPECT_EQ(from_base64(stand_in_for(to_base64(std::string(32, 'z')), 1)).value_or("").size(), 32U);

  SecretIndex index;
  for (const char* value : {"first-secret-1", "other-secret-2", R"({"key":"first-secret-1"})"})
    index.add(value);
  StandIns stand_ins(index, 0);
  EXPECT_EQ(stand_ins.fill(
                stand_ins.mark(R"(other-secret-2 first-secret-1 "{\"key\":\"first-secret-1\"}")")),
            R"(StandIn000001AAA StandIn000002AAA "{\"key\":\"StandIn000002AAA\"}")");
}

TEST(KeyComparison, ASecretsPlaceTakesAnyTextOnlyWhereTheClientHasItsOwn) {
  const RequestKey recorded = {{"path", "/bot<redacted>/me"}};
  const auto fits = [&](const char* path, bool own) {
    return KeyComparison(recorded, {{"path", path}}, own).fits();
  };
  EXPECT_TRUE(fits("/bot<secret:A>/me", false));
  EXPECT_FALSE(fits("/bot123/me", false));
  EXPECT_TRUE(fits("/bot123/me", true));
  EXPECT_FALSE(fits("/bot1/2/me", true));
  EXPECT_FALSE(fits("/bot/me", true));
}

TEST(JsonPath, TakesTheUsualSpellings) {
  const auto count = [](const char* path) {
    Json document = *parse_json(R"({"a":[{"id":1},{"id":{"id":2}}],"b.c":0})");
    return JsonPath(path).all_in(document).size();
  };
  for (const char* path : {"a[*].id", "$.a.*.id", "a[].id", "$..id"})
    EXPECT_EQ(count(path), 2U) << path;
  for (const char* path : {"a[1].id", "a.0", "['b.c']", "$"}) EXPECT_EQ(count(path), 1U) << path;
  EXPECT_EQ(count("id"), 0U);
}

TEST(Proto, StringsChangeTheirLengthAtAnyDepth) {
  const ProtoSchema schema;
  const std::string message =
      *schema.encode(*parse_json(R"({"1":-1,"2":{"1":"old","3":["a","old"]}})"), "");
  const std::string mapped = map_proto_strings(
      message, [](std::string_view text) { return replace_all(text, "old", "longer"); });
  EXPECT_EQ(to_json(schema.decode(mapped, "")),
            R"({"1":-1,"2":{"1":"longer","3":["a","longer"]}})");
}

}  // namespace
}  // namespace retake::replay
