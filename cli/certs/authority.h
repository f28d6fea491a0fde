// A small certificate authority, with P-256 keys.
#pragma once

#include <string>
#include <vector>

#include "common/base/result.h"

namespace redoubt::cli {

struct CertificateRequest {
  std::string name;                // Its common name. The files are NAME.crt and NAME.key.
  std::vector<std::string> hosts;  // Names and IP addresses. With none, it is good only for a client.
  int days = 365;
};

// Makes ca.crt and ca.key in the directory, unless they are there. Yields whether it did.
Result<bool> ensure_authority(const std::string& directory);
// Replaces any earlier certificate of that name.
Status issue_certificate(const std::string& directory, const CertificateRequest& request);
Status check_request(const CertificateRequest& request);

// redoubt.crt for the servers on this machine's loopback, and client.crt.
std::vector<CertificateRequest> trial_requests();

}  // namespace redoubt::cli
