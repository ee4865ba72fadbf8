#pragma once

#include "schemas/scenario/common_shapes.h"

// The keys that the top of a scenario shares with its steps.

namespace retake::shape::scenario {

inline constexpr Shape kCells = integer(1, 1000);
inline constexpr Shape kCell = integer(0, 999);
inline constexpr Shape kPaths = one_or_list(kPath);
inline constexpr Shape kTexts = one_or_list(kFilledText);
inline constexpr Field kSensitive = {"sensitive", kFlag,
                                     "Keeps the typed text out of every artifact.", "false"};

inline constexpr Field kFromFields[] = {{"from", kPath, "A file that holds it.", "", true}};
inline constexpr Shape kFrom = object(kFromFields);
inline constexpr Shape kInput = either(kText, kFrom);

inline constexpr Field kRectangleFields[] = {
    {"column", kCell, "Of the top left cell, counted from 0.", "0"},
    {"row", kCell, "Of the same cell.", "0"},
    {"columns", kCells, "The width. By default it reaches the right edge."},
    {"rows", kCells, "The height. By default it reaches the bottom."},
};
inline constexpr Shape kRectangle = object(kRectangleFields).named("rectangle");
inline constexpr Shape kRectangles = one_or_list(kRectangle, 1000);

inline constexpr Field kTerminalFields[] = {
    {"columns", kCells, "The width at the start.", "80"},
    {"rows", kCells, "The height at the start.", "24"},
    {"term", kPath, "The value of TERM.", "\"xterm-256color\""},
    {"foreground", text(color_rule), "The answer to a colour query.", "\"#ffffff\""},
    {"background", text(color_rule), "The answer to a colour query.", "\"#000000\""},
    {"mask", kRectangles, "Cells that are blank on every screen that is kept."},
};

inline constexpr Shape kTerminalKeys = object(kTerminalFields).named("terminal");

inline constexpr Field kTextCheckFields[] = {
    {"contains", kTexts, "Text that the output holds."},
    {"absent", kTexts, "Text that it does not hold."},
    {"regex", one_or_list(kRegex), "Expressions that match in it."},
    {"json", kAny, "It is JSON with at least these keys and values. A list has just these items."},
};
inline constexpr Shape kTextChecks = object(kTextCheckFields).named("text_checks");
inline constexpr Field kExitCheckFields[] = {
    {"exit_code", kExitCode, "The exit code."},
    {"signal", kSignal, "The signal that ends it."},
};
inline constexpr Field kStreamCheckFields[] = {
    {"stdout", kTextChecks, "Checks on standard output alone, where that is a pipe."},
    {"stderr", kTextChecks, "The same for standard error."},
    {"files", map(kRegex, word_rule), "Files that exist afterwards, and what each matches."},
};
inline constexpr auto kCheckFields = joined(kExitCheckFields, kTextCheckFields, kStreamCheckFields);

}  // namespace retake::shape::scenario
