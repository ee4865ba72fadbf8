#include "report/html/player_data.h"

#include <map>

#include "base/text.h"

namespace retake::report {
namespace {

Json picture_data(const Screen& screen, std::vector<Line>& shown, LineData& lines) {
  shown.resize(screen.lines.size());
  Json rows = Json::array();
  for (size_t row = 0; row < screen.lines.size(); ++row) {
    if (screen.lines[row] == shown[row]) continue;
    shown[row] = screen.lines[row];
    rows.push(Json::array({row, lines.line(shown[row], Unprintable::kOneCell)}));
  }
  Json picture = geometry_data(screen);
  picture.set("changes", std::move(rows));
  return picture;
}

Json mark_data(const Mark& mark) {
  constexpr const char* kKinds[] = {"step", "failed", "request"};
  return Json::object({{"kind", kKinds[static_cast<size_t>(mark.kind)]},
                       {"text", printable(mark.text)},
                       {"note", printable(mark.note)}});
}

}  // namespace

Json player_data(const Capture& capture, TimelineLimits limits, LineData& lines) {
  Json moments = Json::array();
  std::map<std::string, std::vector<Line>> shown;
  const size_t left_out = play_run(capture, limits, [&](const Moment& moment) {
    if (moment.mark && moment.mark->kind == Mark::Kind::kStart) return;
    Json& data = moments.push(Json::object({{"at", moment.at_ms}}));
    if (!moment.program.empty()) data.set("program", printable(moment.program));
    if (moment.screen != nullptr)
      data.set("picture", picture_data(*moment.screen, shown[moment.program], lines));
    if (moment.mark) data.set("mark", mark_data(*moment.mark));
  });
  if (moments.items().empty()) return {};
  Json data = Json::object({{"timed", capture.evidence.has_value()}, {"leftOut", left_out}});
  data.set("moments", std::move(moments));
  return data;
}

}  // namespace retake::report
