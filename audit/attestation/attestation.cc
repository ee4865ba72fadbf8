#include "audit/attestation/attestation.h"

#include <algorithm>
#include <ctime>

#include "audit/summary_json.h"
#include "base/os/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "base/version.h"
#include "schemas/enum_names.h"

namespace retake::audit {
namespace {

constexpr std::string_view kStatementType = "https://in-toto.io/Statement/v1";
constexpr std::string_view kPredicateType = "urn:retake:audit:v1";

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json subject_json(std::string_view name, const std::string& sha256) {
  return Json::object({{"name", name}, {"digest", Json::object({{"sha256", sha256}})}});
}

/// A policy from the repository has no say, and one that does not allow it outweighs the rest.
bool policies_allow(const AttestationInput& attested, bool Policy::*allowance) {
  const auto allows = [&](const Policy* policy) {
    const bool is_foreign =
        !is_within(real_path(policy->path).value_or(policy->path), attested.tree.top);
    return policy->*allowance && is_foreign;
  };
  return !attested.policies.empty() &&
         std::all_of(attested.policies.begin(), attested.policies.end(), allows);
}

Json runner_json(const AttestationInput& attested) {
  Json runner = Json::object({{"name", "retake"}, {"version", kVersion}});
  if (attested.capture != nullptr) {
    const Evidence& evidence = *attested.capture->evidence;
    for (const auto& [key, value] : evidence.manifest) {
      if (!key.ends_with("_sha256") && key != "retake_version") runner.set(key, value);
    }
    Json& enforcement = runner.set("enforcement", Json::object());
    for (const auto& [name, applied] : evidence.enforcement) {
      enforcement.set(
          name, Json::object({{"level", retake::name_of(applied.level)}, {"by", applied.by}}));
    }
  }
  Json& policies = runner.set("policies", Json::array());
  for (const Policy* policy : attested.policies) {
    policies.push(subject_json(policy->path, policy->sha256));
  }
  runner.set("fail_on", attested.fail_on);
  runner.set("allow_change", attested.allow_change);
  runner.set("allow_write", attested.allow_write);
  return runner;
}

Json digests_json(const AttestationInput& attested) {
  Json digests = Json::object({{"tree", attested.tree.sha256}});
  if (attested.tree.diff) digests.set("diff", attested.tree.diff->sha256);
  if (attested.capture == nullptr) return digests;
  constexpr std::string_view kSuffix = "_sha256";
  for (const auto& [key, value] : attested.capture->evidence->manifest) {
    if (key.ends_with(kSuffix) && !value.empty()) {
      digests.set(key.substr(0, key.size() - kSuffix.size()), value);
    }
  }
  digests.set("capture", attested.capture_sha256);
  if (!attested.base_capture_sha256.empty())
    digests.set("base_capture", attested.base_capture_sha256);
  return digests;
}

Json source_json(const TreeFacts& tree) {
  Json source = Json::object({{"commit", text_or_null(tree.commit)},
                              {"matches_commit", tree.matches_commit},
                              {"files", tree.files}});
  if (tree.diff) {
    source.set("base", tree.diff->base);
    source.set("files_in_diff", tree.diff->files);
  }
  return source;
}

}  // namespace

std::vector<std::string> merge_blockers(const AttestationInput& attested) {
  const Summary& summary = attested.summary;
  if (attested.capture == nullptr) return {"the command did not start"};
  const Capture& capture = *attested.capture;
  const bool truncation_allowed = policies_allow(attested, &Policy::allow_truncated_merge);
  const bool change_allowed = policies_allow(attested, &Policy::allow_tree_changing_merge);
  std::vector<std::string> blockers;
  if (summary.verdict != Verdict::kPass && !(summary.only_truncated && truncation_allowed)) {
    blockers.push_back(format("the status is {}", name_of(summary.verdict)));
  }
  const bool is_confined =
      unenforced_guards(*capture.evidence).empty() && attested.allow_write.empty();
  if (!is_confined && !policies_allow(attested, &Policy::allow_unconfined_merge)) {
    blockers.emplace_back("the run was not fully confined");
  }
  if (!capture.truncations.empty() && !truncation_allowed) {
    blockers.emplace_back("the capture is truncated");
  }
  const auto has_finding = [&](const auto& test) {
    return std::any_of(summary.findings.begin(), summary.findings.end(), test);
  };
  const auto changes_tree = [](const Finding& one) {
    return one.rule == kTreeModified.id || one.rule == kHeadMoved.id;
  };
  if (has_finding(changes_tree) && !change_allowed)
    blockers.emplace_back("the run changed the tree");
  if (summary.command_failed && summary.verdict == Verdict::kPass) {
    blockers.emplace_back("the command fails on both sides");
  }
  if (has_finding([](const Finding& one) { return one.rule == kTestEdited.id; })) {
    blockers.emplace_back("the change may weaken the tests");
  }
  // --fail-on sets the exit status, and lets no finding through a gate.
  const auto is_grave = [](const Finding& finding) {
    return finding.severity >= Severity::kMedium && finding.rule != kTreeModified.id;
  };
  if (has_finding(is_grave)) {
    blockers.emplace_back("there are findings of medium severity or above");
  }
  return blockers;
}

Json make_statement(const AttestationInput& attested) {
  const std::vector<std::string> blockers = merge_blockers(attested);
  Json predicate = to_json(attested.summary);
  predicate.set("fit_for_merge", blockers.empty());
  predicate.set("merge_blockers", blockers);
  predicate.set("source", source_json(attested.tree));
  predicate.set("sha256", digests_json(attested));
  predicate.set("runner", runner_json(attested));
  predicate.set("finished_at", utc_text(std::time(nullptr)) + "Z");
  Json subjects = Json::array({subject_json("tree", attested.tree.sha256)});
  if (attested.capture != nullptr) subjects.push(subject_json("capture", attested.capture_sha256));
  if (!attested.base_capture_sha256.empty()) {
    subjects.push(subject_json("base-capture", attested.base_capture_sha256));
  }
  return Json::object({{"_type", kStatementType},
                       {"subject", std::move(subjects)},
                       {"predicateType", kPredicateType},
                       {"predicate", std::move(predicate)}});
}

Result<Claims> read_statement(const Json& statement) {
  if (statement["_type"].text() != kStatementType) {
    return fail(Status::kBadInput,
                "it is neither an in-toto statement of version 1 nor an envelope");
  }
  if (statement["predicateType"].text() != kPredicateType) {
    return fail(Status::kBadInput, "its predicateType is `{}`, and this retake reads only {}",
                printable(statement["predicateType"].text()), kPredicateType);
  }
  const Json& predicate = statement["predicate"];
  const Json& commit = predicate["source"]["commit"];
  Claims claims{.status = predicate["status"].text(),
                .reason = predicate["reason"].text(),
                .commit = commit.is_string() ? commit.text() : "",
                .against = predicate["against"]["commit"].text(),
                .exceptions = predicate["exceptions"].items().size(),
                .fit_for_merge = predicate["fit_for_merge"].is_true()};
  for (const Json& blocker : predicate["merge_blockers"].items()) {
    claims.merge_blockers.push_back(blocker.text());
  }
  for (const Json& subject : statement["subject"].items()) {
    const std::string& digest = subject["digest"]["sha256"].text();
    if (subject["name"].text() == "tree") claims.tree_sha256 = digest;
    if (subject["name"].text() == "capture") claims.capture_sha256 = digest;
    if (subject["name"].text() == "base-capture") claims.base_capture_sha256 = digest;
  }
  return claims;
}

}  // namespace retake::audit
