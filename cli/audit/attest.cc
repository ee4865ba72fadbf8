#include "cli/audit/attest.h"

#include "audit/attestation/attestation.h"
#include "audit/attestation/envelope.h"
#include "base/sha256.h"
#include "cli/worker.h"
#include "schemas/capture_file.h"
#include "schemas/enum_names.h"

namespace retake::cli {

Attestation attest(const AuditRequest& request, const AuditResult& result,
                   const capture::RunOptions& options) {
  const auto digest_of = [](const std::optional<Capture>& capture) {
    return capture ? sha256_hex(write_capture(*capture, true)) : "";
  };
  const audit::AttestationInput input{
      result.summary,
      *result.tree,
      result.capture ? &*result.capture : nullptr,
      digest_of(result.capture),
      digest_of(result.base_capture),
      options.policies,
      std::string(request.fail_on ? name_of(*request.fail_on) : "never"),
      request.allow_change,
      options.allow_write};
  return {audit::make_statement(input), audit::merge_blockers(input)};
}

Result<> check_signing_key(const std::string& path) {
  RETAKE_ASSIGN(const std::string error, ask_worker([&] {
                  const auto key = audit::SigningKey::load_private(path);
                  return key ? std::string() : key.error().message;
                }));
  return error.empty() ? Result<>() : fail(Error{error, Status::kBadInput});
}

Result<std::string> sign_attestation(const Attestation& attestation, const std::string& key_path) {
  if (key_path.empty()) return to_pretty_json(attestation.statement);
  RETAKE_ASSIGN(const auto key, audit::SigningKey::load_private(key_path));
  RETAKE_ASSIGN(const auto envelope, audit::Envelope::sign(to_json(attestation.statement), key));
  return to_pretty_json(envelope.to_json());
}

}  // namespace retake::cli
