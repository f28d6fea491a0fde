#include "cli/certs/authority.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "common/base/files.h"
#include "common/base/function_ref.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/tls/session.h"

namespace redoubt::cli {
namespace {

template <auto kFree>
struct Freer {
  void operator()(auto* object) const { kFree(object); }
};
using Key = std::unique_ptr<EVP_PKEY, Freer<EVP_PKEY_free>>;
using Certificate = std::unique_ptr<X509, Freer<X509_free>>;
using Stream = std::unique_ptr<BIO, Freer<BIO_free>>;
using Extensions = std::vector<std::pair<int, std::string>>;

struct Identity {
  Key key;
  Certificate certificate;
};

constexpr int kAuthorityDays = 3650;
constexpr long kClockSkewSeconds = 3600;
constexpr std::size_t kLongestName = 64;

Status check(bool succeeded, std::string_view what) {
  if (succeeded) return {};
  return error("cannot {}: {}", what, tls::last_failure());
}

bool is_ip_address(const std::string& host) {
  return std::unique_ptr<ASN1_OCTET_STRING, Freer<ASN1_OCTET_STRING_free>>(a2i_IPADDRESS(host.c_str())) != nullptr;
}

bool is_made_of(std::string_view text, std::string_view signs) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || signs.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

// With no issuer it signs itself.
Result<Identity> make_identity(const std::string& name, int days, const Extensions& extensions,
                               const Identity* issuer) {
  Identity made{Key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")), Certificate(X509_new())};
  TRY(check(made.key && made.certificate, "make a key"));
  const Identity& signer = issuer == nullptr ? made : *issuer;
  X509* certificate = made.certificate.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), random_seed());
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kClockSkewSeconds);
  X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, nullptr);
  X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get()));
  X509_set_pubkey(certificate, made.key.get());

  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, Freer<X509_EXTENSION_free>> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
    TRY(check(extension && X509_add_ext(certificate, extension.get(), -1) == 1, "certify " + value));
  }
  TRY(check(X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0, "sign a certificate"));
  return made;
}

Status write_pem(const std::string& path, unsigned mode, FunctionRef<int(BIO*)> write) {
  const Stream memory(BIO_new(BIO_s_mem()));
  TRY(check(memory && write(memory.get()) == 1, "encode " + path));
  char* bytes = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(memory.get(), &bytes));
  return replace_file(path, {bytes, size}, mode);
}

Status save(const Identity& identity, const std::string& stem) {
  TRY(write_pem(stem + ".key", 0600, [&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, identity.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  }));
  return write_pem(stem + ".crt", 0644, [&](BIO* out) { return PEM_write_bio_X509(out, identity.certificate.get()); });
}

Result<Identity> load(const std::string& stem) {
  Identity loaded;
  if (const Stream file{BIO_new_file((stem + ".crt").c_str(), "r")}) {
    loaded.certificate.reset(PEM_read_bio_X509(file.get(), nullptr, nullptr, nullptr));
  }
  TRY(check(loaded.certificate != nullptr, "read " + stem + ".crt"));
  if (const Stream file{BIO_new_file((stem + ".key").c_str(), "r")}) {
    loaded.key.reset(PEM_read_bio_PrivateKey(file.get(), nullptr, nullptr, nullptr));
  }
  TRY(check(loaded.key && X509_check_private_key(loaded.certificate.get(), loaded.key.get()) == 1,
            "sign with " + stem + ".key"));
  return loaded;
}

}  // namespace

Result<bool> ensure_authority(const std::string& directory) {
  TRY(prepare_directory(directory));
  const std::string stem = directory + "/ca";
  if (std::filesystem::exists(stem + ".crt") || std::filesystem::exists(stem + ".key")) return false;
  const Extensions extensions{{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                              {NID_key_usage, "critical,keyCertSign,cRLSign"},
                              {NID_subject_key_identifier, "hash"}};
  // Each has a name of its own, so that two can be trusted while one replaces the other.
  TRY(save(TRY(make_identity("Redoubt trial CA " + random_hex(8), kAuthorityDays, extensions, nullptr)), stem));
  return true;
}

Status check_request(const CertificateRequest& request) {
  if (!is_made_of(request.name, "._-@") || request.name.size() > kLongestName || request.name == "ca") {
    return error("a certificate's name is up to {} letters, digits and ._-@, and is not ca", kLongestName);
  }
  for (const std::string& host : request.hosts) {
    if (!is_ip_address(host) && !is_made_of(host, "._-*")) {
      return error("{} is not a host name or an IP address", quote(host));
    }
  }
  if (request.days < 1 || request.days > kAuthorityDays)
    return error("a certificate lasts 1 to {} days", kAuthorityDays);
  return {};
}

Status issue_certificate(const std::string& directory, const CertificateRequest& request) {
  const Identity authority = TRY(load(directory + "/ca"));
  Extensions extensions{{NID_basic_constraints, "critical,CA:FALSE"},
                        {NID_key_usage, "critical,digitalSignature"},
                        {NID_ext_key_usage, request.hosts.empty() ? "clientAuth" : "serverAuth,clientAuth"},
                        {NID_subject_key_identifier, "hash"},
                        {NID_authority_key_identifier, "keyid"}};
  std::string names;
  for (const std::string& host : request.hosts) {
    names += fmt::format("{}{}:{}", names.empty() ? "" : ",", is_ip_address(host) ? "IP" : "DNS", host);
  }
  if (!names.empty()) extensions.emplace_back(NID_subject_alt_name, names);
  return save(TRY(make_identity(request.name, request.days, extensions, &authority)), directory + "/" + request.name);
}

std::vector<CertificateRequest> trial_requests() {
  return {{.name = "redoubt", .hosts = {"localhost", "127.0.0.1", "::1"}}, {.name = "client"}};
}

}  // namespace redoubt::cli
