#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "replay/grpc/wire.h"

namespace retake::replay {

/// Turns Protocol Buffers into JSON and back: by field name for the types of its descriptor set,
/// and by field number for any other.
class ProtoSchema {
 public:
  /// The full names of its types. Both are empty for a method that is not described.
  struct Method {
    std::string input;
    std::string output;
  };
  enum class Bytes { kAsBase64, kAsTheyAre };

  /// Takes a FileDescriptorSet, as `protoc --descriptor_set_out` writes it.
  static Result<ProtoSchema> read(std::string_view bytes);

  bool empty() const { return methods_.empty(); }
  /// `path` is "/package.Service/Method".
  Method method(std::string_view path) const;
  /// Bytes that are no message give a string.
  Json decode(std::string_view message, const std::string& type,
              Bytes bytes = Bytes::kAsBase64) const;
  /// The error is bad input, and names the field.
  Result<std::string> encode(const Json& message, const std::string& type) const;

 private:
  /// The numbers are those of FieldDescriptorProto.Type.
  enum class Type {
    kUnknown,
    kDouble,
    kFloat,
    kInt64,
    kUint64,
    kInt32,
    kFixed64,
    kFixed32,
    kBool,
    kString,
    kGroup,
    kMessage,
    kBytes,
    kUint32,
    kEnum,
    kSfixed32,
    kSfixed64,
    kSint32,
    kSint64
  };
  struct Field {
    std::uint32_t number = 0;
    std::string name;
    std::string json_name;
    Type type = Type::kUnknown;
    std::string type_name;
    bool repeated = false;
  };
  struct Message {
    std::map<std::uint32_t, Field> fields;
    bool is_map_entry = false;
  };

  static ProtoField::Wire wire_of(Type type);
  void add_types(std::string_view descriptor, const std::string& scope, int depth);
  bool is_map(const Field& field) const;
  Json decode_message(std::string_view message, const std::string& type, Bytes bytes,
                      int depth) const;
  Json decode_value(const ProtoField& value, const Field& field, Bytes bytes, int depth) const;
  Result<> encode_field(const Json& value, Field field, std::string& out) const;
  Result<std::uint64_t> encode_number(const Json& value, const Field& field) const;

  std::map<std::string, Message> messages_;
  std::map<std::string, std::vector<std::pair<std::string, std::int32_t>>> enums_;
  std::map<std::string, Method, std::less<>> methods_;
};

}  // namespace retake::replay
