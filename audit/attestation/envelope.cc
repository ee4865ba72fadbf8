#include "audit/attestation/envelope.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"

namespace retake::audit {
namespace {

constexpr std::string_view kPayloadType = "application/vnd.in-toto+json";

/// What DSSE signs: the payload bound to its type.
std::string authenticated_bytes(std::string_view payload) {
  return format("DSSEv1 {} {} {} {}", kPayloadType.size(), kPayloadType, payload.size(), payload);
}

/// The spare bits of a last digit must be zero, so that no two texts stand for the same bytes.
std::optional<std::string> from_exact_base64(const Json& value) {
  std::optional<std::string> bytes = value.is_string() ? from_base64(value.text()) : std::nullopt;
  const std::string standard = replace_all(replace_all(value.text(), "-", "+"), "_", "/");
  return bytes && to_base64(*bytes) == standard ? bytes : std::nullopt;
}

}  // namespace

Result<Envelope> Envelope::sign(std::string statement, const SigningKey& key) {
  RETAKE_ASSIGN(std::string signature, key.sign(authenticated_bytes(statement)));
  return Envelope{std::move(statement), {{key.id(), std::move(signature)}}};
}

Result<Envelope> Envelope::from_json(const Json& json) {
  if (json["payloadType"].text() != kPayloadType) {
    return fail(Status::kFailed, "its payloadType is not {}", kPayloadType);
  }
  std::optional<std::string> payload = from_exact_base64(json["payload"]);
  if (!payload) return fail(Status::kFailed, "its payload is not base64");
  Envelope envelope{std::move(*payload), {}};
  for (const Json& signature : json["signatures"].items()) {
    std::optional<std::string> bytes = from_exact_base64(signature["sig"]);
    if (!bytes) return fail(Status::kFailed, "a signature is not base64");
    envelope.signatures.push_back({signature["keyid"].text(), std::move(*bytes)});
  }
  return envelope;
}

Json Envelope::to_json() const {
  Json json = Json::object({{"payloadType", kPayloadType}, {"payload", to_base64(payload)}});
  Json& list = json.set("signatures", Json::array());
  for (const Signature& signature : signatures) {
    list.push(Json::object({{"keyid", signature.key_id}, {"sig", to_base64(signature.bytes)}}));
  }
  return json;
}

bool Envelope::is_signed_by(const SigningKey& key) const {
  return std::any_of(signatures.begin(), signatures.end(), [&](const Signature& signature) {
    return (signature.key_id.empty() || signature.key_id == key.id()) &&
           key.verifies(authenticated_bytes(payload), signature.bytes);
  });
}

}  // namespace retake::audit
