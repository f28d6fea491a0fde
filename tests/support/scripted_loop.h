// An event loop in virtual time, whose connections have the test at their other end.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/net/event_loop.h"

namespace redoubt::scripted {

class Loop final : public net::EventLoop {
 public:
  struct Wire {
    net::Address address;
    net::Connection::Handlers handlers;
    ByteBuffer input;
    ByteBuffer output;
    bool open = true;
  };

  // Runs the tasks and timers that are due by then.
  void advance(Micros duration) {
    const Instant end = now_ + duration;
    while (!tasks_.empty() && tasks_.begin()->first <= end) {
      auto task = tasks_.extract(tasks_.begin());
      now_ = std::max(now_, task.key());
      task.mapped()();
    }
    now_ = end;
  }

  std::vector<std::shared_ptr<Wire>> wires;  // Every one that was dialled.

  std::chrono::steady_clock::time_point steady() const override { return now_; }
  std::chrono::system_clock::time_point system() const override { return {}; }
  BootTime since_boot() const override { return {}; }
  void post(net::Task task, net::Urgency) override { tasks_.emplace(now_, std::move(task)); }
  std::unique_ptr<net::Alarm> make_alarm(net::Urgency) override { return std::make_unique<Alarm>(*this); }
  void poll() override {}
  void poll_urgent() override {}
  void sleep(Micros duration) override { now_ += duration; }
  std::unique_ptr<net::Connection> dial(const net::Address& address, net::Connection::Handlers handlers,
                                        const tls::Context*) override {
    const auto wire = wires.emplace_back(std::make_shared<Wire>());
    wire->address = address;
    wire->handlers = std::move(handlers);
    return std::make_unique<End>(wire);
  }
  Result<std::unique_ptr<net::Listener>> listen(const net::Address&, net::Listener::OnAccept) override {
    return error("this loop only dials");
  }

 private:
  class Alarm final : public net::Alarm {
   public:
    explicit Alarm(Loop& loop) : loop_(loop) {}
    void set(Instant deadline, net::Task task) override { loop_.tasks_.emplace(deadline, std::move(task)); }
    void clear() override {}

   private:
    Loop& loop_;
  };

  class End final : public net::Connection {
   public:
    explicit End(const std::shared_ptr<Wire>& wire) : Connection(wire->input), wire_(wire) {}
    ~End() override { wire_->open = false; }

    void secure(std::shared_ptr<tls::Session>) override {}
    const tls::Session* tls() const override { return nullptr; }
    void start(Handlers handlers) override { wire_->handlers = std::move(handlers); }
    void pause_reading() override {}
    void resume_reading() override {}
    void write(std::string_view bytes) override { wire_->output.append(bytes); }
    std::size_t queued() const override { return 0; }
    std::size_t undelivered() const override { return 0; }
    std::size_t try_write(std::string_view bytes) override {
      write(bytes);
      return bytes.size();
    }
    bool flush() override { return true; }
    void end_output() override {}
    bool is_connecting() const override { return false; }
    const net::Address& remote() const override { return wire_->address; }
    const net::Address& local() const override { return wire_->address; }
    int descriptor() const override { return -1; }
    void set_keepalive(int) override {}
    Detached detach() override { return {}; }

   private:
    std::shared_ptr<Wire> wire_;
  };

  Instant now_{Seconds(1)};
  std::multimap<Instant, net::Task> tasks_;
};

}  // namespace redoubt::scripted
