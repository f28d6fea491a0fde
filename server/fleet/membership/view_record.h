// The newest view that the node has applied, kept in its directory. With it the node refuses an older topology after a
// restart too, and tells a forced recovery what the sentinels have lost. Nothing waits for the file to be written.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "common/control/messages.h"
#include "common/net/background_file.h"

namespace redoubt::server {

class Shutdown;
class Ticker;
struct Registry;

class ViewRecord {
 public:
  ViewRecord(Registry& registry, Disk& disk, net::Threads& threads, Ticker& ticker, Shutdown& shutdown);
  void start();

  // This is what keeps a node from dropping slots without a newer handoff than the one that gave them to it.
  bool refuses(const topology::NodeView& view);
  void record(const topology::NodeView& applied);
  // Leaves the file as it is until `is_ready`, which is asked at each tick, says otherwise.
  void keep_file_until(std::function<bool()> is_ready) { awaited_ = std::move(is_ready); }

  const topology::NodeView* view() const;  // Null if the node has never had one.
  const std::optional<topology::ViewMark>& mark() const { return mark_; }
  const control::Message* update() const { return update_.get(); }  // A ViewUpdate, or null.

 private:
  void hold(control::Message update);
  void write_if_due();

  Disk& disk_;
  net::Threads& threads_;
  std::shared_ptr<const control::Message> update_;
  std::optional<topology::ViewMark> mark_;
  std::optional<net::BackgroundFile> file_;  // From the first view on.
  std::function<bool()> awaited_;
  std::size_t ticks_to_wait_ = 0;
  bool unwritten_ = false;
  bool complained_ = false;
};

}  // namespace redoubt::server
