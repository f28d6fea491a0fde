// Threads for calls that block on the destination. Work must own what it uses, since its owner may go meanwhile.
#pragma once

#include <memory>
#include <vector>

#include "common/net/threads.h"

namespace redoubt::clusterd::backups {

// A member of whatever awaits results. None is delivered once it has gone.
using Lifetime = std::shared_ptr<bool>;

class Pool {
 public:
  // One thread, which runs its work in order. It counts as busy while a copy of this lasts.
  class Lane {
   public:
    template <typename Work, typename Done>
    void run(const Lifetime& owner, Work work, Done done) const {
      (*worker_)->post([&loop = *loop_, alive = std::weak_ptr(owner), busy = worker_, work, done]() mutable {
        loop.post([alive, busy = std::move(busy), result = std::make_shared<decltype(work())>(work()), done]() mutable {
          if (!alive.expired()) done(std::move(*result));
        });
      });
    }
    void run(net::Task work) const { (*worker_)->post(std::move(work)); }

   private:
    friend Pool;
    net::Scheduler* loop_ = nullptr;
    std::shared_ptr<net::Worker*> worker_;
  };

  Pool(net::Scheduler& loop, net::Threads& threads, const char* name, std::size_t size);

  Lane lane() const;  // The least busy.

 private:
  std::vector<std::unique_ptr<net::Worker>> workers_;
  std::vector<Lane> lanes_;
};

}  // namespace redoubt::clusterd::backups
