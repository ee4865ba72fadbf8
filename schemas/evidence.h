#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schemas/common.h"

// What a run saw that may vary from run to run. It is normalized, but never compared.

namespace retake {

enum class FileType { kFile, kDirectory, kSymlink, kOther };

/// Stands for the shell of the `run` steps, where a program's name could stand.
inline constexpr const char* kShellName = "$";

struct Frame {
  enum class Stream { kTerminal, kStdout, kStderr, kResize };
  std::int64_t at_ms = 0;
  Stream stream = Stream::kTerminal;
  std::string data;     ///< For kResize, "COLUMNSxROWS".
  std::string program;  ///< A started program's name, or kShellName. Empty for the target.
  std::optional<std::string>
      redraw;  ///< What to play where normalizing left `data` unfit for that.
};

/// Pids are renumbered from 1.
struct ProcessSample {
  std::int64_t at_ms = 0;
  int pid = 0;
  int parent_pid = 0;
  std::string command;
  std::int64_t cpu_ms = 0;
  std::int64_t memory_kb = 0;
  int threads = 0;
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;
};

/// An entry of a snapshot, in the terms of REA version 2.
struct FileRecord {
  std::string path;
  FileType type = FileType::kFile;
  unsigned mode = 0;  ///< The whole st_mode.
  std::int64_t size = 0;
  std::string sha256;  ///< Of the raw bytes; empty where unread, or where the file holds a secret.
  std::optional<std::string> symlink_target;
};

struct StepRecord {
  std::string step;
  int line = 0;
  std::int64_t at_ms = 0;
  std::int64_t waited_us = 0;
  std::string guessed;  ///< Why readiness had to be guessed; empty where it was known.
  bool failed = false;
  std::int64_t frames_before = 0;  ///< How many frames had come when the step acted.
  std::string program;             ///< As in a Frame.
  std::int64_t frames_after = -1;  ///< How many had come when its screen was complete; -1 for all.
};

/// An access with the process behind it, observed folders included.
struct AccessRecord {
  std::string kind;
  std::string target;
  std::string to;
  bool refused = false;
  std::vector<std::string> process;
};

struct Enforcement {
  enum class Level { kEnforced, kBestEffort, kNotEnforced };
  Level level = Level::kNotEnforced;
  std::string by;
};

struct Evidence {
  TerminalSize terminal_size;
  std::vector<Frame> frames;
  bool frames_truncated = false;  ///< `limits.frames` was passed, and output is missing from them.
  std::vector<ProcessSample> process_samples;
  std::vector<FileRecord> files_before;
  std::vector<FileRecord> files_after;
  std::vector<std::string> transient_files;  ///< Made and removed again.
  std::vector<AccessRecord> accesses;
  std::vector<std::int64_t> protocol_times_ms;  ///< One for each protocol event.
  std::vector<StepRecord> steps;
  std::map<std::string, std::vector<std::string>> service_logs;
  std::map<std::string, std::int64_t> resources;  ///< wall_ms, cpu_ms, peak_memory_kb, ...
  /// By network, filesystem, process_cleanup, syscalls, resources, clock, randomness and schedule.
  std::map<std::string, Enforcement> enforcement;
  std::vector<std::string> limitations;
  std::map<std::string, std::string> cleanup;  ///< owned_process_group, temporary_root
  std::map<std::string, std::string> manifest;

  /// Under `schedule`, something happened at a moment that depends on the host's speed, so only
  /// repeats can show that the run repeats. `limitations` says what.
  bool has_forced_switch() const {
    const auto found = enforcement.find("schedule");
    return found != enforcement.end() && found->second.level != Enforcement::Level::kEnforced;
  }
};

}  // namespace retake
