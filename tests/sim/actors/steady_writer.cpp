#include "tests/sim/actors/steady_writer.h"

#include <algorithm>

namespace redoubt::sim {
namespace {

constexpr const char* kBitmap = "written";  // Each write sets a bit of its own.

}  // namespace

SteadyWriter::SteadyWriter(Fleet& fleet, TopologyWatch& watch, Micros thought)
    : fleet_(fleet), watch_(watch), thought_(thought) {
  watch.changed.connect([this](const Topology&) { fleet_.world.after({}, [this] { write(); }); });
  write();
}

void SteadyWriter::resume() {
  stopped_ = false;
  write();
}

void SteadyWriter::write() {
  if (stopped_) return;
  if (std::exchange(host_, &primary()) != &primary() || connection_->is_closed()) {
    connection_ = std::make_unique<RespClient>(fleet_.user.loop, host_->address());
  }
  if (!connection_->is_free()) return;
  const std::size_t number = ++last_number_;
  connection_->send({{"SETBIT", kBitmap, std::to_string(number), "1"}},
                    [this, number](const std::vector<resp::Value>& replies) {
                      if (!replies.empty() && !replies.front().is_error())
                        acknowledged_.push_back({number, fleet_.world.now()});
                      fleet_.world.after(thought_, [this, number] {
                        if (number == last_number_) write();
                      });
                    });
}

std::vector<Micros> SteadyWriter::gaps(Instant since) const {
  std::vector<Micros> found;
  for (const Acknowledged& write : acknowledged_) {
    if (write.at >= since) found.push_back(write.at - std::exchange(since, write.at));
  }
  found.push_back(fleet_.world.now() - since);
  return found;
}

Micros SteadyWriter::longest_gap(Instant since) const { return std::ranges::max(gaps(since)); }

double SteadyWriter::stalled_share(Instant since) const {
  std::chrono::duration<double> stalled{};
  for (const Micros gap : gaps(since)) stalled += gap > kStall ? gap : Micros(0);
  return stalled / (fleet_.world.now() - since);
}

std::size_t SteadyWriter::writes_missing_from(const NodeHost& host) const {
  const std::string_view bits = host.value_of(kBitmap);
  return std::ranges::count_if(acknowledged_, [&](const Acknowledged& write) {
    const std::size_t byte = write.number / 8;
    return byte >= bits.size() || (static_cast<unsigned char>(bits[byte]) & (0x80U >> (write.number % 8))) == 0;
  });
}

}  // namespace redoubt::sim
