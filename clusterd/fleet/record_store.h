// The keys that the sentinels keep beside the topology.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "common/base/result.h"

namespace redoubt::clusterd {

struct Record {
  std::uint64_t version = 0;  // 0 if the key has never been written.
  std::string value;
};

class RecordStore {
 public:
  virtual ~RecordStore() = default;

  virtual void read(const std::string& key, std::function<void(Result<Record>)> done) = 0;
  // Yields false if the key is no longer at that version. After an Error the outcome is unknown.
  virtual void swap(const std::string& key, std::uint64_t expected_version, std::string value,
                    std::function<void(Result<bool>)> done) = 0;
  // Tells of each value that the key takes from now on, though not always in order.
  virtual void watch(const std::string& key, std::function<void(const Record&)> listener) = 0;
};

}  // namespace redoubt::clusterd
