#include "replay/grpc/schema.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/encoding.h"
#include "base/text.h"

namespace retake::replay {

namespace {

using ProtoWire = ProtoField::Wire;

/// One message of descriptor.proto, whose fields are asked for by number.
class Descriptor {
 public:
  explicit Descriptor(std::string_view bytes)
      : fields_(parse_proto(bytes).value_or(std::vector<ProtoField>())) {}

  std::vector<std::string_view> all(std::uint32_t number) const {
    std::vector<std::string_view> found;
    for (const ProtoField& field : fields_) {
      if (field.number == number) found.push_back(field.bytes);
    }
    return found;
  }
  std::string_view bytes(std::uint32_t number) const {
    const std::vector<std::string_view> found = all(number);
    return found.empty() ? std::string_view() : found.back();
  }
  std::string text(std::uint32_t number) const { return std::string(bytes(number)); }
  std::uint64_t value(std::uint32_t number) const {
    const auto found = std::find_if(fields_.begin(), fields_.end(), [&](const ProtoField& field) {
      return field.number == number;
    });
    return found != fields_.end() ? found->value : 0;
  }

 private:
  std::vector<ProtoField> fields_;
};

template <typename Real>
Json json_of_real(Real value) {
  if (std::isfinite(value)) return {Json::Kind::kNumber, format("{}", value)};
  return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
}

}  // namespace

Result<ProtoSchema> ProtoSchema::read(std::string_view bytes) {
  ProtoSchema schema;
  for (const std::string_view one : Descriptor(bytes).all(1)) {
    const Descriptor file(one);
    const std::string package = file.text(2);
    const std::string scope = package.empty() ? "" : "." + package;
    schema.add_types(one, scope, 0);
    for (const std::string_view service_bytes : file.all(6)) {
      const Descriptor service(service_bytes);
      for (const std::string_view method_bytes : service.all(2)) {
        const Descriptor method(method_bytes);
        const std::string name = format("{}.{}/{}", scope, service.text(1), method.text(1));
        schema.methods_["/" + name.substr(1)] = {method.text(2), method.text(3)};
      }
    }
  }
  if (!schema.empty()) return schema;
  return fail(Status::kBadInput,
              "it is no descriptor set with a service; make one with `protoc --include_imports "
              "--descriptor_set_out=FILE api.proto`");
}

/// Takes a file at depth 0, and a message below that. They number their inner types differently.
void ProtoSchema::add_types(std::string_view descriptor, const std::string& scope, int depth) {
  constexpr std::uint64_t kRepeatedLabel = 3;
  const Descriptor outer(descriptor);
  for (const std::string_view bytes : outer.all(depth == 0 ? 5 : 4)) {
    const Descriptor one(bytes);
    auto& values = enums_[scope + "." + one.text(1)];
    for (const std::string_view value : one.all(2)) {
      values.emplace_back(Descriptor(value).text(1),
                          static_cast<std::int32_t>(Descriptor(value).value(2)));
    }
  }
  for (const std::string_view bytes : outer.all(depth == 0 ? 4 : 3)) {
    const Descriptor one(bytes);
    const std::string name = scope + "." + one.text(1);
    Message& message = messages_[name];
    message.is_map_entry = Descriptor(one.bytes(7)).value(7) != 0;
    for (const std::string_view field_bytes : one.all(2)) {
      const Descriptor field(field_bytes);
      const auto number = static_cast<std::uint32_t>(field.value(3));
      const bool is_known = field.value(5) <= static_cast<std::uint64_t>(Type::kSint64);
      message.fields[number] = {
          number,         field.text(1),
          field.text(10), is_known ? static_cast<Type>(field.value(5)) : Type::kUnknown,
          field.text(6),  field.value(4) == kRepeatedLabel};
    }
    if (depth < kDeepestProto) add_types(bytes, name, depth + 1);
  }
}

ProtoSchema::Method ProtoSchema::method(std::string_view path) const {
  const auto found = methods_.find(path);
  return found != methods_.end() ? found->second : Method();
}

ProtoField::Wire ProtoSchema::wire_of(Type type) {
  switch (type) {
    case Type::kDouble:
    case Type::kFixed64:
    case Type::kSfixed64: return ProtoWire::kFixed64;
    case Type::kFloat:
    case Type::kFixed32:
    case Type::kSfixed32: return ProtoWire::kFixed32;
    case Type::kString:
    case Type::kMessage:
    case Type::kBytes: return ProtoWire::kBytes;
    default: return ProtoWire::kVarint;
  }
}

bool ProtoSchema::is_map(const Field& field) const {
  const auto found = messages_.find(field.type_name);
  return found != messages_.end() && found->second.is_map_entry;
}

Json ProtoSchema::decode(std::string_view message, const std::string& type, Bytes bytes) const {
  return decode_message(message, type, bytes, 0);
}

Json ProtoSchema::decode_message(std::string_view message, const std::string& type, Bytes bytes,
                                 int depth) const {
  const auto values = depth <= kDeepestProto ? parse_proto(message) : std::nullopt;
  if (!values) {
    return is_proto_text(message) || bytes == Bytes::kAsTheyAre ? std::string(message)
                                                                : to_base64(message);
  }
  const auto described = messages_.find(type);
  std::map<std::uint32_t, std::pair<Field, Json>> by_number;
  for (ProtoField value : *values) {
    auto [place, is_new] = by_number.try_emplace(value.number);
    auto& [field, list] = place->second;
    if (is_new) {
      const bool is_named =
          described != messages_.end() && described->second.fields.contains(value.number);
      field = is_named ? described->second.fields.at(value.number)
                       : Field{value.number, std::to_string(value.number)};
      list = Json::array();
    }
    const ProtoWire wire = wire_of(field.type);
    if (field.repeated && value.wire == ProtoWire::kBytes && wire != ProtoWire::kBytes) {
      std::string_view packed = value.bytes;
      for (value.wire = wire; !packed.empty() && take_proto_value(packed, value);) {
        list.push(decode_value(value, field, bytes, depth));
      }
    } else {
      list.push(decode_value(value, value.wire == wire ? field : Field(), bytes, depth));
    }
  }
  Json object = Json::object();
  for (auto& [number, entry] : by_number) {
    auto& [field, list] = entry;
    if (is_map(field)) {
      std::map<std::string, Json> sorted;  // A map's order on the wire is chance.
      for (const Json& pair : list.items()) sorted[pair["key"].text()] = pair["value"];
      list = Json::object();
      for (auto& [key, value] : sorted) list.members().push_back({key, std::move(value)});
    } else if (!field.repeated && list.items().size() == 1) {
      list = Json(std::move(list.items().front()));
    }
    object.members().push_back({field.name, std::move(list)});
  }
  return object;
}

Json ProtoSchema::decode_value(const ProtoField& value, const Field& field, Bytes bytes,
                               int depth) const {
  const std::uint64_t bits = value.value;
  switch (field.type) {
    case Type::kDouble: return json_of_real(std::bit_cast<double>(bits));
    case Type::kFloat: return json_of_real(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    case Type::kBool: return bits != 0;
    case Type::kString: return value.bytes;
    case Type::kBytes:
      return bytes == Bytes::kAsBase64 ? to_base64(value.bytes) : std::string(value.bytes);
    case Type::kMessage: return decode_message(value.bytes, field.type_name, bytes, depth + 1);
    case Type::kUint32:
    case Type::kUint64:
    case Type::kFixed32:
    case Type::kFixed64: return bits;
    case Type::kSint32:
    case Type::kSint64: return static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1)));
    case Type::kEnum:
      if (const auto names = enums_.find(field.type_name); names != enums_.end()) {
        for (const auto& [name, number] : names->second) {
          if (number == static_cast<std::int32_t>(bits)) return name;
        }
      }
      [[fallthrough]];
    case Type::kInt32:
    case Type::kSfixed32: return static_cast<std::int32_t>(bits);
    default: break;
  }
  if (value.wire != ProtoWire::kBytes) return static_cast<std::int64_t>(bits);
  return is_proto_text(value.bytes) ? Json(value.bytes)
                                    : decode_message(value.bytes, "", bytes, depth + 1);
}

