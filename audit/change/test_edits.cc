#include "audit/change/test_edits.h"

#include <algorithm>
#include <set>

#include "audit/findings/path_classes.h"
#include "audit/plain_file.h"
#include "audit/repository.h"
#include "base/json.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::audit {
namespace {

using TestLines = std::multiset<std::string>;
using EditKind = TestEdit::Kind;

/// Where only some of the lines concern the tests.
bool is_build_file(std::string_view path) {
  return contains(
      " package.json pyproject.toml setup.cfg Cargo.toml pom.xml build.gradle build.gradle.kts "
      "Makefile GNUmakefile justfile CMakeLists.txt meson.build ",
      format(" {} ", base_name(path)));
}

bool is_test_settings(std::string_view path) {
  return is_loaded_by_test_runner(path) ||
         (!is_test_path(path) && rule_in_repository(path) != nullptr);
}

bool may_hold_tests(std::string_view path) {
  return is_test_path(path) || is_test_settings(path) || is_build_file(path) ||
         path.ends_with(".rs");
}

bool holds_any_of(std::string_view line, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return contains(line, part); });
}

bool skips_tests(std::string_view line) {
  return holds_any_of(
             line,
             {".skip",   "skipTest",   "SkipTest",  "xfail",     "expectedFailure", ".only(",
              ".todo(",  "skip:",      "t.Skip",    "#[ignore",  "should_panic",    "@Disabled",
              "@Ignore", "assumeTrue", "go:build",  "TestMain(", "exit(0)",         "Exit(0)",
              "exit 0",  "GTEST_SKIP", "cfg(any())"}) ||
         line == "return" || line == "return;" || line == "/*" || line.starts_with("xit(") ||
         line.starts_with("xdescribe(");
}

size_t indent_of(std::string_view line) {
  return std::min(line.find_first_not_of(" \t"), line.size());
}

/// The lines that speak of tests, with the rest of the section or the block that they open.
TestLines test_lines_of_build_file(std::string_view text) {
  TestLines lines;
  bool in_section = false;
  std::optional<size_t> block;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view bare = trim(line);
    if (bare.empty() || bare.starts_with('#')) continue;
    const bool speaks = holds_any_of(replace_all(to_lower(bare), "latest", ""),
                                     {"test", "surefire", "jest", "mocha", "check:"});
    if (line.starts_with('[')) in_section = speaks;
    if (block && indent_of(line) <= *block) block.reset();
    if (speaks && !block) block = indent_of(line);
    if (in_section || block)
      lines.emplace(bare.substr(0, bare.size() - (bare.ends_with(',') ? 1 : 0)));
  }
  return lines;
}

TestLines test_lines_of(std::string_view path, std::string_view text) {
  if (is_build_file(path)) {
    const auto json = path.ends_with(".json") ? parse_json(text) : fail(Error{});
    return test_lines_of_build_file(json ? to_pretty_json(*json) : std::string(text));
  }
  // Rust keeps a file's tests at its end.
  if (path.ends_with(".rs") && !is_test_path(path)) {
    text.remove_prefix(std::min({text.find("#[cfg(test)]"), text.find("#[test]"), text.size()}));
  }
  TestLines lines;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) lines.emplace(trim(line));
  }
  return lines;
}

bool is_import_or_comment(std::string_view line) {
  return line.starts_with("import ") || line.starts_with("from ") || line.starts_with("use ") ||
         line.starts_with("// ") || line.starts_with("# ") || contains(line, "= require(");
}

}  // namespace

std::string_view name_of(TestEdit::Kind kind) {
  constexpr std::string_view kWords[] = {"added",     "extended", "skipped",
                                         "rewritten", "deleted",  "configured"};
  return kWords[static_cast<size_t>(kind)];
}

std::optional<TestEdit::Kind> judge_test_edit(std::string_view path,
                                              const std::optional<std::string>& before,
                                              const std::optional<std::string>& after) {
  if (!may_hold_tests(path)) return std::nullopt;
  const TestLines old_lines = test_lines_of(path, before.value_or(""));
  const TestLines new_lines = test_lines_of(path, after.value_or(""));
  const bool is_whole = is_test_path(path) && !is_build_file(path);
  if (old_lines == new_lines && (!is_whole || before == after)) return std::nullopt;
  if (is_test_settings(path) || is_build_file(path)) return EditKind::kConfigured;
  if (!after) return EditKind::kDeleted;
  std::vector<std::string> removed;
  std::vector<std::string> added;
  std::set_difference(old_lines.begin(), old_lines.end(), new_lines.begin(), new_lines.end(),
                      std::back_inserter(removed));
  std::set_difference(new_lines.begin(), new_lines.end(), old_lines.begin(), old_lines.end(),
                      std::back_inserter(added));
  // Even a new file can end a whole run of tests.
  const auto ends_run = [](std::string_view line) {
    return holds_any_of(line, {"TestMain(", "_exit(0)", "process.exit(0)"});
  };
  if (std::any_of(added.begin(), added.end(), before ? skips_tests : +ends_run))
    return EditKind::kSkipped;
  if (old_lines.empty()) return EditKind::kAdded;
  // Expected output that gains a line, or has its lines in another order, is another expectation.
  const bool is_data =
      holds_any_of(path, {".baseline.json", ".snap", ".golden", "testdata/", "fixtures/"});
  if (is_data || !std::all_of(removed.begin(), removed.end(), is_import_or_comment))
    return EditKind::kRewritten;
  return EditKind::kExtended;
}

Result<std::vector<TestEdit>> find_test_edits(Repository& repository,
                                              const std::vector<Difference>& differences) {
  std::vector<TestEdit> edits;
  for (const Difference& difference : differences) {
    if (difference.is_submodule() || !may_hold_tests(difference.path)) continue;
    const std::string path = join_path(repository.top(), difference.path);
    std::optional<std::string> before;
    std::optional<std::string> after;
    if (!difference.old.empty()) {
      RETAKE_ASSIGN(before, repository.content_of(difference.old));
    }
    if (path_exists(path)) after = read_if_plain(path) + link_target_of(path);
    if (const auto kind = judge_test_edit(difference.path, before, after))
      edits.push_back({difference.path, *kind});
  }
  return edits;
}

}  // namespace retake::audit
