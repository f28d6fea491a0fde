// The node's TLS settings, and which links use them. A null context means a plain link.
#pragma once

#include <memory>

#include "common/tls/context.h"
#include "server/engine/node_facts.h"

namespace redoubt::server {

struct Registry;

class Tls {
 public:
  Tls(Registry& registry, const NodeFacts& facts, net::EventLoop& loop);
  void start();

  const tls::Links& links() const { return links_; }
  const tls::Context* for_clients() const { return context_if(links_.port != 0); }
  const tls::Context* for_replication() const { return context_if(links_.replication); }
  const tls::Context* for_migrate() const { return context_if(links_.cluster); }
  const tls::Context* for_fleet() const { return context_if(links_.within_fleet(facts_.port)); }

  // The port to tell a peer that speaks TLS, or one that does not: the other, if only that is open.
  std::int64_t port(bool secure) const;

 private:
  const tls::Context* context_if(bool wanted) const { return wanted ? context_.get() : nullptr; }

  const NodeFacts& facts_;
  net::EventLoop& loop_;
  tls::Options options_;
  tls::Links links_;
  std::unique_ptr<tls::Context> context_;
};

}  // namespace redoubt::server