Result<std::string> ProtoSchema::encode(const Json& message, const std::string& type) const {
  constexpr std::int64_t kHighestFieldNumber = (1 << 29) - 1;
  if (!message.is_object()) return fail(Status::kBadInput, "a message must be a map of its fields");
  const auto described = messages_.find(type);
  std::string out;
  for (const JsonMember& member : message.members()) {
    const std::int64_t number = parse_integer(member.key).value_or(0);
    Field field{.repeated = true};
    if (number >= 1 && number <= kHighestFieldNumber)
      field.number = static_cast<std::uint32_t>(number);
    if (described != messages_.end()) {
      for (const auto& [its_number, one] : described->second.fields) {
        if (its_number == number || one.name == member.key || one.json_name == member.key)
          field = one;
      }
    }
    if (field.number == 0) {
      return described != messages_.end()
                 ? fail(Status::kBadInput, "{} has no field {}", type.substr(1), member.key)
                 : fail(Status::kBadInput,
                        "the field {} needs its number, or a descriptor_set that has its type",
                        member.key);
    }
    Json values =
        field.repeated && member.value.is_array() ? member.value : Json::array({member.value});
    if (is_map(field) && member.value.is_object()) {
      values = Json::array();
      for (const JsonMember& pair : member.value.members()) {
        values.push(Json::object({{"key", pair.key}, {"value", pair.value}}));
      }
    }
    for (const Json& value : values.items()) {
      if (auto added = encode_field(value, field, out); !added) {
        return fail(Status::kBadInput, "{}: {}", member.key, added.error().message);
      }
    }
  }
  return out;
}

