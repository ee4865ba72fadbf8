#include "cli/audit/audit_run.h"

#include <algorithm>

#include "audit/change/revision_layers.h"
#include "base/path.h"
#include "cli/audit/base_scenarios.h"
#include "cli/audit/judged_run.h"

namespace retake::cli {
namespace {

/// The run of the working tree or of the base, with the view that it had.
struct AuditSide {
  audit::View view;
  JudgedRun run;
};

class Auditor {
 public:
  Auditor(const AuditSetting& setting, AuditResult& result)
      : setting_(setting),
        request_(setting.request),
        repository_(setting.repository),
        result_(result) {}

  Result<> run() {
    RETAKE_TRY(read_revision());
    RETAKE_ASSIGN(const auto exceptions,
                  audit::load_exceptions(repository_, commit_, setting_.options.policies));
    if (request_.wants_tree) {
      RETAKE_ASSIGN(result_.tree, audit::digest_tree(repository_, commit_, own_files()));
    }
    RETAKE_ASSIGN(AuditSide change, run_side(audit::layer_of_change(repository_, differences_),
                                             request_.wants_patch));
    result_.problems = change.run.problems;
    if (!change.run.capture) return {};
    result_.capture = std::move(change.run.capture);
    result_.patch = std::move(change.run.patch);
    audit::Summary& summary = result_.summary = std::move(change.run.summary);
    if (!request_.against.empty() && !change.run.cancelled) {
      if (const Result<> compared = compare_with_base(change); !compared) {
        result_.problems.push_back(
            {Status::kInconclusive, change.run.normalizer->secrets_only(compared.error().message)});
      }
    }
    summary.exceptions = audit::apply_exceptions(exceptions, summary.findings);
    audit::sort_findings(summary.findings);
    audit::conclude(summary, setting_.scenario, *result_.capture, result_.problems,
                    request_.fail_on, failure_of_base_);
    return {};
  }

 private:
  std::set<std::string> own_files() const {
    std::set<std::string> paths(request_.hide.begin(), request_.hide.end());
    paths.insert(request_.outputs.begin(), request_.outputs.end());
    return paths;
  }

  /// Before any run, so that a wrong revision costs nothing.
  Result<> read_revision() {
    const std::string& revision = request_.against.empty() ? request_.base : request_.against;
    if (revision.empty()) return {};
    RETAKE_ASSIGN(commit_, repository_.resolve_commit(revision));
    if (request_.against.empty()) return {};
    RETAKE_ASSIGN(differences_, repository_.differences_from(commit_));
    std::erase_if(differences_, [own = own_files(), this](const audit::Difference& one) {
      return one.old.empty() && own.contains(join_path(repository_.top(), one.path));
    });
    RETAKE_ASSIGN(scenarios_, scenarios_of_commit(repository_, commit_));
    return {};
  }

  Result<AuditSide> run_side(Result<audit::PatchLayer> layer, bool wants_patch) const {
    if (!layer) return fail(layer.error());
    RETAKE_ASSIGN(audit::View view,
                  audit::View::create(repository_, setting_.survey, std::move(*layer)));
    JudgedRun run = run_and_judge(setting_, view, {wants_patch, !scenarios_.empty()});
    return AuditSide{std::move(view), std::move(run)};
  }

  Result<> compare_with_base(const AuditSide& change) {
    RETAKE_ASSIGN(AuditSide base,
                  run_side(audit::layer_of_base(repository_, commit_, differences_), false));
    if (base.run.cancelled) return fail(Error{"the run of the base was interrupted"});
    audit::Summary& summary = result_.summary;
    audit::Comparison& against = summary.against.emplace(audit::Comparison{
        commit_, base.run.capture ? audit::exit_text(*base.run.capture) : "not started",
        audit::exit_text(*result_.capture)});
    // What the base did unseen can only make more findings new.
    for (const Problem& problem : base.run.problems) {
      if (problem.status != Status::kFailed)
        summary.not_observed.push_back("on the base: " + problem.summary);
    }
    audit::compare_behaviour(base.run.behaviour, change.run.behaviour, against);
    audit::keep_new_findings(base.run.summary.findings, summary.findings, against);
    failure_of_base_ = base.run.failure;
    result_.base_capture = std::move(base.run.capture);
    RETAKE_TRY(add_test_edits(*change.run.normalizer));
    if (scenarios_.empty()) return {};
    summary.not_observed.emplace_back(
        "what the code did under the base's scenarios, but for their baselines");
    return add_failed_scenarios(change, base).map_error([](const Error& error) {
      return Error{"cannot run the base's scenarios: " + error.message};
    });
  }

