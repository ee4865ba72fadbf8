#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Small values that scenarios, captures and policies share.

namespace retake {

/// Where something stands in a file. Lines and columns count from 1.
struct SourceLocation {
  std::string file;
  int line = 0;
  int column = 0;
};

/// What reading a document took from the host, so that it can be read alike where that is not seen.
struct DocumentSources {
  struct File {
    std::string path;
    std::string folder;    ///< Absolute. The paths that the file gives count from it.
    int lines_before = 0;  ///< The lines of all files are numbered through.
  };
  std::vector<File> files;
  std::vector<std::string> found_programs;
};

struct TerminalSize {
  int columns = 80;
  int rows = 24;
  bool operator==(const TerminalSize&) const = default;
};

/// A cell, counted from 0.
struct Position {
  int column = 0;
  int row = 0;
  bool operator==(const Position&) const = default;
};

/// Cells of a screen.
struct Rectangle {
  Position corner;  ///< The top left.
  TerminalSize size;
};

enum class MouseButton { kLeft, kMiddle, kRight };

struct Key {
  /// One character, or one of: Enter, Escape, Tab, Backspace, Space, Up, Down, Left, Right, Home,
  /// End, PageUp, PageDown, Insert, Delete, F1 to F12. A letter with Ctrl is lower case.
  std::string name;
  bool ctrl = false;
  bool alt = false;
  bool shift = false;
  bool operator==(const Key&) const = default;
};

enum class ExitReason {
  kExited,
  kStopped,
  kTimeout,
  kIdleTimeout,
  kStepFailed,
  kResourceLimit,
  kCancelled
};

enum class Dimension { kTerminal, kExit, kFilesystem, kProtocol, kProcess, kShim, kAccess };

/// What a comparison leaves out.
struct Ignored {
  std::vector<Dimension> dimensions;
  bool styles = false;
  bool step_screens = false;
  bool erased = false;
};

/// How much of a run is watched. Each has all of the one before.
enum class Observe { kSample, kEffects, kTrace };
inline constexpr const char* kObserveWords = "sample effects trace";

/// From the loosest to the tightest.
enum class SandboxMode { kOff, kPreferred, kRequired };

struct Resources {
  std::optional<std::int64_t> memory_mb;
  std::optional<std::int64_t> cpu_seconds;
  std::optional<std::int64_t> cpu_percent;
  std::optional<std::int64_t> open_files;
  std::optional<std::int64_t> processes;
  std::optional<std::int64_t> tmp_mb;
};

struct Normalization {
  struct Pattern {
    std::string text;
    bool literal = false;
    std::string replacement;
    bool operator==(const Pattern&) const = default;
  };
  bool paths = true;
  bool pids = true;
  bool ports = true;
  std::int64_t time_bucket_ms = 10;
  std::vector<Pattern> patterns;
  std::vector<std::string> presets;  ///< timestamp, duration, uuid, hex_address
  bool tokens = true;
  std::vector<std::string> headers;  ///< In lower case.
  std::vector<Dimension> unordered;
  bool operator==(const Normalization&) const = default;
};

}  // namespace retake
