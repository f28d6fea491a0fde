// `redoubt-server --replay`: the filter through which the cluster daemon brings a snapshot forward to a moment. See
// kReplayFlag for what it reads and writes. Only the keys that the requests name are held in memory, unless one of the
// requests can reach others, as a flush does. Nothing expires meanwhile.
#pragma once

#include "common/base/result.h"
#include "common/rdb/reader.h"
#include "common/rdb/writer.h"

namespace redoubt::server {

class Clients;
class Databases;
class Dispatcher;
struct Registry;

Status replay(Registry& registry, Databases& databases, Dispatcher& dispatcher, Clients& clients,
              const rdb::Source& input, const rdb::Sink& output);

}  // namespace redoubt::server
