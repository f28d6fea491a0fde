// What a live source holds and needs, before anything is copied. Nothing here changes it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/sources/key_walk.h"
#include "clusterd/sources/source_map.h"

namespace redoubt::clusterd::sources {

// Sets `is_shard` if it is a cluster. `address` need not be known, unless that is all that names it.
void discover(const Services& services, topology::OutsideSource source,
              std::function<void(topology::OutsideSource, Result<SourceMap>)> done);

struct Right {
  std::string command;
  std::string_view purpose;
  bool is_needed = false;       // Otherwise only a convenience depends on it.
  std::optional<bool> granted;  // Nothing if the server will not say.
};

struct Inspection {
  topology::OutsideSource source;
  SourceMap map;
  std::vector<Result<ServerInfo>> primaries;  // Of each shard.
  std::optional<std::vector<std::string>> users;
  std::map<std::string, std::string> settings;
  std::vector<std::string> indexes;
  std::vector<std::string> lacking_commands;
  std::vector<Right> rights;
  std::vector<std::string> obstacles;  // Sentences, as are the next.
  std::vector<std::string> remarks;
};

// `node` is one of this fleet's, which says what Redoubt has.
void inspect(const Services& services, topology::OutsideSource source, std::optional<net::Address> node,
             std::function<void(Result<Inspection>)> done);

struct ForeignKey {
  std::int64_t database = 0;
  std::string name;
  std::string type;
};

struct ForeignKeys {
  std::int64_t examined = 0;
  std::int64_t count = 0;
  std::vector<ForeignKey> first;  // A hundred at most.
  std::optional<WalkCursor> next;
};

// Looks for keys of types that Redoubt cannot copy, for about a second.
void find_foreign_keys(const Services& services, topology::OutsideSource source, const WalkCursor& from,
                       std::function<void(Result<ForeignKeys>)> done);

}  // namespace redoubt::clusterd::sources
