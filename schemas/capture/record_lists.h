#pragma once

#include <tuple>

#include "schemas/capture/lists/access.h"
#include "schemas/capture/lists/finding.h"
#include "schemas/capture/lists/protocol_event.h"
#include "schemas/capture/lists/shim_call.h"
#include "schemas/capture/lists/step_choice.h"

namespace retake {

/// A list of records at the top of a capture. The reader, the writer, the JSON Schema, the manual,
/// the comparison and the reports all follow from its row.
template <typename Record>
struct RecordList {
  std::vector<Record> Capture::*member;
  Field field;
  Dimension dimension;
  const char* place;      ///< Names it in a difference.
  const char* title;      ///< Names it in a report.
  int first_version = 1;  ///< A capture of an older format did not record it.
  bool sorted = false;    ///< Its order never counts. Otherwise `normalization.unordered` decides.
  bool limited = true;    ///< It is cut short where its dimension is truncated.
  bool always_written = false;
};

inline constexpr std::tuple kRecordLists{
    RecordList<StepChoice>{
        .member = &Capture::steps,
        .field = {"steps", shape::list(shape::stored::kStepChoice), "One for each step with `if`."},
        .dimension = Dimension::kTerminal,
        .place = "steps",
        .title = "Steps with if"},
    RecordList<ProtocolEvent>{
        .member = &Capture::protocol_events,
        .field = {"protocol_events", shape::list(shape::stored::kProtocolEvent),
                  "What was exchanged with the replay server."},
        .dimension = Dimension::kProtocol,
        .place = "events",
        .title = "Network",
        .always_written = true},
    RecordList<ShimCall>{
        .member = &Capture::shim_calls,
        .field = {"shim_calls", shape::list(shape::stored::kShimCall), "Calls of `command_shims`."},
        .dimension = Dimension::kShim,
        .place = "calls",
        .title = "Shim calls",
        .always_written = true},
    RecordList<Access>{.member = &Capture::accesses,
                       .field = {"accesses", shape::list(shape::stored::kAccess),
                                 "What reached beyond the observed folders, or tried to."},
                       .dimension = Dimension::kAccess,
                       .place = "accesses",
                       .title = "Accesses",
                       .sorted = true},
    RecordList<Finding>{
        .member = &Capture::findings,
        .field = {"findings", shape::list(shape::stored::kFinding), "From `retake audit`."},
        .dimension = Dimension::kAccess,
        .place = "findings",
        .title = "Findings",
        .limited = false},
};

template <typename Visit>
void for_each_record_list(Visit visit) {
  std::apply([&](const auto&... row) { (visit(row), ...); }, kRecordLists);
}

}  // namespace retake
