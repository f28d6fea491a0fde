// How the topology is laid out in etcd, and the transactions that change it. No clock, socket or disk.
//   <head>                     The topology without its tables. In format 1 it has them, and is the only key.
//   <head>/index               How many rows there are, and which staged rows count.
//   <head>/rows/<table>/<key>  One group, cluster, job or event.
//   <head>/staged/<id>/<table>/<key>
// - Every transaction is conditional on the head, and a change takes effect in the one that writes the head.
// - A change that is too large for one transaction first stages its rows, which nobody reads until the index names
//   their id. From then on a staged row hides the ordinary one, and an empty one means none, until it is folded in.
#pragma once

#include <map>
#include <set>

#include "common/topology/topology.h"
#include "sentinel/store/etcd_gateway.h"

namespace redoubt::sentinel {

class EtcdLayout {
 public:
  using Writes = std::vector<etcd::Write>;

  explicit EtcdLayout(std::string head) : head_(std::move(head)) {}

  void note(etcd::Pair pair);
  // Reads what has been noted since the last success. After an error, topology() is of no use.
  Status read();
  const topology::Topology& topology() const { return topology_; }  // Blank if there is no head.
  bool lacks_rows() const;
  std::size_t bytes() const { return bytes_; }
  bool is_uncommitted(const std::string& key) const;  // It is staged, for a change that has not taken effect.

  // The transactions in order, none of them empty. `id` must be new.
  std::vector<Writes> plan(const topology::Topology& next, const std::string& id) const;
  Writes next_fold() const;  // Empty if no staged row counts.

 private:
  std::string row_key(std::string_view row) const { return fmt::format("{}/rows/{}", head_, row); }
  std::string staged_under(std::string_view id) const { return fmt::format("{}/staged/{}/", head_, id); }
  std::string_view value_of(const std::string& key) const;
  void touch_staged();
  Writes changed_rows(const topology::Topology& next) const;  // By "<table>/<key>".
  std::vector<Writes> folds(std::size_t most_bytes, std::size_t most) const;
  void add_commit(Writes& writes, const topology::Topology& next, const std::string& staged) const;

  std::string head_;
  std::map<std::string, std::string> values_;
  std::size_t bytes_ = 0;
  std::set<std::string> touched_;  // Rows.
  bool head_touched_ = false;
  std::string staged_;  // The id in the index.
  std::string row_count_;
  topology::Topology rows_;  // Only its tables are used.
  topology::Topology topology_;
};

}  // namespace redoubt::sentinel