Result<> ProtoSchema::encode_field(const Json& value, Field field, std::string& out) const {
  if (value.is_null()) return {};
  if (field.type == Type::kUnknown) {
    field.type = value.is_object()   ? Type::kMessage
                 : value.is_bool()   ? Type::kBool
                 : value.integer()   ? Type::kInt64
                 : value.is_number() ? Type::kDouble
                                     : Type::kString;
  }
  ProtoField encoded{field.number, wire_of(field.type)};
  std::string bytes = value.text();
  if (field.type == Type::kMessage) {
    RETAKE_ASSIGN(bytes, encode(value, field.type_name));
  } else if (value.is_object() || value.is_array()) {
    return fail(Status::kBadInput, "expected one plain value");
  } else if (field.type == Type::kBytes) {
    auto decoded = from_base64(value.text());
    if (!decoded) return fail(Status::kBadInput, "expected base64");
    bytes = std::move(*decoded);
  } else if (field.type != Type::kString) {
    RETAKE_ASSIGN(encoded.value, encode_number(value, field));
  }
  encoded.bytes = bytes;
  append_proto(out, encoded);
  return {};
}

Result<std::uint64_t> ProtoSchema::encode_number(const Json& value, const Field& field) const {
  const std::string& text = value.text();
  if (field.type == Type::kBool) {
    if (value.is_bool() || text == "true" || text == "false")
      return value.is_true() || text == "true" ? 1 : 0;
    return fail(Status::kBadInput, "expected true or false");
  }
  if (const auto names = enums_.find(field.type_name); names != enums_.end()) {
    for (const auto& [name, number] : names->second) {
      if (name == text) return static_cast<std::uint64_t>(number);
    }
  }
  const auto read_whole = [&](auto& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
  };
  if (double real = 0; field.type == Type::kDouble && read_whole(real))
    return std::bit_cast<std::uint64_t>(real);
  if (float real = 0; field.type == Type::kFloat && read_whole(real))
    return std::bit_cast<std::uint32_t>(real);
  if (std::int64_t number = 0; read_whole(number)) {
    const auto bits = static_cast<std::uint64_t>(number);
    const bool is_zigzag = field.type == Type::kSint32 || field.type == Type::kSint64;
    return is_zigzag ? (bits << 1) ^ (number < 0 ? UINT64_MAX : 0) : bits;
  }
  if (std::uint64_t number = 0; read_whole(number)) return number;
  if (field.type != Type::kEnum) return fail(Status::kBadInput, "expected a number of its type");
  return fail(Status::kBadInput, "expected a value of {}", field.type_name);
}

}  // namespace retake::replay
