#include "clusterd/fleet/topology_record.h"

#include "common/base/log.h"

namespace redoubt::clusterd {

namespace {

std::string path_in(const std::string& directory) { return directory + "/topology-seen.json"; }

control::Watch with_nodes(control::Watch watch, const topology::Table<topology::Group>& groups) {
  for (const topology::Group& group : groups) {
    if (group.stock) continue;
    for (const topology::Node& node : group.nodes) watch.nodes.push_back(node.address);
  }
  return watch;
}

}  // namespace

TopologyRecord::TopologyRecord(Disk& disk, net::Threads& threads, const std::string& directory,
                               std::vector<net::Address> sentinels)
    : file_(disk, threads.start_worker("file"), path_in(directory)),
      sentinels_(disk, threads, directory + "/sentinels-seen.json", std::move(sentinels)) {
  if (const Status usable = disk.make_directories(directory); !usable) log::warn("{}", usable.error().message);
  const std::string path = path_in(directory);
  if (const Result<std::string> text = disk.read(path)) {
    const Result<control::Message> saved = control::decode(*text);
    const auto* watch = saved ? std::get_if<control::Watch>(&*saved) : nullptr;
    if (watch == nullptr) log::warn("{} is damaged, so the next topology takes its place", path);
    if (watch != nullptr) watch_ = *watch;
  }
  watch_.format = topology::kFormatVersion;
}

control::Watch TopologyRecord::watch() const { return groups_ ? with_nodes(watch_, *groups_) : watch_; }

bool TopologyRecord::note(const topology::Topology& topology) {
  const topology::ViewMark mark{topology.fleet, topology.version};
  if (goes_back(watch_.seen, mark)) return false;
  std::vector<net::Address> voters;
  for (const topology::Voter& voter : topology.voters) voters.push_back(voter.address);
  sentinels_.note_voters(std::move(voters));
  if (mark == watch_.seen) return true;
  if (!watch_.seen.fleet.empty() && watch_.seen.fleet != mark.fleet) {
    log::warn("The fleet has changed: this daemon last followed fleet {}, and its sentinels now belong to fleet {}",
              watch_.seen.fleet.text, mark.fleet.text);
  }
  watch_.seen = mark;
  watch_.nodes.clear();
  groups_ = topology.groups;
  file_.replace([watch = watch_, groups = groups_] { return control::encode(with_nodes(watch, *groups)) + '\n'; });
  return true;
}

}  // namespace redoubt::clusterd
