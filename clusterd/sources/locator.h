// Asks a source where its primaries are now.
#pragma once

#include <functional>
#include <vector>

#include "clusterd/sources/round.h"
#include "clusterd/sources/source_map.h"

namespace redoubt::clusterd::sources {

using Located = std::function<void(Result<SourceMap>)>;

// `shards` are the parts of one source as they were last known: one, unless it is a cluster.
void locate(const Services& services, const std::vector<topology::OutsideSource>& shards, Located done);
std::vector<topology::OutsideSource> sources_of(const std::vector<const topology::Group*>& groups);
Server sentinel_of(const topology::OutsideSource& source, const net::Address& sentinel);

}  // namespace redoubt::clusterd::sources
