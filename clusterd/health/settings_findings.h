// Findings about nodes whose settings differ from those of their group or cluster.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

// Keeps pointers to what the reports point to, so it lasts no longer than they may.
class SettingsCheck {
 public:
  struct Holder {
    const topology::Group* group;
    const topology::Node* node;
    const NodeStats* figures;
  };

  void add(const GroupReport& report);
  // Compares each cluster's groups, and appends all that was found.
  void finish(std::vector<Finding>& findings);

 private:
  std::vector<Finding> found_;
  std::map<std::string, std::vector<Holder>> primaries_;  // By cluster.
};

}  // namespace redoubt::clusterd
