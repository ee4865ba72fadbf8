#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "replay/server_context.h"

// The encodings of Protocol Buffers and of gRPC, as far as they need no schema.

namespace retake::replay {

inline constexpr int kDeepestProto = 32;

struct ProtoField {
  enum class Wire { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };
  std::uint32_t number = 0;
  Wire wire = Wire::kVarint;
  std::uint64_t value = 0;
  std::string_view bytes;
};

/// Takes one value of `field.wire` off the front of `bytes`.
bool take_proto_value(std::string_view& bytes, ProtoField& field);
/// Nothing where the bytes are no message. Groups, which proto3 lacks, count as that.
std::optional<std::vector<ProtoField>> parse_proto(std::string_view bytes);
void append_proto_value(std::string& out, const ProtoField& field);
void append_proto(std::string& out, const ProtoField& field);
/// A guess, for the bytes of a field: they are a string, and not a nested message.
bool is_proto_text(std::string_view bytes);
/// With each string and each run of bytes mapped, at any depth. The rest keeps its bytes.
std::string map_proto_strings(std::string_view message, const TextMap& map);

/// Cuts the body of a call into its messages.
class GrpcFraming {
 public:
  enum class Fault { kNone, kMalformed, kTooLarge };

  /// `encoding` is the grpc-encoding of those that are compressed.
  GrpcFraming(std::string_view encoding, size_t max_message_bytes)
      : encoding_(encoding), max_message_bytes_(max_message_bytes) {}

  /// The messages that these bytes complete, decompressed. None comes after a fault.
  std::vector<std::string> decode(std::string_view bytes);
  Fault fault() const { return fault_; }
  bool is_between_messages() const { return pending_.empty(); }
  static std::string encode(std::string_view message);

 private:
  std::string encoding_;
  size_t max_message_bytes_;
  std::string pending_;
  Fault fault_ = Fault::kNone;
};

}  // namespace retake::replay
