// The real event loop. Asio stays behind this header.
#pragma once

#include <deque>
#include <initializer_list>
#include <memory>

#include "common/base/files.h"
#include "common/net/event_loop.h"

namespace boost::asio {
class io_context;
}

namespace redoubt::os {

class AsioLoop final : public net::EventLoop {
 public:
  AsioLoop();
  ~AsioLoop() override;

  void run();   // Until stop().
  void stop();  // From any thread.
  void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler);
  // Takes over any stream socket. Call start() next.
  std::unique_ptr<net::Connection> adopt(Descriptor socket);

  std::chrono::steady_clock::time_point steady() const override;
  std::chrono::system_clock::time_point system() const override;
  BootTime since_boot() const override;
  void post(net::Task task, net::Urgency urgency = net::Urgency::kOrdinary) override;
  std::unique_ptr<net::Alarm> make_alarm(net::Urgency urgency) override;
  void poll() override;
  void poll_urgent() override;
  void sleep(Micros duration) override;
  std::unique_ptr<net::Connection> dial(const net::Address& address, net::Connection::Handlers handlers,
                                        const tls::Context* tls = nullptr) override;
  Result<std::unique_ptr<net::Listener>> listen(const net::Address& address,
                                                net::Listener::OnAccept on_accept) override;

  // For this folder's timers and sockets.
  boost::asio::io_context& context();
  template <typename Handler>
  void run_or_defer(net::Urgency urgency, Handler&& handler) {
    if (interruptions_ > 0 && urgency != net::Urgency::kUrgent)
      return void(deferred_.emplace_back(std::forward<Handler>(handler)));
    handler();
    if (!deferred_.empty()) [[unlikely]]
      run_deferred();
  }

 private:
  struct State;

  void run_deferred();

  std::unique_ptr<State> state_;
  int interruptions_ = 0;  // How many calls of poll_urgent() are on the stack.
  std::deque<net::Task> deferred_;
};

}  // namespace redoubt::os
