#include "replay/grpc/wire.h"

#include <algorithm>
#include <cctype>

#include "base/utf8.h"
#include "replay/http/decompressor.h"

namespace retake::replay {

namespace {

constexpr size_t kGrpcPrefixBytes = 5;

bool take_varint(std::string_view& bytes, std::uint64_t& value) {
  value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

void append_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

std::string map_strings_at(std::string_view message, const TextMap& map, int depth) {
  const bool is_leaf = depth > kDeepestProto || (depth > 0 && is_proto_text(message));
  const auto fields = is_leaf ? std::nullopt : parse_proto(message);
  if (!fields) return map(message);
  std::string out;
  bool changed = false;
  for (ProtoField field : *fields) {
    std::string mapped;
    if (!field.bytes.empty()) mapped = map_strings_at(field.bytes, map, depth + 1);
    changed = changed || mapped != field.bytes;
    field.bytes = mapped;
    append_proto(out, field);
  }
  return changed ? out : std::string(message);
}

}  // namespace

bool take_proto_value(std::string_view& bytes, ProtoField& field) {
  using Wire = ProtoField::Wire;
  if (field.wire == Wire::kVarint) return take_varint(bytes, field.value);
  std::uint64_t size = field.wire == Wire::kFixed32 ? 4 : 8;
  if ((field.wire == Wire::kBytes && !take_varint(bytes, size)) || size > bytes.size())
    return false;
  if (field.wire == Wire::kBytes) {
    field.bytes = bytes.substr(0, size);
  } else {
    field.value = 0;
    for (size_t i = size; i-- > 0;)
      field.value = field.value << 8 | static_cast<unsigned char>(bytes[i]);
  }
  bytes.remove_prefix(size);
  return true;
}

std::optional<std::vector<ProtoField>> parse_proto(std::string_view bytes) {
  std::vector<ProtoField> fields;
  for (std::uint64_t tag = 0; !bytes.empty();) {
    if (!take_varint(bytes, tag) || tag < 8 || tag > UINT32_MAX) return std::nullopt;
    const auto wire = static_cast<int>(tag & 7);
    if (wire > 2 && wire != 5) return std::nullopt;
    ProtoField& field = fields.emplace_back(
        ProtoField{static_cast<std::uint32_t>(tag >> 3), static_cast<ProtoField::Wire>(wire)});
    if (!take_proto_value(bytes, field)) return std::nullopt;
  }
  return fields;
}

void append_proto_value(std::string& out, const ProtoField& field) {
  using Wire = ProtoField::Wire;
  if (field.wire == Wire::kVarint) return append_varint(out, field.value);
  if (field.wire == Wire::kBytes) {
    append_varint(out, field.bytes.size());
    out += field.bytes;
    return;
  }
  for (int i = 0; i < (field.wire == Wire::kFixed32 ? 4 : 8); ++i) {
    out += static_cast<char>(field.value >> (8 * i));
  }
}

void append_proto(std::string& out, const ProtoField& field) {
  append_varint(out, std::uint64_t{field.number} << 3 | static_cast<unsigned>(field.wire));
  append_proto_value(out, field);
}

bool is_proto_text(std::string_view bytes) {
  const auto is_control = [](unsigned char c) {
    return c < ' ' && c != '\n' && c != '\t' && c != '\r';
  };
  if (std::any_of(bytes.begin(), bytes.end(), is_control) || !is_utf8(bytes)) return false;
  if (bytes.empty() || std::isalnum(static_cast<unsigned char>(bytes.front())) != 0) return true;
  // A message of long strings is printable too.
  const auto fields = parse_proto(bytes);
  return !fields || std::any_of(fields->begin(), fields->end(), [](const ProtoField& field) {
    return field.wire != ProtoField::Wire::kBytes;
  });
}

std::string map_proto_strings(std::string_view message, const TextMap& map) {
  return map_strings_at(message, map, 0);
}

std::vector<std::string> GrpcFraming::decode(std::string_view bytes) {
  std::vector<std::string> messages;
  if (fault_ != Fault::kNone) return messages;
  pending_ += bytes;
  std::string_view rest = pending_;
  while (rest.size() >= kGrpcPrefixBytes && fault_ == Fault::kNone) {
    size_t size = 0;
    for (const char byte : rest.substr(1, 4)) size = size << 8 | static_cast<unsigned char>(byte);
    if (size > max_message_bytes_) fault_ = Fault::kTooLarge;
    if (rest[0] != 0 && rest[0] != 1) fault_ = Fault::kMalformed;
    if (fault_ != Fault::kNone || rest.size() - kGrpcPrefixBytes < size) break;
    std::string message(rest.substr(kGrpcPrefixBytes, size));
    if (rest[0] == 1) {
      auto decompressor = Decompressor::of(encoding_);
      const auto outcome = decompressor ? decompressor->push_whole(std::exchange(message, {}),
                                                                   message, max_message_bytes_)
                                        : Decompressor::Outcome::kCorrupt;
      if (outcome != Decompressor::Outcome::kGood) {
        fault_ = outcome == Decompressor::Outcome::kTooLarge ? Fault::kTooLarge : Fault::kMalformed;
        break;
      }
    }
    messages.push_back(std::move(message));
    rest.remove_prefix(kGrpcPrefixBytes + size);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return messages;
}

std::string GrpcFraming::encode(std::string_view message) {
  std::string out(1, '\0');
  for (int shift = 24; shift >= 0; shift -= 8) out += static_cast<char>(message.size() >> shift);
  return out.append(message);
}

}  // namespace retake::replay
