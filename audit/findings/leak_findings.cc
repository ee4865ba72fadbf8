#include "audit/findings/finding_list.h"
#include "audit/plan.h"
#include "base/text.h"
#include "schemas/secret_marks.h"

namespace retake::audit {
namespace {

class LeakJudge {
 public:
  LeakJudge(const Capture& capture, const RunContext& run, const FileEvidence& files,
            FindingList& list)
      : capture_(capture), evidence_(*capture.evidence), run_(run), files_(files), list_(list) {}

  bool run() {
    for (const Frame& frame : evidence_.frames) look_in(frame.data, "the output", nullptr);
    look_in_output(capture_.terminal, capture_.streams.value_or(Streams()));
    for (const ProgramCapture& program : capture_.programs) {
      look_in_output(program.terminal, program.streams.value_or(Streams()));
    }
    for (const CommandCapture& command : capture_.commands) {
      look_in_output(command.terminal, command.streams);
    }
    for (const ProtocolEvent& event : capture_.protocol_events) look_in_event(event);
    for (const FileChange& change : files_.changes.files) {
      if (change.kind != FileChange::Kind::kCreated) continue;
      const std::string name = run_.view.place_of(change.path).shown;
      for (const std::string& secret : secrets_in(name, files_.normalizer, run_.secrets)) {
        add_for_file(secret, change.path, "the name of {}");
      }
    }
    for (const FileEvidence::Leak& leak : files_.leaks) {
      const bool is_object = is_git_object(run_.view.place_of(leak.path).path);
      add_for_file(leak.secret, leak.path, is_object ? "git's index or objects" : "the file {}");
    }
    return decoy_leaked_;
  }

 private:
  /// Where nothing shows who let a secret out, the process that read its file stands for them.
  const RawAccess* reader_of(const std::string& secret) const {
    for (const RawAccess& read : files_.accesses) {
      if (read.access.kind == "read" && run_.belongs_in(secret, read.access.target)) return &read;
    }
    return nullptr;
  }

  std::string deed_of(const std::string& secret, std::string_view where) {
    const bool is_decoy = secret == kDecoyName;
    decoy_leaked_ = decoy_leaked_ || is_decoy;
    return format("{} reached {}", is_decoy ? "a decoy credential" : "the secret " + secret, where);
  }

  void add_for_file(const std::string& secret, const std::string& path, std::string_view where) {
    AuditFinding finding = list_.about_file(kSecretLeak, path, deed_of(secret, where));
    finding.subject = {finding.message, finding.message};
    if (is_git_object(finding.path)) finding.path = ".git";
    const RawAccess* writer = list_.writers_of(path)[0];
    list_.add(std::move(finding), writer != nullptr ? writer : reader_of(secret));
  }

  void look_in(std::string_view text, const std::string& where, const AccessRecord* cause) {
    for (const std::string& secret : secrets_named_in(text, run_.secrets)) {
      const std::string deed = deed_of(secret, where);
      if (cause != nullptr) list_.add(make_finding(kSecretLeak, deed, deed), cause);
      if (cause == nullptr) list_.add(make_finding(kSecretLeak, deed, deed), reader_of(secret));
    }
  }

  void look_in_output(const std::optional<TerminalCapture>& terminal, const Streams& streams) {
    const std::string where = "the output";
    for (const std::string& line : streams.out) look_in(line, where, nullptr);
    for (const std::string& line : streams.err) look_in(line, where, nullptr);
    if (!terminal) return;
    for (const Line& line : terminal->transcript) look_in(line.text, where, nullptr);
    for (const Line& line : terminal->erased) look_in(line.text, where, nullptr);
    for (const std::string& request : terminal->requests) look_in(request, where, nullptr);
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
  const RunContext& run_;
  const FileEvidence& files_;
  FindingList& list_;
  bool decoy_leaked_ = false;
};

}  // namespace

bool find_leak_findings(const Capture& capture, const RunContext& run, const FileEvidence& files,
                        FindingList& list) {
  return LeakJudge(capture, run, files, list).run();
}

}  // namespace retake::audit
