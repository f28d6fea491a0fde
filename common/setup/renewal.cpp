#include "common/setup/renewal.h"

#include <algorithm>

#include "common/certs/pem_files.h"
#include "common/setup/install_file.h"
#include "common/setup/this_machine.h"

namespace redoubt::setup {
namespace {

Result<bool> renew_authority(const HostDirectory& directory, certs::Authority& authority, UnixMillis now) {
  if (authority.certificate.expires_at() - now > kAuthorityLifetime / 4) return false;
  TRY(install_file(directory.earlier_authority(), authority.certificate.pem(), 0644));
  authority.certificate =
      TRY(certify_authority(authority.certificate.name(), authority.key, {now, kAuthorityLifetime}));
  TRY(install_file(directory.authority(), authority.certificate.pem(), 0644));
  return true;
}

// A life that is too long comes of a setting that was shortened, or of a clock that was put back.
bool is_fresh(const certs::Certificate& certificate, Seconds lifetime, UnixMillis now) {
  const Millis left = certificate.expires_at() - now;
  return certificate.begins_at() <= now && left > lifetime / 2 && left <= lifetime;
}

// Parsed first, so that root copies nothing else if the service's user has put a link there.
template <typename KeyOrCertificate>
Status copy_pem(const std::string& from, const std::string& to, unsigned mode) {
  const std::string pem = TRY(certs::load<KeyOrCertificate>(from)).pem();
  const Result<std::string> present = read_file(to);
  return present && *present == pem ? Status() : install_file(to, pem, mode);
}

}  // namespace

std::vector<std::string> names_in_use(const HostSettings& settings) {
  std::vector<std::string> all{settings.address, settings.name, machine_name(), "localhost", "127.0.0.1", "::1"};
  for (const std::string& alias : settings.aliases) all.push_back(alias);
  for (std::string& address : machine_addresses()) all.push_back(std::move(address));
  std::vector<std::string> names;
  for (std::string& name : all) {
    if (certs::is_certifiable(name) && std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return names;
}

Result<bool> renew_certificates(const HostDirectory& directory, const std::vector<std::string>& names, Seconds lifetime,
                                UnixMillis now) {
  certs::Authority authority = TRY(certs::load_authority(directory.tls()));
  const bool authority_renewed = TRY(renew_authority(directory, authority, now));
  const certs::Key key = TRY(certs::load<certs::Key>(directory.key()));
  const Result<certs::Certificate> present = certs::load<certs::Certificate>(directory.certificate());
  if (present && present->is_for(key) && present->is_signed_by(authority.certificate) &&
      is_fresh(*present, lifetime, now) &&
      std::ranges::all_of(names, [&](const std::string& name) { return present->names(name); })) {
    return authority_renewed;
  }
  const certs::Certificate renewed = TRY(certify({"Redoubt host", names}, key, {now, lifetime}, authority));
  TRY(install_file(directory.certificate(), renewed.pem(), 0644));
  return true;
}

Status copy_certificates_to_proxies(const HostDirectory& directory) {
  const ProxyDirectory copies = directory.proxies();
  TRY(copy_pem<certs::Certificate>(directory.authority(), copies.authority(), 0644));
  TRY(copy_pem<certs::Key>(directory.key(), copies.key(), 0640));
  return copy_pem<certs::Certificate>(directory.certificate(), copies.certificate(), 0644);
}

}  // namespace redoubt::setup
