#pragma once

#include <optional>
#include <string>

#include "common/base/time.h"

namespace redoubt::clusterd {

// What a host's cluster daemon last said of the certificates that it renews.
struct CertificateReport {
  std::string host;
  UnixMillis expires_at;
  UnixMillis overdue_at;  // Well after it should have been renewed.
  std::string fault;      // Why it cannot be renewed.
  std::optional<UnixMillis> earlier_authority_expires_at;
};

}  // namespace redoubt::clusterd
