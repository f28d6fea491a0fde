#pragma once

#include <string>

#include "common/base/files.h"

namespace redoubt::fuzz {

constexpr const char* kSnapshotFixtures[] = {"redis-6.2-rdb/dump.rdb", "redis-7.4-rdb/dump.rdb",
                                             "redis-8.6-rdb/dump.rdb", "redoubt-0.1-rdb/dump.rdb"};

inline std::string fixture(const std::string& name) { return or_throw(read_file("tests/fixtures/storage/" + name)); }

}  // namespace redoubt::fuzz
