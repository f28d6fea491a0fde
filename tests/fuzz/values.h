// For the targets that load stored values.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "server/data/codecs/codec.h"
#include "server/data/keyspace/object.h"

namespace redoubt::fuzz {

const server::Codecs& codecs();

// A value as DUMP holds it, without the footer: its type's byte, then its encoding.
std::string save_body(std::unique_ptr<server::Object> object);
Result<std::unique_ptr<server::Object>> load_body(std::string_view body, int version);

// Reads and changes a copy of the value as commands would. Before and after, what is saved of it must load.
void use(const server::Object& object);

}  // namespace redoubt::fuzz
