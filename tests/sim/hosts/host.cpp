#include "tests/sim/hosts/host.h"

namespace redoubt::sim {

Host::Host(World& world, VirtualNetwork& network, std::string host)
    : Computer(world, std::move(host)), world_(world), network_(network) {
  network.add(*this);
}

void Host::start() {
  if (is_running() || is_gone) return;
  world_.trace("{} starts", name);
  powered = true;
  booted_ = false;
  machine_ = new VirtualMachine(world_, network_, *this);
  machine_->process.paused_until = clock.suspended_until();
  machine_->process.on_exit = [this](const std::string& why) {
    last_exit_ = why;
    kill();
    world_.after(world_.up_to(Millis(500)), [this] {
      if (powered) start();
    });
  };
  machine_->loop.post([this] {
    boot(*machine_);
    booted_ = true;
  });
}

void Host::kill() {
  if (!is_running()) return;
  std::exchange(machine_, nullptr)->process.alive = false;
  network_.close_sockets_of(*this);
}

void Host::cut_power() {
  powered = false;
  kill();
  disk.lose_power();
}

void Host::pause(Micros duration) {
  if (is_running()) machine_->process.paused_until = std::max(machine_->process.paused_until, world_.now() + duration);
}

void Host::throttle(Micros stopped, Micros period, Micros duration) {
  pause(std::min(stopped, duration));
  if (duration > period) world_.after(period, [=, this] { throttle(stopped, period, duration - period); });
}

void Host::suspend(Micros duration) {
  clock.suspend(duration);
  pause(duration);
}

void Host::post(Task task) {
  if (is_up()) machine_->loop.post(std::move(task));
}

}  // namespace redoubt::sim
