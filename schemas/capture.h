#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "schemas/common.h"
#include "schemas/evidence.h"
#include "schemas/line.h"
#include "schemas/pins.h"

// Strings hold raw bytes; the writer gives them their lossless form. A list of text lines is the
// text split at each "\n", and is empty for empty text.

namespace retake {

inline constexpr int kCaptureVersion = 2;
/// Of all the step screens of one terminal together.
inline constexpr size_t kMostStepScreenRows = 2'000'000;

struct Exit {
  std::optional<int> code;
  std::optional<int> signal;
  ExitReason reason = ExitReason::kExited;
  std::string limit;  ///< For kResourceLimit, the key under `resources`.
  bool operator==(const Exit&) const = default;
};

struct TerminalCapture {
  std::vector<Line> transcript;
  std::vector<Screen> screens;
  std::vector<std::string> state;  ///< Such as "raw mode", "cursor hidden", "title: x".
  /// What the screen showed when the next input came, each named for the step that left it.
  std::vector<Screen> steps;
  std::vector<Line> erased;  ///< What clearing the screen took, and nothing else here shows.
  /// The transcript's lines that had tabs, blanks at the end or the like, as they were written.
  std::vector<std::string> written;
  std::vector<std::string> requests;  ///< Such as "bell", "clipboard: x".
  /// The stretches of all that text which came through stderr. Empty for Observe::kSample.
  std::vector<std::string> from_stderr;
  bool operator==(const TerminalCapture&) const = default;
};

struct Streams {
  std::vector<std::string> out;
  std::vector<std::string> err;
  bool operator==(const Streams&) const = default;
};

struct FileState {
  FileType type = FileType::kFile;
  std::optional<unsigned> mode;  ///< Permission bits.
  std::optional<std::int64_t> size;
  std::string sha256;
  std::optional<std::vector<std::string>> text;
  std::optional<std::string> symlink_target;
  bool unreadable = false;
  bool operator==(const FileState&) const = default;
};

/// Created where there is no `before`, deleted where there is no `after`, else modified.
struct FileEffect {
  std::string path;
  std::optional<FileState> before;
  std::optional<FileState> after;
  bool operator==(const FileEffect&) const = default;
};

/// A program that a `start` step started.
struct ProgramCapture {
  std::string name;
  Exit exit;
  std::optional<TerminalCapture> terminal;
  std::optional<Streams> streams;  ///< With `stdio: pipes`.
  bool operator==(const ProgramCapture&) const = default;
};

/// A step with `if`.
struct StepChoice {
  std::string step;
  bool taken = false;
  bool operator==(const StepChoice&) const = default;
};

/// One line of `shell`, or one `run` step.
struct CommandCapture {
  std::string command;
  Exit exit;
  Streams streams;
  std::optional<TerminalCapture> terminal;  ///< With `stdio: terminal`.
  std::vector<FileEffect> filesystem_effects;
  bool operator==(const CommandCapture&) const = default;
};

struct Checkpoint {
  std::string name;
  std::vector<FileEffect> filesystem_effects;
  bool operator==(const Checkpoint&) const = default;
};

/// What became of a request, a message or a call of a shim.
enum class EventOutcome {
  kMatched,
  kUnmatched,
  kScriptExhausted,
  kDisconnected,
  kTooLarge,
  kMalformed,
  kIncomplete,
  kUnresolved,
  kReset,
  kClosedMidBody,
  kStalled,
  kRefused
};

struct ProtocolEvent {
  std::string protocol;   ///< http, websocket, dns, tls, tool
  std::string direction;  ///< request, response, received, sent
  std::string method;
  std::string scheme;  ///< http, https, ws or wss, on a request that has a host.
  std::string host;
  std::string path;
  std::string query;
  std::optional<int> status;  ///< An HTTP status or a WebSocket close code.
  std::vector<std::pair<std::string, std::string>> headers;  ///< Lower-case names, sorted, unique.
  std::string frame;  ///< For WebSocket frames other than text: binary, ping, pong, close.
  std::string data;
  EventOutcome outcome = EventOutcome::kMatched;
  /// The layout of JSON in `data` does not count.
  bool operator==(const ProtocolEvent& other) const;
};

struct ProcessNode {
  std::vector<std::string> command;  ///< Its first exec; its parent's where it made none.
  std::vector<std::vector<std::string>> execs;  ///< Later execs of the same process.
  bool forked_only = false;
  std::optional<int> code;  ///< Neither is set for a process that retake ended.
  std::optional<int> signal;
  std::vector<ProcessNode> children;
  bool operator==(const ProcessNode&) const = default;
};

/// A restart or the loss of a service.
struct ServiceEvent {
  std::string name;
  std::string event;
  bool operator==(const ServiceEvent&) const = default;
};

struct Processes {
  std::optional<ProcessNode> tree;  ///< For `shell`, a root with no command holds the lines.
  std::vector<std::vector<std::string>> leftovers;
  std::vector<ServiceEvent> services;
  bool operator==(const Processes&) const = default;
};

struct ShimCall {
  std::string name;
  std::vector<std::string> arguments;
  std::string working_directory;
  EventOutcome outcome = EventOutcome::kMatched;
  bool operator==(const ShimCall&) const = default;
};

struct Access {
  std::string kind;    ///< write, rename, delete, chmod, read_hidden, connect, send, listen, ...
  std::string target;  ///< A path, or an address such as "tcp 127.0.0.1:80".
  std::string to;      ///< For a rename, the new path.
  bool refused = false;
  bool operator==(const Access&) const = default;
};

struct Finding {
  enum class Severity { kInfo, kLow, kMedium, kHigh, kCritical };
  std::string rule;
  Severity severity = Severity::kMedium;
  std::string message;
  std::vector<std::string> process;
  std::optional<Access> access;
  bool operator==(const Finding&) const = default;
};

struct Truncation {
  Dimension dimension = Dimension::kTerminal;
  std::string limit;  ///< The key under `limits`, or kLimitOfTerminal.
  bool operator==(const Truncation&) const = default;
};

struct Unobserved {
  std::string scope;  ///< A dimension's name, or cleanup, network, clock or randomness.
  std::string reason;
  /// A place that a snapshot could not read, spelled as an effect's path. Empty for places that are
  /// only counted, and so may be anywhere.
  std::optional<std::string> unread_path;
  bool operator==(const Unobserved&) const = default;
};

/// A normalized run. A baseline is a capture without evidence.
struct Capture {
  Normalization normalization;
  Exit exit;
  std::optional<TerminalCapture> terminal;
  std::optional<Streams> streams;
  std::vector<ProgramCapture> programs;
  std::vector<StepChoice> steps;
  std::vector<CommandCapture> commands;
  std::vector<Checkpoint> checkpoints;
  std::vector<FileEffect> filesystem_effects;
  std::vector<ProtocolEvent> protocol_events;
  Processes processes;
  std::vector<ShimCall> shim_calls;
  std::vector<Access> accesses;
  std::vector<Finding> findings;
  std::vector<Truncation> truncations;  ///< `truncated` in the file says whether there is any.
  std::vector<Unobserved> residual_unknowns;
  std::optional<Evidence> evidence;

  Pins pins;
  Observe observe = Observe::kSample;
  /// The format that it was read from, or made to be compared with. What came with a later one was
  /// not recorded, which is not the same as empty.
  int version = kCaptureVersion;
  /// Read from an REA version 2 file. It then has frames in place of `terminal`, and lacks what
  /// that format cannot hold.
  bool from_rea_v2 = false;
};

}  // namespace retake
