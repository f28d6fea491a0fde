#include "server/engine/effects.h"

#include <algorithm>

#include "common/base/text.h"
#include "server/engine/command_table.h"

namespace redoubt::server {

void EffectEncoder::encode(std::span<const Effect> unit, FunctionRef<void(std::string_view)> write) {
  const auto select = [&](int db) {
    if (db != Effect::kAnyDb && std::exchange(db_, db) != db) write(resp::encode_request({"SELECT", IntegerText(db)}));
  };
  if (unit.size() > 1) {
    select(unit.front().db);
    write("*1\r\n$5\r\nMULTI\r\n");
  }
  for (const Effect& effect : unit) {
    select(effect.db);
    write(effect.request);
  }
  if (unit.size() > 1) write("*1\r\n$4\r\nEXEC\r\n");
}

void Effects::add_sink(EffectSink& sink) {
  if (std::ranges::find(sinks_, &sink) == sinks_.end()) sinks_.push_back(&sink);
  with_slots_ = std::ranges::any_of(sinks_, &EffectSink::needs_slots);
}

void Effects::remove_sink(EffectSink& sink) {
  std::erase(sinks_, &sink);
  with_slots_ = std::ranges::any_of(sinks_, &EffectSink::needs_slots);
}

void Effects::encode(int db, Argv effect) {
  if (on_add) on_add(commands_.find_original(effect), effect);
  std::optional<Slot> slot;
  if (const Command* command = with_slots_ ? commands_.find_original(effect) : nullptr) {
    command->for_each_key(effect, [&](const KeyUse& key) {
      if (!slot) slot = slot_of(key.name);
    });
  }
  resp::Writer(bytes_).bulks(effect);
  unit_.push_back({.db = db, .slot = slot});
  ends_.push_back(bytes_.size());
}

void Effects::add_note(std::string_view note) {
  ++added_;
  if (!wanted()) return;
  bytes_.append("*2\r\n$4\r\nPING\r\n");
  resp::Writer(bytes_).bulk(note);
  unit_.push_back({.db = Effect::kAnyDb});
  ends_.push_back(bytes_.size());
}

void Effects::deliver(const Client* source) {
  std::size_t start = 0;
  for (std::size_t i = 0; i < unit_.size(); start = ends_[i++]) {
    unit_[i].request = bytes_.view().substr(start, ends_[i] - start);
  }
  // Backwards, so that a sink may remove itself.
  for (std::size_t i = sinks_.size(); i-- > 0;) {
    if (i < sinks_.size()) sinks_[i]->on_effects(unit_, source);
  }
  unit_.clear();
  ends_.clear();
  bytes_.clear();
  // What one large unit needed would count as data for good.
  if (unit_.capacity() > 1024) {
    unit_.shrink_to_fit();
    ends_.shrink_to_fit();
  }
}

}  // namespace redoubt::server
