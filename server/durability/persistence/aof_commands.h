// The AOF as users see it: its settings, BGREWRITEAOF and WAITAOF.
#pragma once

#include <map>

#include "server/durability/persistence/append_log.h"
#include "server/engine/client.h"

namespace redoubt::server {

class AofCommands {
 public:
  AofCommands(Registry& registry, const Clients& clients, const LiveData& data, const Saver& saver, AppendLog& log);

  Status rewrite(Call& call);
  Status wait(Call& call);
  void wake_waiters();

 private:
  struct Waiter {
    std::int64_t wanted_local;
    std::int64_t wanted_replicas;
    AppendLog::Mark mark;
    std::uint64_t offset;
  };
  struct Counts {
    std::int64_t local;
    std::int64_t replicas;

    bool satisfy(const Waiter& waiter) const {
      return local >= waiter.wanted_local && replicas >= waiter.wanted_replicas;
    }
    void write(resp::Writer& reply) const;
  };

  void add_settings(config::Settings& settings);
  Counts count(const Waiter& waiter) const;

  const Clients& clients_;
  const LiveData& data_;
  const Saver& saver_;
  AppendLog& log_;
  std::map<ClientId, Waiter> waiters_;
};

}  // namespace redoubt::server
