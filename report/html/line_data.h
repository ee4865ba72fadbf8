#pragma once

#include <map>
#include <string>

#include "base/json.h"
#include "compare/compare.h"
#include "report/glyphs.h"

namespace retake::report {

/// A screen's size and cursor.
Json geometry_data(const Screen& screen);

/// Turns lines into the page's data; report/html/views.embed.js has the types. The styles of one
/// scenario share a table.
class LineData {
 public:
  Json line(const Line& line, Unprintable unprintable = Unprintable::kEscape);
  Json screen(const Screen& screen);
  /// Both, with the cells marked that differ. One that a run lacks is null.
  Json screens(const compare::ScreenPair& screens);
  /// Removed and added lines side by side, with what changed between them marked.
  Json hunks(const std::vector<const compare::Hunk*>& hunks);
  /// CSS for each style number.
  const Json& styles() const { return css_; }

 private:
  Json runs(const std::vector<Glyph>& glyphs, Unprintable unprintable);
  Json marked_screen(const Screen& screen, const std::vector<const Line*>& facing,
                     bool with_styles);
  size_t number_of(std::string_view style);
  Json paired_row(const Line* removed, size_t removed_number, const Line* added,
                  size_t added_number);

  std::map<std::string, size_t, std::less<>> numbers_{{"", 0}};
  Json css_ = Json::array({""});
};

}  // namespace retake::report
