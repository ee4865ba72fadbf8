// A Shape as a JSON Schema and as a table of the manual.
#include "base/text.h"
#include "schemas/document/shape.h"

namespace retake {
namespace {

class SchemaWriter {
 public:
  explicit SchemaWriter(Author author) : by_person_(author == Author::kPerson) {}

  Json write(const Shape& shape, std::string_view title) {
    Json schema = Json::object(
        {{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", title}});
    top_name_ = shape.name;
    Json body = spelled_out(shape);
    for (JsonMember& member : body.members()) schema.set(member.key, std::move(member.value));
    if (!definitions_.is_null()) schema.set("$defs", std::move(definitions_));
    return schema;
  }

 private:
  Json schema_of(const Shape& shape) {
    if (*shape.name == '\0') return spelled_out(shape);
    if (shape.name == top_name_) return Json::object({{"$ref", "#"}});
    if (definitions_.find(shape.name) == nullptr) {
      // Entered first, so that a shape that holds itself ends.
      definitions_.set(shape.name, nullptr);
      Json definition = spelled_out(shape);
      definitions_.set(shape.name, std::move(definition));
    }
    return Json::object({{"$ref", format("#/$defs/{}", shape.name)}});
  }

  static Json typed(Json type) { return Json::object({{"type", std::move(type)}}); }

  static Json any_of(Json first, Json second) {
    return Json::object({{"anyOf", Json::array({std::move(first), std::move(second)})}});
  }

  static Json bounded(Json schema, const Shape& shape, const char* least, const char* most) {
    const bool is_number = shape.kind == Shape::Kind::kInteger;
    if (is_number ? shape.min >= -Shape::kMost / 2 : shape.min > 0) schema.set(least, shape.min);
    if (shape.max != Shape::kMost) schema.set(most, shape.max);
    return schema;
  }

  Json spelled_out(const Shape& shape) {
    switch (shape.kind) {
      case Shape::Kind::kAny: return Json::object();
      case Shape::Kind::kNull: return typed("null");
      case Shape::Kind::kText:
        return bounded(typed(by_person_ ? Json::array({"string", "number", "boolean"}) : "string"),
                       shape, "minLength", "maxLength");
      case Shape::Kind::kFlag: return typed("boolean");
      case Shape::Kind::kInteger: return bounded(typed("integer"), shape, "minimum", "maximum");
      case Shape::Kind::kChoice: return choice_schema(shape);
      case Shape::Kind::kList: return list_schema(shape);
      case Shape::Kind::kMap:
        return bounded(Json::object({{"type", "object"},
                                     {"additionalProperties", optional_schema(*shape.first)}}),
                       shape, "minProperties", "maxProperties");
      case Shape::Kind::kObject: return object_schema(shape);
      case Shape::Kind::kEither: break;
    }
    Json first = schema_of(*shape.first);
    return any_of(std::move(first), schema_of(*shape.second));
  }

  static Json choice_schema(const Shape& shape) {
    Json words;
    for (const std::string_view word : split(shape.words, ' ')) {
      words.push(word);
      // YAML 1.1 tools read the word as a boolean.
      if (word == "off") words.push(false);
    }
    return Json::object({{"enum", std::move(words)}});
  }

  Json list_schema(const Shape& shape) {
    Json list = bounded(Json::object({{"type", "array"}, {"items", schema_of(*shape.first)}}),
                        shape, "minItems", "maxItems");
    return shape.takes_one ? any_of(std::move(list), schema_of(*shape.first)) : list;
  }

  /// A person may write null to remove a key.
  Json optional_schema(const Shape& shape) {
    Json schema = schema_of(shape);
    if (!by_person_ || schema.members().empty()) return schema;
    if (Json* type = schema.find("type")) {
      if (!type->is_array()) *type = Json::array({*type});
      type->push("null");
    } else if (Json* words = schema.find("enum")) {
      words->push(nullptr);
    } else if (Json* alternatives = schema.find("anyOf")) {
      alternatives->push(typed("null"));
    } else {
      return any_of(std::move(schema), typed("null"));
    }
    return schema;
  }

  Json object_schema(const Shape& shape) {
    Json properties = Json::object();
    Json required;
    for (const Field& field : fields_of(shape)) {
      Json property = field.required ? schema_of(field.shape) : optional_schema(field.shape);
      if (*field.meaning != '\0') property.set("description", field.meaning);
      if (Result<Json> fallback = parse_json(field.fallback)) property.set("default", *fallback);
      properties.set(field.key, std::move(property));
      if (field.required) required.push(field.key);
    }
    Json schema = Json::object({{"type", "object"}, {"properties", std::move(properties)}});
    if (!required.is_null()) schema.set("required", std::move(required));
    if (shape.min > 0) {
      Json& alternatives = schema.set("anyOf", Json::array());
      const std::string keys = format("{} {}", shape.words, shape.substitutes);
      for (const std::string_view key : split(trim(keys), ' ')) {
        alternatives.push(Json::object({{"required", Json::array({key})}}));
      }
    }
    schema.set("additionalProperties", false);
    return schema;
  }

  bool by_person_;
  std::string_view top_name_;
  Json definitions_;
};

std::string value_column(const Shape& shape) {
  if (*shape.name != '\0') return replace_all(shape.name, "_", " ");
  const std::string limit = shape.max == Shape::kMost ? "" : format(" (up to {})", shape.max);
  switch (shape.kind) {
    case Shape::Kind::kAny: return "any value";
    case Shape::Kind::kNull: return "null";
    case Shape::Kind::kText: return (shape.rule == shape::regex_rule ? "regex" : "text") + limit;
    case Shape::Kind::kFlag: return "boolean";
    case Shape::Kind::kInteger:
      return limit.empty() ? "integer" : format("{} to {}", shape.min, shape.max);
    case Shape::Kind::kChoice: return format("`{}`", replace_all(shape.words, " ", "`, `"));
    case Shape::Kind::kList:
      return format("{}{} of {}", shape.takes_one ? "one or a list" : "list", limit,
                    value_column(*shape.first));
    case Shape::Kind::kMap: return format("map{} to {}", limit, value_column(*shape.first));
    case Shape::Kind::kObject: return "keys";
    case Shape::Kind::kEither: break;
  }
  return value_column(*shape.first) + ", or " + value_column(*shape.second);
}

void add_reference_rows(std::string& out, const Shape& shape, const std::string& key);

void add_inner_rows(std::string& out, const Shape* shape, const std::string& key) {
  if (shape != nullptr && *shape->name == '\0') add_reference_rows(out, *shape, key);
}

void add_reference_rows(std::string& out, const Shape& shape, const std::string& key) {
  const char* step = shape.kind == Shape::Kind::kList  ? "[]"
                     : shape.kind == Shape::Kind::kMap ? ".*"
                                                       : "";
  add_inner_rows(out, shape.first, key + step);
  add_inner_rows(out, shape.second, key);
  for (const Field& field : fields_of(shape)) {
    const std::string path = key.empty() ? field.key : format("{}.{}", key, field.key);
    const std::string fallback = *field.fallback == '\0' ? "" : format("`{}`", field.fallback);
    if (*field.meaning != '\0') {
      out += format("| `{}` | {} | {} | {} |\n", path, value_column(field.shape),
                    field.required ? "required" : fallback, replace_all(field.meaning, "|", "\\|"));
    }
    add_inner_rows(out, &field.shape, path);
  }
}

}  // namespace

Json to_json_schema(const Shape& shape, std::string_view title, Author author) {
  return SchemaWriter(author).write(shape, title);
}

std::string to_reference_table(const Shape& shape) {
  std::string out = "| Key | Value | Default | Meaning |\n|---|---|---|---|\n";
  add_reference_rows(out, shape, "");
  return out;
}

}  // namespace retake
