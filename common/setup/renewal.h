// Keeps a host's certificates good. Every host holds the authority's key and signs for itself, so a renewal needs no
// other host, and works after any time switched off. Keys never change, so each renewal replaces one file.
#pragma once

#include <string>
#include <vector>

#include "common/base/time.h"
#include "common/setup/host_directory.h"

namespace redoubt::setup {

constexpr Seconds kCertificateLifetime = std::chrono::days(90);
constexpr Seconds kAuthorityLifetime = std::chrono::years(20);

// Every name and address by which this machine may be dialled now.
std::vector<std::string> names_in_use(const HostSettings& settings);

// Signs the authority again in the last quarter of its life, under the same key, and keeps its earlier certificate.
// Signs the host's certificate again if half of `lifetime` has passed, or it lacks a name. Yields whether either was
// due.
Result<bool> renew_certificates(const HostDirectory& directory, const std::vector<std::string>& names, Seconds lifetime,
                                UnixMillis now);

// Brings the proxies' copies of the host's certificate, its key and the authority's certificate up to date.
Status copy_certificates_to_proxies(const HostDirectory& directory);

}  // namespace redoubt::setup
