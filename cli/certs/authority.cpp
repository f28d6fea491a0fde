#include "cli/certs/authority.h"

#include <algorithm>
#include <filesystem>

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/certs/pem_files.h"

namespace redoubt::cli {
namespace {

constexpr int kAuthorityDays = 3650;
constexpr std::size_t kLongestName = 64;

bool is_made_of(std::string_view text, std::string_view signs) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || signs.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

certs::Validity from_now(int days) { return {wall_now(), std::chrono::days(days)}; }

Status save(const certs::Key& key, const certs::Certificate& certificate, const std::string& stem) {
  TRY(replace_file(stem + ".key", key.pem(), 0600));
  return replace_file(stem + ".crt", certificate.pem(), 0644);
}

}  // namespace

Result<bool> ensure_authority(const std::string& directory) {
  TRY(prepare_directory(directory));
  const std::string stem = directory + "/ca";
  if (std::filesystem::exists(stem + ".crt") || std::filesystem::exists(stem + ".key")) return false;
  const certs::Key key = TRY(certs::Key::make());
  // Each has a name of its own, so that two can be trusted while one replaces the other.
  TRY(save(key, TRY(certify_authority("Redoubt trial CA " + random_hex(8), key, from_now(kAuthorityDays))), stem));
  return true;
}

Status check_request(const CertificateRequest& request) {
  if (!is_made_of(request.name, "._-@") || request.name.size() > kLongestName || request.name == "ca") {
    return error("a certificate's name is up to {} letters, digits and ._-@, and is not ca", kLongestName);
  }
  for (const std::string& host : request.hosts) {
    if (!certs::is_certifiable(host)) return error("{} is not a host name or an IP address", quote(host));
  }
  if (request.days < 1 || request.days > kAuthorityDays)
    return error("a certificate lasts 1 to {} days", kAuthorityDays);
  return {};
}

Status issue_certificate(const std::string& directory, const CertificateRequest& request) {
  const certs::Authority authority = TRY(certs::load_authority(directory));
  const certs::Key key = TRY(certs::Key::make());
  return save(key, TRY(certify({request.name, request.hosts}, key, from_now(request.days), authority)),
              directory + "/" + request.name);
}

std::vector<CertificateRequest> trial_requests() {
  return {{.name = "redoubt", .hosts = {"localhost", "127.0.0.1", "::1"}}, {.name = "client"}};
}

}  // namespace redoubt::cli
