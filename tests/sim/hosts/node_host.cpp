#include "tests/sim/hosts/node_host.h"

#include <array>
#include <map>

#include "common/config/command_line.h"
#include "server/engine/call.h"
#include "server/features/memory/memory_gauge.h"
#include "server/net/shutdown.h"

namespace redoubt::sim {
namespace {

// Nodes share this process, so a node's data is counted key by key. The buffers are those of all the nodes.
class SimulatedMemory final : public server::MemoryGauge {
 public:
  explicit SimulatedMemory(const NodeHost& host) : host_(host) {}

  std::size_t used() const override {
    std::size_t bytes = fleets_buffers();
    if (databases == nullptr) return bytes;
    for (const server::KeyTable& table : databases->tables()) {
      if (table.size() > 0) bytes += table.size() * kBytesPerKey;
    }
    return bytes;
  }

  std::size_t buffers() const override { return host_.counts_buffers_as_data ? 0 : fleets_buffers(); }
  void recount() override {}
  std::vector<server::Ceiling> ceilings() override { return {}; }
  void release_pages() override {}
  void release_addresses() override {}
  Footprint footprint() const override { return {used(), std::size_t{64} << 30}; }
  std::string allocator_statistics() const override { return ""; }

  const server::Databases* databases = nullptr;

 private:
  static constexpr std::size_t kBytesPerKey = 1024;

  std::size_t fleets_buffers() const { return buffer::bytes_in_use() - host_.earlier_buffers; }

  const NodeHost& host_;
};

struct FallibleAppend {
  static Status run(server::Call& call) {
    const FallibleAppend& self = call.owner<FallibleAppend>();
    const bool is_from_primary = call.is_replayed() && !self.node.persistence.loading();
    if (!is_from_primary || !std::exchange(self.host.fails_next_replayed_write, false)) return self.append(call);
    return self.host.hides_failed_writes ? Status() : error("ERR unknown command");
  }

  NodeHost& host;
  const server::Node& node;
  Status (*append)(server::Call&);
};

}  // namespace

server::Command& command_of(server::Node& node, std::string_view name) {
  return const_cast<server::Command&>(node.registry.commands.find_by_name(name)->command);
}

void intercept(server::Node& node, std::string_view name, std::function<Status(server::Call&, const Handler&)> around) {
  static auto& handlers = *new std::map<const server::Command*, Handler>();
  server::Command& command = command_of(node, name);
  Handler& handler = handlers.try_emplace(&command, command.handler).first->second;
  handler = [usual = handler, around = std::move(around)](server::Call& call) { return around(call, usual); };
  command.handler = [](server::Call& call) { return handlers.at(&call.command)(call); };
}

std::string_view NodeHost::value_of(std::string_view key) const {
  const server::Record* record = node_->databases.tables().front().find(server::Key(key));
  return record != nullptr ? record->string() : "";
}

bool NodeHost::has_set_aside(std::string_view value) const {
  return std::ranges::any_of(disk.durable_image(), [&](const auto& file) {
    return file.first.starts_with("set-aside-") && file.second.bytes.find(value) != std::string::npos;
  });
}

void NodeHost::terminate() {
  post([this] { node_->shutdown.on_signal(false); });
}

void NodeHost::boot(VirtualMachine& machine) {
  auto* const memory = new SimulatedMemory(*this);
  node_ = new server::Node(machine.machine(), *memory, [this] { world_.exit("it stopped"); });
  memory->databases = &node_->databases;
  std::vector<std::string> words{"--port", std::to_string(kPort), "--bind", name, "--protected-mode", "no"};
  std::ranges::move(flags(), std::back_inserter(words));
  world_.trace("{}", fmt::join(words.begin() + 6, words.end(), " "));
  const config::Loaded settings = or_throw(
      config::load_arguments(node_->registry.settings, std::vector<std::string_view>(words.begin(), words.end())));
  server::Command& append = command_of(*node_, "append");
  append.owner = server::Owner(new FallibleAppend{*this, *node_, std::exchange(append.handler, FallibleAppend::run)});
  wired(*node_);
  node_->listen(settings);
  node_->start();
}

std::vector<std::string> flags_for(const Scenario& scenario, World& world) {
  using enum Persistence;
  const auto yes_or_no = [&] { return world.chance(0.5) ? "yes" : "no"; };
  const bool is_uneven = scenario.persistence == kUneven;
  const Persistence mode = is_uneven ? static_cast<Persistence>(world.random.below(5)) : scenario.persistence;
  const bool saves = mode == kSnapshots || (mode != kNone && !scenario.default_limits && world.chance(0.3));
  std::vector<std::string> flags{"--managed",
                                 "yes",
                                 "--save",
                                 saves ? "1 1" : "",
                                 "--appendonly",
                                 mode == kNone || mode == kSnapshots ? "no" : "yes",
                                 "--appendfsync",
                                 mode == kAlways   ? "always"
                                 : mode == kUneven ? "no"
                                                   : "everysec",
                                 "--aof-use-rdb-preamble",
                                 yes_or_no(),
                                 "--auto-aof-rewrite-min-size",
                                 !scenario.default_limits && world.chance(0.5) ? "4kb" : "64mb",
                                 "--repl-diskless-sync",
                                 yes_or_no(),
                                 "--repl-backlog-size",
                                 !scenario.default_limits && world.chance(0.5) ? "1" : "64kb",
                                 "--rdbcompression",
                                 "no",  // So that a value can be found in a file.
                                 "--shutdown-timeout",
                                 "1"};
  // Room for all the keys, and for far less than the buffers.
  if (scenario.limits_memory) flags.insert(flags.end(), {"--maxmemory", "32kb", "--maxmemory-policy", "allkeys-lru"});
  return flags;
}

}  // namespace redoubt::sim
