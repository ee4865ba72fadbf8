#include "audit/attestation/attestation.h"
#include "audit/attestation/envelope.h"
#include "base/os/files.h"
#include "base/sha256.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "report/escaping.h"

namespace retake::cli {
namespace {

constexpr size_t kLargestAttestation = 16 << 20;

/// An attestation's statement, and what can be said of who wrote it.
struct OpenedAttestation {
  audit::Claims claims;
  bool has_envelope = false;
  std::string signer;  ///< The id of the key that was checked, or empty.
};

Result<OpenedAttestation> open_attestation(const std::string& text,
                                           const std::optional<audit::SigningKey>& key) {
  RETAKE_ASSIGN(Json document, parse_json(text));
  OpenedAttestation opened{.has_envelope = document.find("payload") != nullptr};
  if (opened.has_envelope) {
    RETAKE_ASSIGN(const audit::Envelope envelope, audit::Envelope::from_json(document));
    if (key && !envelope.is_signed_by(*key)) {
      return fail(Status::kFailed,
                  "it was changed after it was signed, or signed with another key");
    }
    RETAKE_ASSIGN(document, parse_json(envelope.payload));
  }
  RETAKE_ASSIGN(opened.claims, audit::read_statement(document));
  if (key && !opened.has_envelope) return fail(Status::kFailed, "it is not signed");
  if (key) opened.signer = key->id();
  return opened;
}

Result<> check_attested_capture(const std::string& attested, const std::string& path) {
  const Result<std::string> digest = sha256_of_file(path);
  if (!digest) return fail(Error{digest.error().message, Status::kBadInput});
  if (*digest == attested) return {};
  return fail(Status::kFailed, "{} is not the capture that was attested, or was changed", path);
}

std::string claims_text(const OpenedAttestation& opened, bool capture_checked) {
  const audit::Claims& claims = opened.claims;
  const char* unchecked =
      opened.has_envelope ? "not checked" : "none, so anyone could have written this";
  const std::string lines[] = {
      "Signature     " +
          (opened.signer.empty() ? unchecked : "good, from the key " + opened.signer),
      format("Capture       {}", capture_checked ? "the one that was attested" : "not checked"),
      format("Status        {}: {}", claims.status, claims.reason),
      "Commit        " + (claims.commit.empty() ? "none" : claims.commit),
      "Tree          " + claims.tree_sha256,
      "Auto-merge    " +
          (claims.fit_for_merge ? "yes" : "no: " + join(claims.merge_blockers, "; "))};
  std::string text;
  for (const std::string& line : lines) text += report::safe_line(line) + '\n';
  if (!claims.against.empty()) text += report::safe_line("Against       " + claims.against) + '\n';
  if (claims.exceptions > 0) text += format("Exceptions    {} used\n", claims.exceptions);
  return text;
}

Result<Status> verify_command(const Arguments& arguments) {
  const std::string& path = arguments.operands[0];
  const bool gates = arguments.has("--require-merge");
  if (gates && !arguments.has("--key")) {
    return fail(Status::kBadInput,
                "--require-merge needs --key, since anyone can write a statement");
  }
  std::optional<audit::SigningKey> key;
  if (arguments.has("--key")) {
    RETAKE_ASSIGN(key, audit::SigningKey::load_public(arguments.value("--key")));
  }
  RETAKE_ASSIGN(const std::string text, read_text_file(path, kLargestAttestation));
  const Result<OpenedAttestation> opened = open_attestation(text, key);
  if (!opened) return fail(opened.error().status, "{}: {}", path, opened.error().message);
  const bool has_capture = arguments.has("--capture");
  if (has_capture)
    RETAKE_TRY(check_attested_capture(opened->claims.capture_sha256, arguments.value("--capture")));
  if (arguments.has("--base-capture")) {
    RETAKE_TRY(check_attested_capture(opened->claims.base_capture_sha256,
                                      arguments.value("--base-capture")));
  }
  RETAKE_TRY(print(claims_text(*opened, has_capture)));
  if (opened->has_envelope && !key) {
    return fail(Status::kInconclusive, "{} is signed; give --key FILE to check the signature",
                path);
  }
  if (!key && !has_capture) {
    return fail(Status::kInconclusive,
                "nothing was checked: {} is not signed, and no --capture was given", path);
  }
  if (gates && !opened->claims.fit_for_merge) {
    return fail(Status::kFailed, "the attestation is sound, but not fit for an automatic merge");
  }
  return Status::kPassed;
}

Command describe_verify() {
  return {
      .usage = "ATTESTATION",
      .description =
          "Checks an attestation from `retake audit --attest`: its signature against --key, and "
          "its digest of the capture against --capture. A sound attestation of a failed audit "
          "passes, unless --require-merge is given.",
      .least_operands = 1,
      .most_operands = 1,
      .flags = {{.name = "--key", .value = "FILE", .help = "The signer's Ed25519 public key"},
                {.name = "--capture", .value = "FILE", .help = "The capture from `audit -o`"},
                {.name = "--base-capture",
                 .value = "FILE",
                 .help = "The capture from `audit --base-output`"},
                {.name = "--require-merge",
                 .help = "Fail unless it is fit for an automatic merge"}},
      .run = verify_command};
}

const CommandEntry kVerifyEntry("verify", "Check an attestation", describe_verify);

}  // namespace
}  // namespace retake::cli
