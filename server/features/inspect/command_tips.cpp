#include "server/features/inspect/command_tips.h"

#include "server/features/inspect/name_list.h"

namespace redoubt::server {
namespace {

struct Tip {
  std::string_view text;
  std::string_view commands;
};

constexpr Tip kTips[] = {
    {"request_policy:multi_shard", "del unlink exists touch mget mset msetex"},
    {"request_policy:all_shards",
     "dbsize keys randomkey flushall flushdb info ping wait waitaof cluster|slot-stats script|exists script|kill "
     "function|load function|delete function|flush function|restore function|kill function|stats "
     "memory|doctor memory|malloc-stats memory|purge memory|stats"},
    {"request_policy:all_nodes",
     "acl|deluser acl|save acl|setuser client|setinfo client|setname config|resetstat config|rewrite config|set "
     "script|flush script|load slowlog|get slowlog|len slowlog|reset "
     "latency|doctor latency|graph latency|histogram latency|history latency|latest latency|reset"},
    {"request_policy:special", "scan hotkeys|get hotkeys|reset hotkeys|start hotkeys|stop"},

    {"response_policy:agg_sum", "del unlink exists touch dbsize latency|reset slowlog|len"},
    {"response_policy:agg_min", "wait waitaof"},
    {"response_policy:agg_logical_and", "script|exists"},
    {"response_policy:one_succeeded", "script|kill function|kill"},
    {"response_policy:all_succeeded",
     "mset msetex flushall flushdb ping memory|purge slowlog|reset script|flush script|load "
     "function|load function|delete function|flush function|restore "
     "acl|deluser acl|save acl|setuser client|setinfo client|setname config|resetstat config|rewrite config|set"},
    {"response_policy:special",
     "scan randomkey info function|stats hotkeys|get memory|doctor memory|malloc-stats memory|stats "
     "latency|doctor latency|graph latency|histogram latency|history latency|latest"},

    {"nondeterministic_output",
     "scan hscan sscan zscan randomkey hrandfield srandmember zrandmember spop ttl pttl httl hpttl dump migrate "
     "xadd xautoclaim xclaim xpending xtrim xinfo|consumers object|encoding object|freq object|idletime "
     "object|refcount info time lastsave client|info client|list function|stats hotkeys|get slowlog|get slowlog|len "
     "memory|doctor memory|malloc-stats memory|stats "
     "latency|doctor latency|graph latency|histogram latency|history latency|latest "
     "cluster|bumpepoch cluster|getkeysinslot cluster|info cluster|myshardid cluster|nodes cluster|replicas "
     "cluster|shards cluster|slaves cluster|slots cluster|slot-stats"},
    {"nondeterministic_output_order",
     "keys hgetall hkeys hvals smembers sdiff sinter sunion function|list command command|docs command|info "
     "command|list"},
};

}  // namespace

std::vector<std::string_view> tips_for(std::string_view command) {
  std::vector<std::string_view> tips;
  for (const Tip& tip : kTips) {
    if (is_in_name_list(tip.commands, command)) tips.push_back(tip.text);
  }
  return tips;
}

}  // namespace redoubt::server
