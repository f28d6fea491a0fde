// Values whose stored form is Redoubt's own (see common/rdb/own_types.h), and which no stock server may be sent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "server/data/keyspace/object.h"

namespace redoubt::server {

class Databases;

// Counts its instances, so that a node which has none need not search its keys.
class OwnObject : public Object {
 public:
  ~OwnObject() override;

 protected:
  OwnObject();
  OwnObject(const OwnObject& other);
};

constexpr bool is_own(ValueType type) { return type >= ValueType::kBloom; }

std::uint64_t own_objects_made();  // Since the process started.

// Why the data cannot go to a stock server, naming a key. Nothing if it can.
std::optional<std::string> why_not_for_stock(const Databases& databases);

}  // namespace redoubt::server
