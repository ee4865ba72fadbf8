#pragma once

#include "schemas/capture/lists/access.h"
#include "schemas/capture/lists/record.h"
#include "schemas/enum_names.h"

namespace retake {
namespace shape::stored {

inline constexpr Field kFindingFields[] = {
    {"rule", kText, "The audit's rule.", "", true},
    {"severity", choice(kSeverityWords), "How grave it is.", "", true},
    {"message", kText, "What happened.", "", true},
    {"process", kStrings, "The command behind it."},
    {"access", kAccess, "The access behind it."},
};
inline constexpr Shape kFinding = object(kFindingFields);

}  // namespace shape::stored

inline void write_record(JsonLayout& out, const Finding& finding) {
  out.open_object(JsonLayout::kLineEach).key("rule").text(finding.rule);
  out.key("severity").text(name_of(finding.severity));
  out.key("message").text(finding.message);
  if (!finding.process.empty()) out.key("process").texts(finding.process, JsonLayout::kOneLine);
  if (finding.access) write_record(out.key("access"), *finding.access);
  out.close();
}

inline void read_record(const ListReader& reader, const Json& keys, Finding& finding) {
  finding = {.rule = keys["rule"].text(),
             .message = keys["message"].text(),
             .process = reader.strings(keys["process"])};
  take_choice(keys["severity"], kSeverityWords, finding.severity);
  if (const Json* access = keys.find("access"))
    read_record(reader, *access, finding.access.emplace());
}

inline Listing listing_of(const Finding& finding) {
  Listing lines{format("{} {}: {}", name_of(finding.severity), finding.rule, finding.message)};
  if (!finding.process.empty()) lines.push_back("  by " + shell_join(finding.process));
  if (finding.access) lines.push_back("  " + listing_of(*finding.access)[0]);
  return lines;
}

}  // namespace retake
