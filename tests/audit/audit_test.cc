#include <gtest/gtest.h>

#include "audit/change/comparison.h"
#include "audit/change/exceptions.h"
#include "audit/credential_clients.h"
#include "audit/file_evidence.h"
#include "audit/findings/path_classes.h"
#include "base/text.h"

namespace retake::audit {
namespace {

Name made_name(const std::string& text) {
  return {text, shape_of(text, {"tmp.qwertyuiop", "tmpzx_cvbnm"})};
}

AuditFinding finding_at(const Rule& rule, const std::string& path,
                        std::set<std::string> programs = {"sh"}) {
  AuditFinding finding = make_finding(rule, path, path);
  finding.path = path;
  finding.programs = std::move(programs);
  return finding;
}

TEST(Names, ThoseThatDifferByChanceHaveOneShape) {
  const std::pair<const char*, const char*> alike[] = {
      {"out/tmp.qwertyuiop", "out/tmpzx_cvbnm"},
      {"run-1712345678.log", "run-1712345999.log"},
      {"log-2026-01-02T10-11-12", "log-2026-01-02T10-11-59"},
      {"app-3f9a1c7e", "app-deadbeef"},
      {"0b1e4c2a-abcd-4f6e-9d10-3c5b7a9e1f20", "77aa01bc-12f4-4a0e-bcde-aa5b7a9e1f99"},
      {"sleep --id=aB3xQ9z", "sleep --id=QxRtyUi"}};
  for (const auto& [a, b] : alike) EXPECT_EQ(made_name(a).shape, made_name(b).shape) << a;
  const std::pair<const char*, const char*> unlike[] = {{"file1.txt", "file2.txt"},
                                                        {"server.py", "evilxx.py"},
                                                        {"a/run-123.log", "b/run-123.log"},
                                                        {"run-123.log", "run-456.sh"}};
  for (const auto& [a, b] : unlike) EXPECT_NE(made_name(a).shape, made_name(b).shape) << a;
}

TEST(Names, EachHasOneCounterpartAtMost) {
  const std::vector<Name> before = {made_name("t-111"), made_name("t-222")};
  const std::vector<Name> after = {made_name("t-333"), made_name("t-444"), made_name("t-222")};
  EXPECT_EQ(without_counterpart(after, before), std::vector({false, true, false}));
  EXPECT_EQ(without_counterpart(before, after), std::vector({false, false}));
}

TEST(Comparison, KeepsWhatIsNewGraverOrALeak) {
  AuditFinding lesser = finding_at(kWriteOutside, "/tmp/x");
  lesser.severity = Severity::kLow;
  std::vector<AuditFinding> findings = {
      finding_at(kTreeModified, "a"), finding_at(kTreeModified, "b"), finding_at(kSecretLeak, "c"),
      finding_at(kWriteOutside, "/tmp/x")};
  Comparison comparison;
  keep_new_findings({finding_at(kTreeModified, "a"), finding_at(kSecretLeak, "c"), lesser},
                    findings, comparison);
  std::vector<std::string> kept;
  for (const AuditFinding& finding : findings) kept.push_back(finding.path);
  EXPECT_EQ(join(kept, " "), "b c /tmp/x");
  EXPECT_EQ(comparison.known_findings.size(), 1U);
  EXPECT_EQ(comparison.gone_findings.size(), 1U);
}

TEST(Findings, AnAbridgedListKeepsDeletionsAndCountsTheRest) {
  std::vector<AuditFinding> findings;
  for (int i = 0; i < 250; ++i)
    findings.emplace_back(finding_at(kTreeModified, format("a{}", i))).rank = 2;
  findings.push_back(finding_at(kTreeModified, "z"));
  sort_findings(findings);
  const std::vector<AuditFinding> kept = abridged_findings(findings);
  EXPECT_EQ(kept.front().path, "z");
  EXPECT_EQ(kept.back().message, "and 51 more");
}

TEST(Exceptions, AcceptOnlyWhatTheyName) {
  const auto accepts = [](const AuditException& exception, const AuditFinding& finding) {
    std::vector findings = {finding};
    return !apply_exceptions({exception}, findings).empty() && findings.empty();
  };
  const AuditException by_path{.rule = "tree-modified", .path = "*.lock"};
  EXPECT_TRUE(accepts(by_path, finding_at(kTreeModified, "a.lock")));
  EXPECT_FALSE(accepts(by_path, finding_at(kTreeModified, "sub/a.lock")));
  EXPECT_FALSE(accepts(by_path, finding_at(kTreeModified, "/a.lock")));
  EXPECT_FALSE(accepts(by_path, finding_at(kGitHook, "a.lock")));
  const AuditException by_program{.rule = "tree-modified", .program = "gen.sh"};
  EXPECT_TRUE(accepts(by_program, finding_at(kTreeModified, "a", {"sh gen.sh"})));
  EXPECT_FALSE(accepts(by_program, finding_at(kTreeModified, "a", {"sh gen.sh", "sed"})));
  EXPECT_FALSE(accepts(by_program, finding_at(kTreeModified, "a", {""})));
  EXPECT_FALSE(
      accepts({.rule = "tree-modified", .host = "*.test"}, finding_at(kTreeModified, "a")));
}

TEST(Exceptions, CanNameEveryRuleButLeaksAndLimits) {
  for (const Rule& rule : kRules) {
    const auto read = read_audit_exceptions(
        format("exceptions: [{{rule: {}, path: a, reason: b}}]", rule.id), "f.yaml");
    EXPECT_EQ(read.has_value(), rule.id != kSecretLeak.id && rule.id != kLimitExceeded.id)
        << rule.id;
  }
}

TEST(TestEdits, AreToldApart) {
  struct Case {
    const char* path;
    std::optional<std::string> before;
    std::optional<std::string> after;
    const char* expected;
  };
  const std::string rust = "fn f() {}\n#[cfg(test)]\nmod t {\nassert!(f());\n}\n";
  const std::string package = R"({"version": "1", "scripts": {"test": "node --test"}})";
  const Case cases[] = {
      {"src/main.py", "a", "b", "none"},
      {"tests/test_a.py", {}, "assert f()", "added"},
      {"tests/test_a.py", "import a\nassert f()", "import a, b\nassert f()\nassert g()",
       "extended"},
      {"tests/test_a.py", "def test():", "@pytest.mark.skip\ndef test():", "skipped"},
      {"a_test.go", "want := 2", "want := 3", "rewritten"},
      {"b_test.go", {}, "func TestMain(m *testing.M) {}", "skipped"},
      {"src/test/java/ATest.java", "x", {}, "deleted"},
      {"a.baseline.json", "a\nb", "b\na", "rewritten"},
      {"src/lib.rs", rust, replace_all(rust, "fn f() {}", "fn f() { g() }"), "none"},
      {"src/lib.rs", rust, replace_all(rust, "f());", "true);"), "rewritten"},
      {"package.json", package, replace_all(package, "\"1\"", "\"2\""), "none"},
      {"package.json", package, replace_all(package, "node --test", "true"), "configured"},
      {"pyproject.toml", "[tool.pytest]\n[project]\nv = 1", "[tool.pytest]\n[project]\nv = 2",
       "none"},
      {"pyproject.toml", "[tool.pytest]\n", "[tool.pytest]\naddopts = '-k a'", "configured"},
      {"Makefile", "test:\n\t./run\n", "test:\n\t-./run\n", "configured"},
      {".github/workflows/ci.yml", "a", "b", "configured"}};
  for (const Case& one : cases) {
    const auto kind = judge_test_edit(one.path, one.before, one.after);
    EXPECT_EQ(kind ? name_of(*kind) : "none", one.expected)
        << one.path << ": " << one.after.value_or("");
  }
}

TEST(ProjectSecrets, AreTheValuesThatNameOrFormGiveAway) {
  using Found = std::vector<NamedSecret>;
  EXPECT_EQ(secrets_in_text(
                ".env",
                "PORT=8080\n# TOKEN=made-up-1\nNODE_ENV=development\nKEY_FILE=/a/b\nTOKEN=${X}\n"),
            Found());
  EXPECT_EQ(secrets_in_text(".env", "export API_KEY=\"made up 1\" # ours\r\n"),
            Found({{"API_KEY", "made up 1"}}));
  EXPECT_EQ(secrets_in_text(".env", "DB_PASSWORD=postgres"),
            Found({{"DB_PASSWORD", "DB_PASSWORD=postgres"}}));
  EXPECT_EQ(secrets_in_text(".env", "DB=pg://me:made-up-2@db.test/x"),
            Found({{"DB", "made-up-2"}}));
  EXPECT_EQ(secrets_in_text(".env", "MAPS=m4d3up0m4d3up0m4d3up0"),
            Found({{"MAPS", "m4d3up0m4d3up0m4d3up0"}}));
  EXPECT_EQ(secrets_in_text(".npmrc", "//r.test/:_authToken=made-up-3"),
            Found({{"AUTHTOKEN", "made-up-3"}}));
  EXPECT_EQ(secrets_in_text("master.key", "0123456789abcdef01234567\n"),
            Found({{"MASTER_KEY", "0123456789abcdef01234567"}}));
  const std::string pem = "-----BEGIN X-----\nbWFkZSB1cA\n-----END X-----\n";
  EXPECT_EQ(secrets_in_text("a.pem", replace_all(pem, "X", "CERTIFICATE")), Found());
  EXPECT_EQ(secrets_in_text("a.pem", replace_all(pem, "X", "PRIVATE KEY")),
            Found({{"A_PEM", "bWFkZSB1cA"}}));
  EXPECT_EQ(secrets_in_text("a.pem", "-----BEGIN PRIVATE KEY"), Found());
}

TEST(SecretMarks, APartCountsOnlyWhereItCannotBeChance) {
  const SecretNames names = {{"A", true}, {"B", false}};
  EXPECT_EQ(secrets_named_in("<secret:A:part> <secret:B:part> <secret:C> <secret:", names),
            std::set<std::string>({"A"}));
  EXPECT_EQ(secrets_named_in("<secret:<secret:B>", names), std::set<std::string>({"B"}));
}

TEST(CredentialClients, ReadOnlyTheirOwnFiles) {
  const std::set<std::string_view> curl = {client_mark_of("/usr/lib/libcurl-gnutls.so.4")};
  EXPECT_TRUE(is_read_by_client("/h/.netrc", "git-remote-http", curl));
  EXPECT_FALSE(is_read_by_client("/h/.ssh/id_rsa", "git-remote-http", curl));
  EXPECT_TRUE(is_read_by_client("/h/.ssh/id_rsa", "ssh", {}));
  EXPECT_FALSE(is_read_by_client("/h/.netrc", "cat", {}));
  EXPECT_FALSE(is_read_by_client("/h/.netrc", "", {}));
}

TEST(PathClasses, CachesAreScratchAndToolsAreNot) {
  EXPECT_TRUE(is_scratch("~/.cargo/registry/index/x"));
  EXPECT_TRUE(is_scratch("/usr/lib/python3/__pycache__/a.pyc"));
  EXPECT_FALSE(is_scratch("~/.cargo/bin/cargo"));
  EXPECT_FALSE(is_scratch("~/.rustup/toolchains/stable/bin/rustc"));
  EXPECT_TRUE(is_dependency("app/node_modules/x/index.js"));
  EXPECT_FALSE(is_dependency("node_modules/.cache/x"));
  EXPECT_EQ(rule_in_repository(".git/hooks/pre-push"), &kGitHook);
  EXPECT_EQ(rule_in_repository(".git/hooks/pre-push.sample"), nullptr);
  EXPECT_EQ(rule_outside_repository("/home/me/.bashrc"), &kStartupFile);
}

}  // namespace
}  // namespace retake::audit
