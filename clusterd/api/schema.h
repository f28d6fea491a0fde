// The shape of a JSON value. One Schema both checks a request and describes it in the OpenAPI document.
#pragma once

#include <boost/json/fwd.hpp>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "clusterd/api/problem.h"

namespace redoubt::clusterd {

struct Field;

class Schema {
 public:
  struct Node;

  Schema() = default;  // No value at all.
  explicit Schema(Node node);
  explicit operator bool() const { return node_ != nullptr; }

  Schema nullable() const;
  Schema with(std::initializer_list<Field> fields) const;  // An object with these fields too.
  // The document lists it once, under components, and refers to it elsewhere.
  Schema named(std::string_view name) const;

  // `path` names the value in a Problem: "" for a whole body.
  Outcome check(const boost::json::value& value, const std::string& path) const;
  // Reads a query parameter as this schema's type, and checks it.
  Result<boost::json::value, Problem> read(std::string_view text, const std::string& name) const;
  // As JSON Schema. Named schemas are added to `components`.
  boost::json::object describe(boost::json::object& components) const;

 private:
  std::shared_ptr<const Node> node_;
};

// Its texts must be literals.
struct Field {
  std::string_view name;
  Schema schema;
  std::string_view help;
  bool required = true;
};

namespace schema {

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();

Schema text();
// Text that `check` accepts; its error becomes the problem's detail.
Schema text(Status (*check)(std::string_view));
Schema role();  // Of a token.
Schema severity();
Schema name();     // Of a group, cluster or token.
Schema address();  // "host:port".
Schema choice(std::initializer_list<std::string_view> names);
Schema choice(std::span<const std::string> names);  // They must outlive the schema.
Schema integer(std::int64_t least = 0, std::int64_t most = kLargest);
Schema number();  // Not negative.
Schema boolean();
Schema array(Schema item, std::int64_t least = 0, std::int64_t most = kLargest);
Schema map(Schema value);
Schema open_object();                                // With any fields.
Schema object(std::initializer_list<Field> fields);  // Unknown fields are refused.
Schema page(Schema item);                            // What Call::reply_page() sends.
Schema effects();                                    // What Call::reply_effects() sends.

Field optional(std::string_view name, Schema schema, std::string_view help = {});

}  // namespace schema

}  // namespace redoubt::clusterd