  Result<> add_test_edits(const normalize::Normalizer& normalizer) {
    std::vector<audit::TestEdit>& edits = result_.summary.against->test_edits;
    RETAKE_ASSIGN(edits, audit::find_test_edits(repository_, differences_));
    for (const std::string& path : setting_.survey.ignored_test_settings) {
      edits.push_back({relative_path(path, repository_.top()), audit::TestEdit::Kind::kConfigured});
    }
    std::stable_partition(edits.begin(), edits.end(),
                          [](const audit::TestEdit& edit) { return edit.may_weaken(); });
    for (audit::TestEdit& edit : edits) {
      edit.path = normalizer.secrets_only(edit.path);
      if (edit.may_weaken())
        add_finding(audit::kTestEdited, edit.path,
                    format("{} tests in {}", name_of(edit.kind), edit.path));
    }
    return {};
  }

  void add_finding(const audit::Rule& rule, const std::string& path, const std::string& message) {
    result_.summary.findings.emplace_back(audit::make_finding(rule, message, message)).path = path;
  }

  /// With what the side's command has built.
  Result<std::vector<report::ScenarioResult>> test_side(
      const AuditSide& side, const audit::PatchLayer& tests,
      const std::vector<std::string>& scenarios) const {
    sandbox::Throwaway view = side.view.throwaway();
    if (side.run.outputs) view.patches.insert(view.patches.begin(), side.run.outputs->root());
    view.patches.insert(view.patches.begin(), tests.root());
    return test_in_view(view, request_.hide, repository_.top(), scenarios, setting_.options);
  }

  Result<> add_failed_scenarios(const AuditSide& change, const AuditSide& base) {
    const auto passed = [](const report::ScenarioResult& one) {
      return report::status_of(one.outcome) == Status::kPassed;
    };
    RETAKE_ASSIGN(const auto tests,
                  audit::layer_of_base_tests(repository_, commit_, differences_, scenarios_));
    RETAKE_ASSIGN(auto failed, test_side(change, tests, scenarios_));
    audit::Comparison& against = *result_.summary.against;
    against.scenarios_run = failed.size();
    std::erase_if(failed, passed);
    if (failed.empty()) return {};
    std::set<std::string> files;
    for (const report::ScenarioResult& one : failed) files.insert(one.path);
    RETAKE_ASSIGN(const auto before, test_side(base, tests, {files.begin(), files.end()}));
    const normalize::Normalizer& normalizer = *change.run.normalizer;
    for (const report::ScenarioResult& one : failed) {
      const auto failed_before = [&](const report::ScenarioResult& old) {
        return old.id() == one.id() && !passed(old);
      };
      if (std::any_of(before.begin(), before.end(), failed_before)) {
        result_.summary.not_observed.push_back(
            normalizer.secrets_only(one.id() + ", which does not pass on the base either"));
        continue;
      }
      ++against.scenarios_failed;
      add_finding(
          audit::kScenarioFailed, normalizer.secrets_only(one.path),
          normalizer.secrets_only(format("{} no longer passes: {}", one.id(), one.summary)));
    }
    return {};
  }

  const AuditSetting& setting_;
  const AuditRequest& request_;
  audit::Repository& repository_;
  AuditResult& result_;
  std::string commit_;
  std::vector<audit::Difference> differences_;
  std::vector<std::string> scenarios_;
  std::string failure_of_base_;
};

}  // namespace

AuditResult run_audit(const AuditRequest& request, const capture::RunOptions& options) {
  AuditResult result;
  audit::Repository repository(request.folder);
  const Checked<AuditSetting> setting = prepare_audit(request, options, repository);
  if (!setting) {
    result.problems = setting.error();
  } else if (const Result<> done = Auditor(*setting, result).run(); !done) {
    result.problems.push_back(to_problem(done.error()));
  }
  if (!result.capture) result.summary = audit::summarize_problems(result.problems);
  return result;
}

}  // namespace retake::cli
