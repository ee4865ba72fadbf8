#include "audit/change/exceptions.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/utf8.h"

namespace retake::audit {
namespace {

constexpr const char* kExceptionsFile = "retake-audit.yaml";

/// Unlike in a .gitignore, a bare name stands for one file only.
bool is_accepted_path(const std::string& glob, std::string_view path) {
  const bool is_absolute = path.starts_with('/');
  return !path.empty() && glob.starts_with('/') == is_absolute &&
         fsdiff::Globs({"/" + glob}).selects(path.substr(is_absolute ? 1 : 0), false);
}

/// "sh install.sh" goes by the whole, and by each word.
bool is_accepted_program(const std::string& glob, const std::string& program) {
  std::vector<std::string_view> names = split(program, ' ');
  names.emplace_back(program);
  return !program.empty() && std::any_of(names.begin(), names.end(), [&](std::string_view name) {
    return ::fnmatch(glob.c_str(), std::string(name).c_str(), 0) == 0;
  });
}

bool accepts(const AuditException& exception, const AuditFinding& finding) {
  const auto is_accepted = [&](const std::string& program) {
    return is_accepted_program(exception.program, program);
  };
  return exception.rule == finding.rule &&
         (exception.path.empty() || is_accepted_path(exception.path, finding.path)) &&
         (exception.host.empty() ||
          (!finding.host.empty() && host_matches(exception.host, finding.host))) &&
         (exception.program.empty() ||
          (!finding.programs.empty() &&
           std::all_of(finding.programs.begin(), finding.programs.end(), is_accepted)));
}

}  // namespace

Result<std::vector<AuditException>> load_exceptions(Repository& repository, const std::string& base,
                                                    const std::vector<const Policy*>& policies) {
  std::vector<AuditException> all;
  if (!base.empty()) {
    RETAKE_ASSIGN(const auto files, repository.files_of(base));
    if (const auto file = files.find(kExceptionsFile); file != files.end()) {
      RETAKE_ASSIGN(std::string text,
                    repository.content_of(file->second).and_then(decode_saved_text));
      RETAKE_ASSIGN(all, read_audit_exceptions(std::move(text), format("{}:{}", base.substr(0, 12),
                                                                       kExceptionsFile)));
    }
  }
  for (const Policy* policy : policies) {
    if (is_within(real_path(policy->path).value_or(policy->path), repository.top())) continue;
    all.insert(all.end(), policy->audit_exceptions.begin(), policy->audit_exceptions.end());
  }
  return all;
}

std::vector<UsedException> apply_exceptions(const std::vector<AuditException>& exceptions,
                                            std::vector<AuditFinding>& findings) {
  std::vector<UsedException> used;
  for (const AuditException& exception : exceptions) {
    UsedException use{exception};
    std::erase_if(findings, [&](const AuditFinding& finding) {
      const bool is_accepted = accepts(exception, finding);
      if (is_accepted) use.findings.push_back(finding.message);
      return is_accepted;
    });
    if (!use.findings.empty()) used.push_back(std::move(use));
  }
  return used;
}

}  // namespace retake::audit
