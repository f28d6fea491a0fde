#include "server/engine/server.h"

#include "common/base/random.h"
#include "common/config/settings.h"
#include "common/net/event_loop.h"
#include "server/data/keyspace/allocator.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/clients.h"
#include "server/engine/command_table.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"
#include "server/engine/info.h"
#include "server/engine/output_hold.h"

namespace redoubt::server {

Server::Server()
    : run_id_(random_hex(40)),
      started_(monotonic_now()),
      loop_(std::make_unique<net::EventLoop>()),
      settings_(std::make_unique<config::Settings>()),
      commands_(std::make_unique<CommandTable>()),
      info_(std::make_unique<Info>()),
      keyspace_(std::make_unique<KeyspaceContext>()),
      databases_(std::make_unique<Databases>(*keyspace_)),
      effects_(std::make_unique<Effects>(*commands_)),
      output_hold_(std::make_unique<OutputHold>(*this)),
      dispatcher_(std::make_unique<Dispatcher>(*this)),
      clients_(std::make_unique<Clients>(*this)) {
  count_this_thread();
  keyspace_->now = wall_now();
  keyspace_->on_effect = [this](int db, Argv effect) { effects_->add(db, effect); };
}

Server::~Server() {
  while (!modules_.empty()) modules_.pop_back();
}

void Server::start() {
  databases_->create(static_cast<int>(options.databases));
  for (const auto& module : modules_) module->start();
}

void Server::add_commands(std::string_view group, std::span<const Command> commands) {
  commands_->add(group, commands);
}

Db& Server::db(int index) { return (*databases_)[index]; }

Seconds Server::uptime() const { return std::chrono::floor<Seconds>(monotonic_now() - started_); }

std::size_t Server::next_kind() {
  static std::size_t kinds = 0;
  return kinds++;
}

void Server::keep(std::size_t kind, std::unique_ptr<Module> module) {
  if (by_kind_.size() <= kind) by_kind_.resize(kind + 1);
  by_kind_[kind] = modules_.emplace_back(std::move(module)).get();
}

}  // namespace redoubt::server
