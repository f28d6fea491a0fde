// Renews this host's certificates, and shares how that goes with the other daemons, so that any of them can tell of a
// host whose renewal fails.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "clusterd/api/shared_list.h"
#include "clusterd/monitoring/certificate_report.h"
#include "common/net/scheduler.h"
#include "common/setup/host_directory.h"

namespace redoubt::clusterd {

class Fleet;

class Renewer {
 public:
  // With no directory it renews nothing, and only follows the other daemons' reports.
  Renewer(net::Scheduler& loop, Fleet& fleet, std::optional<setup::HostDirectory> directory, Seconds lifetime);

  std::span<const CertificateReport> reports() const { return reports_; }

 private:
  void renew();
  void share();
  void gather();

  net::Scheduler& loop_;
  const Fleet& fleet_;
  const std::optional<setup::HostDirectory> directory_;
  const Seconds lifetime_;
  CertificateReport own_;
  SharedList shared_;
  bool sharing_ = false;
  std::vector<CertificateReport> reports_;
  net::Timer timer_;
};

}  // namespace redoubt::clusterd
