// Stands between the engine and a client that came through a proxy. fleet/proxies has the real one.
#pragma once

#include "common/resp/writer.h"
#include "server/engine/dispatcher.h"

namespace redoubt::server {

class ProxyHooks {
 public:
  virtual ~ProxyHooks() = default;

  // In place of Dispatcher::execute().
  virtual Dispatcher::Outcome execute(Argv argv, const Dispatcher::Prepared& prepared) = 0;
  virtual void on_refusal(const Error& refusal) = 0;  // The reply that follows is a gate's: the request has not run.
  virtual void on_publish() = 0;                      // The running request has sent a message.
  virtual void on_block(Argv resolved) = 0;           // It waits as this request, in place of the one that came.
  // The output since `mark` is a whole reply, or empty if the request now waits. Its effects are not yet delivered.
  // Returns whether the reply has been put on record.
  virtual bool on_reply(resp::Writer::Mark mark, bool wrote) = 0;
  virtual void on_unit_end() = 0;          // See Dispatcher::begin_long_unit(). Its effects are about to be delivered.
  virtual void before_notification() = 0;  // The next push is a keyspace notification.
  virtual void on_push(ByteBuffer& output, std::size_t start) = 0;
};

}  // namespace redoubt::server
