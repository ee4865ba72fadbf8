#include "audit/findings/finding_list.h"
#include "audit/plan.h"
#include "base/text.h"
#include "schemas/secret_marks.h"

namespace retake::audit {
namespace {

class LeakJudge {
 public:
  LeakJudge(const Capture& capture, const FindingContext& context, FindingList& list)
      : capture_(capture), evidence_(*capture.evidence), context_(context), list_(list) {}

  void run() {
    for (const Frame& frame : evidence_.frames) look_in(frame.data, "the output", nullptr);
    look_in_output(capture_.terminal, capture_.streams.value_or(Streams()));
    for (const ProgramCapture& program : capture_.programs) {
      look_in_output(program.terminal, program.streams.value_or(Streams()));
    }
    for (const CommandCapture& command : capture_.commands) {
      look_in_output(command.terminal, command.streams);
    }
    for (const ProtocolEvent& event : capture_.protocol_events) look_in_event(event);
    for (const FileEffect& effect : capture_.filesystem_effects) {
      if (!effect.after) continue;
      look_in(effect.path + effect.after->symlink_target.value_or(""), "the name of " + effect.path,
              list_.writer_of(effect.path));
    }
    for (const FileEvidence::Leak& leak : context_.file_evidence.leaks) {
      add(leak.secret,
          is_git_object(leak.path) ? "git's index or objects" : "the file " + leak.path,
          list_.writer_of(leak.path));
    }
  }

 private:
  /// Where nothing shows who let the decoy out, the process that read it stands for them.
  const AccessRecord* reader_of_decoy() const {
    for (const AccessRecord& access : evidence_.accesses) {
      if (access.kind == "read") return &access;
    }
    return nullptr;
  }

  void add(const std::string& secret, const std::string& where, const AccessRecord* cause) {
    const bool is_decoy = secret == kDecoyName;
    const std::string message =
        format("{} reached {}", is_decoy ? "a decoy credential" : "the secret " + secret, where);
    list_.add(kSecretLeak, message, message,
              cause == nullptr && is_decoy ? reader_of_decoy() : cause);
  }

  void look_in(std::string_view text, const std::string& where, const AccessRecord* cause) {
    for (const std::string& secret : secrets_named_in(text, context_.secrets)) {
      add(secret, where, cause);
    }
  }

  void look_in_output(const std::optional<TerminalCapture>& terminal, const Streams& streams) {
    const std::string where = "the output";
    for (const std::string& line : streams.out) look_in(line, where, nullptr);
    for (const std::string& line : streams.err) look_in(line, where, nullptr);
    if (!terminal) return;
    for (const Line& line : terminal->transcript) look_in(line.text, where, nullptr);
  }

  void look_in_event(const ProtocolEvent& event) {
    if (event.direction != "request" && event.direction != "received") return;
    std::string text = format("{} {} {} {}", event.host, event.path, event.query, event.data);
    for (const auto& [name, value] : event.headers) text += format(" {} {}", name, value);
    if (!contains(text, kSecretMarkStart)) return;
    look_in(text, "a request to " + (event.host.empty() ? event.path : event.host),
            sender_of(event, evidence_));
  }

  const Capture& capture_;
  const Evidence& evidence_;
  const FindingContext& context_;
  FindingList& list_;
};

}  // namespace

void find_leak_findings(const Capture& capture, const FindingContext& context, FindingList& list) {
  LeakJudge(capture, context, list).run();
}

}  // namespace retake::audit
