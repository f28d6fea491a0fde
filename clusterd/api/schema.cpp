#include "clusterd/api/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "clusterd/api/json.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

struct Schema::Node {
  enum class Kind { kString, kInteger, kNumber, kBoolean, kArray, kMap, kObject };

  Kind kind;
  std::int64_t least = 0;  // Of a number, or of an array's length.
  std::int64_t most = schema::kLargest;
  Schema item;
  std::vector<Field> fields;
  std::vector<std::string_view> choices;
  Status (*check_text)(std::string_view) = nullptr;
  std::string_view name;
  bool nullable = false;
};

namespace {

using Node = Schema::Node;
using Kind = Node::Kind;

std::string_view type_name(Kind kind) {
  constexpr std::string_view kNames[] = {"string", "integer", "number", "boolean", "array", "object", "object"};
  return kNames[static_cast<int>(kind)];
}

bool has_kind(const json::value& value, Kind kind) {
  switch (kind) {
    case Kind::kString:
      return value.is_string();
    case Kind::kInteger:
      return value.is_int64() || value.is_uint64();
    case Kind::kNumber:
      return value.is_number();
    case Kind::kBoolean:
      return value.is_bool();
    case Kind::kArray:
      return value.is_array();
    case Kind::kMap:
    case Kind::kObject:
      return value.is_object();
  }
  return false;
}

Problem fault(const std::string& path, std::string_view what) {
  return invalid(path, fmt::format("{} {}.", path.empty() ? "The body" : path, what));
}

std::string member_path(const std::string& path, std::string_view name) {
  constexpr std::size_t kLongestEcho = 100;
  return fmt::format("{}{}{}", path, path.empty() ? "" : ".", name.substr(0, kLongestEcho));
}

std::string bounds(const Node& node) {
  return node.most == schema::kLargest ? fmt::format("at least {}", node.least)
                                       : fmt::format("from {} to {}", node.least, node.most);
}

Outcome check_string(const Node& node, std::string_view text, const std::string& path) {
  if (!node.choices.empty() && std::ranges::find(node.choices, text) == node.choices.end()) {
    return fault(path, fmt::format("must be one of: {}", fmt::join(node.choices, ", ")));
  }
  if (node.check_text == nullptr) return {};
  const Status checked = node.check_text(text);
  if (!checked) return invalid(path, fmt::format("{}: {}.", path, checked.error().message));
  return {};
}

Outcome check_fields(const Node& node, const json::object& object, const std::string& path) {
  for (const auto& member : object) {
    if (std::ranges::find(node.fields, std::string_view(member.key()), &Field::name) != node.fields.end()) continue;
    std::vector<std::string_view> known;
    for (const Field& field : node.fields) known.push_back(field.name);
    return fault(member_path(path, member.key()),
                 known.empty() ? "is not a field of this request, which has none"
                               : fmt::format("is not a known field; the fields are {}", fmt::join(known, ", ")));
  }
  for (const Field& field : node.fields) {
    const json::value* value = object.if_contains(field.name);
    if (value != nullptr) {
      TRY(field.schema.check(*value, member_path(path, field.name)));
    } else if (field.required) {
      return fault(member_path(path, field.name), "is required");
    }
  }
  return {};
}

void describe_fields(const Node& node, json::object& into, json::object& components) {
  json::object properties;
  json::array required;
  for (const Field& field : node.fields) {
    json::object property = field.schema.describe(components);
    if (!field.help.empty()) property["description"] = field.help;
    properties[field.name] = std::move(property);
    if (field.required) required.emplace_back(field.name);
  }
  into["properties"] = std::move(properties);
  into["required"] = std::move(required);
  into["additionalProperties"] = false;
}

Status check_name(std::string_view text) {
  const auto alphanumeric = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  const auto allowed = [&](char c) { return alphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  if (!text.empty() && text.size() <= 64 && alphanumeric(text[0]) && std::ranges::all_of(text, allowed)) return {};
  return error("a name is 1 to 64 letters, digits, '-', '_' or '.', and starts with a letter or digit");
}

Status check_address(std::string_view text) {
  TRY(net::parse_address(text.substr(0, 300)));
  return {};
}

}  // namespace

Schema::Schema(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Schema Schema::nullable() const {
  Node node = *node_;
  node.nullable = true;
  return Schema(std::move(node));
}

Schema Schema::with(std::initializer_list<Field> fields) const {
  Node node = *node_;
  node.fields.insert(node.fields.end(), fields);
  return Schema(std::move(node));
}

Schema Schema::named(std::string_view name) const {
  Node node = *node_;
  node.name = name;
  return Schema(std::move(node));
}

Outcome Schema::check(const json::value& value, const std::string& path) const {
  const Node& node = *node_;
  if (value.is_null() && node.nullable) return {};
  if (!has_kind(value, node.kind)) return fault(path, fmt::format("must be of type {}", type_name(node.kind)));
  const auto within = [&](std::int64_t count) { return count >= node.least && count <= node.most; };
  switch (node.kind) {
    case Kind::kString:
      return check_string(node, value.get_string(), path);
    case Kind::kInteger:
      if (!value.is_int64() || !within(value.get_int64())) return fault(path, "must be " + bounds(node));
      return {};
    case Kind::kNumber:
      if (value.to_number<double>() < 0) return fault(path, "must not be negative");
      return {};
    case Kind::kBoolean:
      return {};
    case Kind::kArray:
      if (!within(std::ssize(value.get_array()))) return fault(path, fmt::format("must have {} items", bounds(node)));
      for (std::size_t i = 0; i < value.get_array().size(); ++i) {
        TRY(node.item.check(value.get_array()[i], fmt::format("{}[{}]", path, i)));
      }
      return {};
    case Kind::kMap:
      if (!node.item) return {};
      for (const auto& member : value.get_object())
        TRY(node.item.check(member.value(), member_path(path, member.key())));
      return {};
    case Kind::kObject:
      return check_fields(node, value.get_object(), path);
  }
  return {};
}

Result<json::value, Problem> Schema::read(std::string_view text, const std::string& name) const {
  json::value value(text);
  if (node_->kind == Kind::kInteger && parse_integer(text)) value = *parse_integer(text);
  if (node_->kind == Kind::kNumber && parse_double(text)) value = *parse_double(text);
  if (node_->kind == Kind::kBoolean && (text == "true" || text == "false")) value = text == "true";
  TRY(check(value, name));
  return value;
}

json::object Schema::describe(json::object& components) const {
  const Node& node = *node_;
  json::object description{{"type", type_name(node.kind)}};
  const auto add_bounds = [&](std::string_view least, std::string_view most) {
    description[least] = node.least;
    if (node.most != schema::kLargest) description[most] = node.most;
  };
  if (!node.choices.empty()) description["enum"] = to_array(node.choices);
  if (node.kind == Kind::kInteger || node.kind == Kind::kNumber) add_bounds("minimum", "maximum");
  if (node.kind == Kind::kArray) {
    add_bounds("minItems", "maxItems");
    description["items"] = node.item.describe(components);
  }
  if (node.kind == Kind::kMap && node.item) description["additionalProperties"] = node.item.describe(components);
  if (node.kind == Kind::kObject) describe_fields(node, description, components);
  if (!node.name.empty()) {
    components[node.name] = std::move(description);
    description = json::object{{"$ref", fmt::format("#/components/schemas/{}", node.name)}};
  }
  if (!node.nullable) return description;
  return json::object{{"anyOf", json::array{std::move(description), json::object{{"type", "null"}}}}};
}

namespace schema {

Schema text() { return Schema({.kind = Kind::kString}); }
Schema text(Status (*check)(std::string_view)) { return Schema({.kind = Kind::kString, .check_text = check}); }
Schema name() { return text(check_name); }
Schema address() { return text(check_address); }
Schema choice(std::initializer_list<std::string_view> names) {
  return Schema({.kind = Kind::kString, .choices = names});
}
Schema choice(std::span<const std::string> names) {
  return Schema({.kind = Kind::kString, .choices = std::vector<std::string_view>(names.begin(), names.end())});
}
Schema role() { return choice({"viewer", "operator", "admin"}).named("Role"); }
Schema severity() { return choice({"critical", "warning", "info"}).named("Severity"); }
Schema integer(std::int64_t least, std::int64_t most) {
  return Schema({.kind = Kind::kInteger, .least = least, .most = most});
}
Schema number() { return Schema(Node{.kind = Kind::kNumber}); }
Schema boolean() { return Schema(Node{.kind = Kind::kBoolean}); }
Schema array(Schema item, std::int64_t least, std::int64_t most) {
  return Schema({.kind = Kind::kArray, .least = least, .most = most, .item = std::move(item)});
}
Schema open_object() { return Schema(Node{.kind = Kind::kMap}); }
Schema map(Schema value) { return Schema({.kind = Kind::kMap, .item = std::move(value)}); }
Schema object(std::initializer_list<Field> fields) { return Schema({.kind = Kind::kObject, .fields = fields}); }

Schema page(Schema item) {
  return object({{"items", array(std::move(item))},
                 {"next_cursor", text().nullable(), "Pass it as cursor to get the next page; null on the last."}});
}

Schema effects() {
  return object({{"dry_run", boolean()}, {"effects", array(text()), "What the call would do, in words."}})
      .named("DryRun");
}

Field optional(std::string_view name, Schema schema, std::string_view help) {
  return {name, std::move(schema), help, false};
}

}  // namespace schema

}  // namespace redoubt::clusterd
