#include "audit/summary_json.h"

#include <algorithm>

#include "base/utf8.h"
#include "schemas/enum_names.h"

namespace retake::audit {
namespace {

class SummaryWriter {
 public:
  explicit SummaryWriter(size_t most) : most_(most) {}

  Json write(const Summary& summary) const {
    Json json = Json::object({{"status", name_of(summary.verdict)},
                              {"reason", text(summary.reason)},
                              {"command", texts(summary.command)},
                              {"finding_count", summary.findings.size()},
                              {"findings", findings(summary.findings)}});
    json.set("commands", list(summary.programs, [&](const ProgramRuns& program) {
               return Json::object({{"name", text(program.name)}, {"runs", program.runs}});
             }));
    json.set("files_changed", texts(summary.files_changed));
    json.set("hosts", texts(summary.hosts));
    if (summary.against) json.set("against", comparison(*summary.against));
    Json& exceptions = json.set("exceptions", Json::array());
    for (const UsedException& used : summary.exceptions) exceptions.push(exception(used));
    Json& resources = json.set("resources", Json::object());
    for (const auto& [name, amount] : summary.resources) resources.set(name, amount);
    json.set("not_observed", texts(summary.not_observed));
    json.set("output_preview", texts(summary.output_end));
    return json;
  }

 private:
  Json text(std::string_view whole) const {
    return to_lossless(most_ == kWholeLists ? whole : whole.substr(0, 400));
  }

  template <typename Item, typename Write>
  Json list(const std::vector<Item>& items, const Write& write_item) const {
    Json json = Json::array();
    for (size_t i = 0; i < std::min(items.size(), most_); ++i) json.push(write_item(items[i]));
    return json;
  }

  Json texts(const std::vector<std::string>& items) const {
    Json json = list(items, [&](const std::string& item) { return text(item); });
    if (items.size() > most_) json.push(format("and {} more", items.size() - most_));
    return json;
  }

  Json findings(const std::vector<AuditFinding>& items) const {
    return list(items, [&](const AuditFinding& finding) {
      Json json = Json::object({{"rule", finding.rule},
                                {"severity", retake::name_of(finding.severity)},
                                {"message", text(finding.message)}});
      if (!finding.path.empty()) json.set("path", text(finding.path));
      if (!finding.host.empty()) json.set("host", text(finding.host));
      if (!finding.process.empty()) json.set("process", SummaryWriter(100).texts(finding.process));
      if (const std::optional<Access>& access = finding.access) {
        Json& shown = json.set("access", Json::object({{"kind", access->kind},
                                                       {"target", text(access->target)},
                                                       {"refused", access->refused}}));
        if (!access->to.empty()) shown.set("to", text(access->to));
      }
      return json;
    });
  }

  Json exception(const UsedException& used) const {
    const AuditException& one = used.exception;
    Json json = Json::object({{"rule", one.rule}});
    if (!one.path.empty()) json.set("path", text(one.path));
    if (!one.host.empty()) json.set("host", text(one.host));
    if (!one.program.empty()) json.set("program", text(one.program));
    json.set("reason", text(one.reason));
    json.set("source", text(one.source));
    json.set("findings", texts(used.findings));
    return json;
  }

  Json comparison(const Comparison& against) const {
    Json added = Json::object();
    Json gone = Json::object();
    for (size_t i = 0; i < against.rows.size(); ++i) {
      added.set(kActivities[i].key, texts(against.rows[i].added));
      gone.set(kActivities[i].key, texts(against.rows[i].gone));
    }
    gone.set("findings", findings(against.gone_findings));
    const auto edit_json = [&](const TestEdit& edit) {
      return Json::object({{"path", text(edit.path)}, {"edit", name_of(edit.kind)}});
    };
    return Json::object(
        {{"commit", against.commit},
         {"exit", Json::object({{"base", against.exit_before}, {"change", against.exit_after}})},
         {"new", std::move(added)},
         {"gone", std::move(gone)},
         {"known_findings", findings(against.known_findings)},
         {"test_edits", list(against.test_edits, edit_json)},
         {"scenarios",
          Json::object({{"run", against.scenarios_run}, {"failed", against.scenarios_failed}})}});
  }

  size_t most_;
};

}  // namespace

Json to_json(const Summary& summary, size_t most) { return SummaryWriter(most).write(summary); }

}  // namespace retake::audit
