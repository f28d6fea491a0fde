// Keeps what only Redoubt understands away from stock replicas: keys of its own types, and the stretch of the stream in
// which such a key lived, however briefly.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "server/protocol/history.h"

namespace redoubt::server {

class Databases;
class Dispatcher;
class ReplicationStream;

class StockGuard {
 public:
  StockGuard(const Databases& databases, const Dispatcher& dispatcher, const ReplicationStream& stream)
      : databases_(databases), dispatcher_(dispatcher), stream_(stream) {}

  // Call whenever the stream has grown, with stock replicas or none: one may come back and resume.
  void observe();
  // Why a stock replica cannot be sent the data, or the stream from `offset` on. Nothing if it can.
  std::optional<std::string> objection(std::optional<ReplOffset> offset);

 private:
  const Databases& databases_;
  const Dispatcher& dispatcher_;
  const ReplicationStream& stream_;
  std::uint64_t objects_seen_ = 0;
  ReplOffset harmless_from_{};
};

}  // namespace redoubt::server
