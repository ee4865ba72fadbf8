#include "cli/stored_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "base/os/files.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/text.h"
#include "cli/one_scenario.h"
#include "schemas/document/checker.h"
#include "schemas/policy.h"
#include "schemas/tables.h"
#include "schemas/text_test.h"

namespace retake::cli {
namespace {

/// By real path, so that no link or second name gets round it.
std::map<std::string, std::string> protected_inputs;

Stored kind_by_name(const std::string& path) {
  const std::string name = to_lower(base_name(path));
  if (is_scenario_name(name)) return Stored::kScenario;
  if (name == "retake.yaml" || name == "retake.yml") return Stored::kDefaults;
  if (name.ends_with(".baseline.json")) return Stored::kBaseline;
  return name.ends_with(".har") ? Stored::kCassette : Stored::kNothing;
}

/// One with a wrong key is still worth keeping.
bool mostly_fits(const Json& document, const Shape& shape) {
  const auto& members = document.members();
  const size_t known = std::count_if(members.begin(), members.end(), [&](const JsonMember& member) {
    return field_named(shape, member.key) != nullptr;
  });
  return known > 0 && 2 * known >= members.size();
}

Stored kind_by_content(const std::string& path) {
  if (text_format_of(path)) {
    const auto test = read_text_test(path);
    if (test && !test->commands.empty()) return Stored::kTextTest;
  }
  constexpr size_t kLargestFile = size_t{256} << 20;
  constexpr size_t kHead = 4096;
  auto text = read_text_file(path, kLargestFile);
  if (!text) return Stored::kNothing;
  const auto head_has = [&](std::string_view pattern) {
    return Regex::compile(pattern)->found_in(std::string_view(*text).substr(0, kHead));
  };
  if (head_has(R"(\A\s*\{\s*"format"\s*:\s*"retake\.)")) {
    const bool is_capture = head_has(R"(\A\s*\{\s*"format"\s*:\s*"retake\.capture")");
    return is_capture && !contains(*text, "\n  \"evidence\":") ? Stored::kBaseline
                                                               : Stored::kNothing;
  }
  if (head_has(R"(\A\s*\{\s*"log"\s*:\s*\{)")) return Stored::kCassette;
  if (head_has(R"(\A[^<{]*^-----BEGIN [A-Z0-9 ]+-----\r?$)")) return Stored::kKey;
  if (text->size() > kMaxDocumentBytes) return Stored::kNothing;
  const std::optional<Json> document = Checker().parse(path, std::move(*text));
  if (!document) return Stored::kNothing;
  if (mostly_fits(*document, kScenarioShape)) return Stored::kScenario;
  return mostly_fits(*document, kPolicyShape) ? Stored::kPolicy : Stored::kNothing;
}

Result<> refuse_other_kind(const std::string& path, std::string_view verb, Stored kind,
                           Stored own) {
  constexpr const char* kNames[] = {
      "",           "a scenario", "a test",   "the defaults of a project",
      "a baseline", "a cassette", "a policy", "a key or a certificate"};
  if (kind == Stored::kNothing || kind == own) return {};
  return fail(Status::kBadInput, "{} {} {}, which no output may replace; choose another file", path,
              verb, kNames[static_cast<size_t>(kind)]);
}

}  // namespace

bool is_regular_file(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode);
}

void protect_input(const std::string& path, std::string_view what) {
  if (is_regular_file(path)) protected_inputs.emplace(real_path(path).value_or(path), what);
}

void protect_inputs(const Arguments& arguments) {
  for (const std::string& operand : arguments.operands) {
    protect_input(split_scenario_id(operand).first, "the input itself");
  }
  protect_input(arguments.value("--policy"), "a policy");
  protect_input(arguments.value("--key"), "the signing key");
  protect_input(arguments.value("--upstream-ca"), "the file of --upstream-ca");
}

Result<> check_replaceable(const std::string& path, Stored own) {
  if (!is_regular_file(path)) return {};
  const std::string real = real_path(path).value_or(path);
  if (const auto input = protected_inputs.find(real); input != protected_inputs.end()) {
    return fail(Status::kBadInput, "{} is {}; choose another file", path, input->second);
  }
  RETAKE_TRY(refuse_other_kind(path, "is", kind_by_name(path), own));
  RETAKE_TRY(refuse_other_kind(path, "leads to", kind_by_name(real), own));
  return refuse_other_kind(path, "is", kind_by_content(real), own);
}

Result<> check_name_is_free(const std::string& path, Stored own) {
  return refuse_other_kind(path, "is the name of", kind_by_name(path), own);
}

}  // namespace retake::cli
