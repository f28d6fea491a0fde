// A node's keys and its replication stream, as in server/durability/replication/stream.h. The backlog and history are
// the real ones.
#pragma once

#include <cstring>

#include "server/durability/replication/backlog.h"
#include "tests/sim/world/network.h"

namespace redoubt::sim {

// What a node's disk holds of its data.
struct Image {
  Values values{};
  std::string stream;
  Position position;
};

class DataSet {
 public:
  // What the stream is made of: a write, or a marker.
  struct Entry {
    std::uint32_t key = kKeys;
    Value value = 0;
  };

  ReplOffset end() const { return backlog.end(); }
  Position position() const { return {epoch_, end()}; }
  ReplOffset epoch_began_at() const { return epoch_began_at_; }
  Image image() const { return {values, history.id, position()}; }

  void set(std::size_t key, Value value) { append({static_cast<std::uint32_t>(key), value}); }
  ReplOffset write_marker() {
    append({});
    return end();
  }

  void apply(std::string_view bytes) {
    for (; !bytes.empty(); bytes.remove_prefix(sizeof(Entry))) {
      Entry entry;
      std::memcpy(&entry, bytes.data(), sizeof entry);
      append(entry);
    }
  }

  void set_epoch(Epoch epoch) {
    if (std::exchange(epoch_, epoch) != epoch) epoch_began_at_ = end();
  }

  void load(const Image& image) {
    values = image.values;
    history = {.id = image.stream};
    backlog.restart_at(image.position.offset);
    epoch_ = image.position.epoch;
    epoch_began_at_ = end();
  }

  bool can_resume(const std::string& stream, ReplOffset offset) const {
    return !stream.empty() && history.includes(stream, offset, end()) && offset >= backlog.begin();
  }

  // Keeps the last `bytes`, and all from `needed` on.
  void trim(std::size_t bytes, ReplOffset needed) {
    backlog.drop_before(
        std::min(needed, server::after(backlog.begin(), backlog.size() - std::min(backlog.size(), bytes))));
  }

  Values values{};
  server::History history;  // With no id until the node has led or followed.
  server::Backlog backlog;
  bool unsaved = false;

 private:
  void append(Entry entry) {
    backlog.append({reinterpret_cast<const char*>(&entry), sizeof entry});
    if (entry.key == kKeys) return;
    values[entry.key] = entry.value;
    unsaved = true;
  }

  Epoch epoch_{};
  ReplOffset epoch_began_at_{};
};

}  // namespace redoubt::sim
