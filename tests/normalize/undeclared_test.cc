#include <gtest/gtest.h>

#include <random>

#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"
#include "normalize/normalizer.h"
#include "normalize/variables.h"

namespace retake::normalize {
namespace {

constexpr std::string_view kKey = "Zq7Lm2Xv9Rt4Bn6Kp1Wd8Hs3Fy5Gc0Ja";

Normalizer normalizer_of(RunValues values) { return Normalizer::create(std::move(values)).value(); }

Normalizer with_key() { return normalizer_of({.secrets = {{"KEY", std::string(kKey)}}}); }

Normalizer inheriting(const std::map<std::string, std::string>& variables, RunValues values = {}) {
  add_secret_variables(variables, {}, values);
  return normalizer_of(std::move(values));
}

std::string streamed(const Normalizer& normalizer, std::string_view text, size_t size) {
  SecretStream stream(normalizer);
  std::string shown;
  for (size_t at = 0; at < text.size(); at += size) shown += stream.push(text.substr(at, size));
  return shown + stream.finish();
}

TEST(SecretParts, GoFromTenCharactersOn) {
  const Normalizer normalizer = with_key();
  for (size_t at = 0; at + 10 <= kKey.size(); ++at) {
    const std::string part = format("[{}]\n", kKey.substr(at, 10));
    EXPECT_EQ(normalizer.text(part), "[<secret:KEY:part>]\n");
    EXPECT_EQ(streamed(normalizer, part, 1), "[<secret:KEY:part>]\n");
    EXPECT_EQ(normalizer.text(kKey.substr(at, 9)), kKey.substr(at, 9));
  }
  EXPECT_EQ(normalizer.text(to_base64(kKey).substr(0, 20)), "<secret:KEY:part>");
  EXPECT_EQ(normalizer.text("<secret:KEY:part>"), "<secret:KEY:part>");
}

TEST(SecretParts, GoFromEveryRowOfATableCell) {
  for (size_t width = 4; width < kKey.size(); ++width) {
    std::string table;
    std::string expected;
    for (size_t at = 0; at < kKey.size(); at += width) {
      table += format("│ row │ {} │ note │\n", kKey.substr(at, width));
      expected += "│ row │ <secret:KEY:part> │ note │\n";
    }
    EXPECT_EQ(with_key().text(table), expected) << width;
  }
}

TEST(SecretParts, GoWhereAProgramCutItsOwnArgument) {
  for (const std::string value : {"Made-up/s3cret+Value&42", "ab1d/ef2h", "made/up/for/tests"}) {
    const Normalizer normalizer = normalizer_of({.secrets = {{"KEY", value}}});
    for (size_t at = value.find('/'); at != std::string::npos; at = value.find('/', at + 1)) {
      std::string cut = value;
      cut[at] = ' ';
      EXPECT_EQ(normalizer.text("mkdir " + cut), "mkdir <secret:KEY:part> <secret:KEY:part>");
    }
  }
}

TEST(Fields, LoseTheirValueAndNothingElse) {
  const Normalizer normalizer = normalizer_of({});
  for (const std::string_view place :
       {"postgres://app:@@@db.test/a", "client_secret = @@\nuser = ann",
        R"({"password":"@@","a":1})", "a=1&password=@@&b=2", "<a><password>@@</password></a>",
        "db:\n  password: @@ # note", "tool --password @@ -v", "Server=a;Password=@@;Encrypt=true",
        "(password=@@)."}) {
    const std::string expected = replace_all(place, "@@", "<redacted>") + "\n";
    for (const std::string_view value : {kKey, std::string_view("hunter2")}) {
      const std::string text = replace_all(place, "@@", value) + "\n";
      EXPECT_EQ(normalizer.text(text), expected);
      EXPECT_EQ(streamed(normalizer, text, 1), expected);
      EXPECT_EQ(normalizer_of({.settings = {.tokens = false}}).text(text), text);
    }
    EXPECT_EQ(normalizer.text(expected), expected);
  }
  EXPECT_EQ(normalizer.text("postgres://app:hunt", Completeness::kCut), "postgres://app:");
  EXPECT_EQ(normalizer.words({"login", "--password", "hunter2", "--user", "ann4321x"}),
            (std::vector<std::string>{"login", "--password", "<redacted>", "--user", "ann4321x"}));
}

TEST(Fields, LeaveProseCodeAndPlaceholders) {
  for (const std::string_view text :
       {"WWW-Authenticate: Bearer authentication-required",
        "Authorization: Bearer authentication-required",
        "Authorization: Bearer $TOKEN",
        "sk-learn-compatible-estimator-api",
        "sk-learn-Compatible-Estimator-API-v2",
        "sk-ecdsa-sha2-nistp256-cert-v01@openssh.com",
        "xoxb-your-token-goes-here",
        R"({"password": "must be at least 8 characters"})",
        R"({"password": "required"})",
        R"({"token": "IDENTIFIER", "max_tokens": 1024, "token_type": "bearer"})",
        R"({"next_page_token": "Zq7Lm2Xv9Rt4Bn6K", "cache_key": "Zq7Lm2Xv9Rt4Bn6K"})",
        "Password: Welcome",
        "passwd: password updated successfully",
        "password: ********",
        "--password=PASSWORD",
        "password = read_password()",
        "password=self.password",
        "password: ${DB_PASSWORD}",
        "password_file = /run/secrets/db",
        "secret: /run/secrets/db1",
        "https://user:password@host.test/",
        "http://host.test:8080/a@b",
        "git@host.test:a/b.git",
        "unexpected token: semicolon",
        "docker run -u 1000:1000 image",
        "PASS: test_login2",
        "has_password: true",
        R"(read -p "Password: " word; curl -d "$word")",
        "token=utf8_string",
        "Token: 2024-01-02T03:04:05Z",
        "password: min_length=8",
        "PWD=/home/ann2/Zq7Lm2Xv9Rt4Bn6K"}) {
    EXPECT_EQ(normalizer_of({}).text(text), text);
  }
}

TEST(Fields, LeaveWhatPatternsAndPresetsReplaced) {
  const Normalizer normalizer =
      normalizer_of({.settings = {.patterns = {{"pw-\\w+", false, "<pw>"}}, .presets = {"uuid"}}});
  EXPECT_EQ(normalizer.text("token=123e4567-e89b-12d3-a456-426614174000 password=pw-x8Kq2vTz"),
            "token=<uuid> password=<pw>");
}

TEST(Fields, AreLookedForInLinearTime) {
  for (const std::string piece :
       {"token=", "password:\"", "<secret>", "a://b:", "Cookie: a=", "key "}) {
    std::string text;
    while (text.size() < 100'000) text += piece;
    EXPECT_TRUE(normalizer_of({}).text(text + "@\npassword=hunter2").ends_with("=<redacted>"));
  }
}

TEST(Fields, OfRandomValuesAlwaysGoWhole) {
  const Normalizer normalizer = normalizer_of({});
  std::mt19937 random(1);
  for (int i = 0; i < 1000; ++i) {
    std::string bytes;
    while (bytes.size() < 18) bytes += static_cast<char>(random());
    const std::string value = i % 2 == 0 ? to_base64(bytes) : to_hex(bytes);
    EXPECT_EQ(normalizer.text(format("token: {0}\nuse password={0} now", value)),
              "token: <redacted>\nuse password=<redacted> now");
  }
}

TEST(SpelledValues, AreNoSecretsUnlessTheyHaveAVendorsShape) {
  const std::string token = format("gh{}_{}", 'p', kKey);
  const std::string text = format("password=hunter2 Authorization: Bearer {} {}", kKey, token);
  const std::string scenario = to_json(Json::object({{"script", "echo\n" + text}}));
  EXPECT_EQ(normalizer_of({.scenario_text = scenario}).text(text),
            replace_all(text, token, "<redacted>"));
  EXPECT_EQ(normalizer_of({.scenario_text = scenario}).text("password=hunter"),
            "password=<redacted>");
  EXPECT_EQ(normalizer_of({.scenario_text = scenario, .scenario_is_stored = false}).text(text),
            "password=<redacted> Authorization: Bearer <redacted> <redacted>");
}

TEST(Variables, AreSecretsByTheirName) {
  const Normalizer normalizer = inheriting({{"MY_API_TOKEN", std::string(kKey)},
                                            {"DB_PASSWORD", "plum"},
                                            {"DATABASE_URL", "postgres://app:hunter%402@db.test/a"},
                                            {"USE_TOKEN", "true"},
                                            {"SORT_KEY", "name"},
                                            {"SSH_KEY", "/etc/key.pem"},
                                            {"REGION", "west-1"}});
  EXPECT_EQ(normalizer.text(format("{} plum plumber hunter@2", kKey)),
            "<secret:MY_API_TOKEN> <secret:DB_PASSWORD> plumber <redacted>");
  const std::string settings = "true name /etc/key.pem west-1 db.test";
  EXPECT_EQ(normalizer.text(settings), settings);
}

TEST(Learned, ValuesGoEverywhereUnlessTheyAreWords) {
  const Normalizer first = normalizer_of({});
  const auto values = first.undeclared_secrets(format("api_key={}\npassword=postgres\n", kKey));
  EXPECT_EQ(values, (std::vector<std::string>{std::string(kKey), "postgres"}));
  EXPECT_EQ(first.with_learned(values).text(format("postgres {} {}...", kKey, kKey.substr(0, 12))),
            "postgres <redacted> <redacted>...");
}

TEST(Version1, KeepsItsOwnPlaceholders) {
  const Normalizer normalizer =
      inheriting({{"MY_TOKEN", std::string(kKey)}}, {.as_version_1 = true});
  EXPECT_EQ(normalizer.text(format("Bearer {} Bearer authentication-required", kKey)),
            "Bearer <redacted> Bearer <redacted>");
}

}  // namespace
}  // namespace retake::normalize
