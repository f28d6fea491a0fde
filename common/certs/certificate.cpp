#include "common/certs/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <ctime>

#include "common/base/crypto.h"
#include "common/base/function_ref.h"
#include "common/base/random.h"
#include "common/tls/session.h"

namespace redoubt::certs {
namespace {

using Stream = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Extensions = std::vector<std::pair<int, std::string>>;

constexpr std::chrono::hours kClockSkew{1};

Status check(bool succeeded, std::string_view what) {
  if (succeeded) return {};
  return error("cannot {}: {}", what, tls::last_failure());
}

// A "no" leaves its reasons in OpenSSL's queue, where a TLS session would take them for its own.
bool is_yes(int answer) {
  ERR_clear_error();
  return answer == 1;
}

Stream stream_of(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

std::string written_by(FunctionRef<int(BIO*)> write) {
  const Stream memory(BIO_new(BIO_s_mem()), BIO_free);
  REDOUBT_CHECK(memory && write(memory.get()) == 1);
  char* bytes = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(memory.get(), &bytes));
  return {bytes, size};
}

UnixMillis time_of(const ASN1_TIME* time) {
  std::tm parts{};
  return is_yes(ASN1_TIME_to_tm(time, &parts)) ? UnixMillis(Seconds(timegm(&parts))) : UnixMillis();
}

void set_time(ASN1_TIME* field, UnixMillis time) {
  ASN1_TIME_set(field, std::chrono::floor<Seconds>(time.time_since_epoch()).count());
}

// With no issuer it signs itself.
Result<Certificate> sign(const std::string& name, const Key& key, Validity validity, const Extensions& extensions,
                         const Authority* issuer) {
  const Certificate made(X509_new());
  X509* certificate = made.native();
  TRY(check(certificate != nullptr, "make a certificate"));
  const Authority signer = issuer == nullptr ? Authority{key, made} : *issuer;
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), random_seed());
  set_time(X509_getm_notBefore(certificate), validity.from - kClockSkew);
  set_time(X509_getm_notAfter(certificate), validity.from + validity.lifetime);
  X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.native()));
  X509_set_pubkey(certificate, key.native());

  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.native(), certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free);
    TRY(check(extension && X509_add_ext(certificate, extension.get(), -1) == 1, "certify " + value));
  }
  TRY(check(X509_sign(certificate, signer.key.native(), EVP_sha256()) > 0, "sign a certificate"));
  return made;
}

}  // namespace

Key::Key(evp_pkey_st* owned) : key_(owned, EVP_PKEY_free) {}

Result<Key> Key::make() {
  const Key made(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  TRY(check(made.native() != nullptr, "make a key"));
  return made;
}

Result<Key> Key::parse(std::string_view pem) {
  const Key parsed(PEM_read_bio_PrivateKey(stream_of(pem).get(), nullptr, nullptr, nullptr));
  TRY(check(parsed.native() != nullptr, "read a key"));
  return parsed;
}

std::string Key::pem() const {
  return written_by(
      [&](BIO* out) { return PEM_write_bio_PrivateKey(out, native(), nullptr, nullptr, 0, nullptr, nullptr); });
}

Certificate::Certificate(x509_st* owned) : certificate_(owned, X509_free) {}

Result<Certificate> Certificate::parse(std::string_view pem) {
  const Certificate parsed(PEM_read_bio_X509(stream_of(pem).get(), nullptr, nullptr, nullptr));
  TRY(check(parsed.native() != nullptr, "read a certificate"));
  return parsed;
}

std::string Certificate::pem() const {
  return written_by([&](BIO* out) { return PEM_write_bio_X509(out, native()); });
}

std::string Certificate::name() const {
  char text[256] = "";
  X509_NAME_get_text_by_NID(X509_get_subject_name(native()), NID_commonName, text, sizeof text);
  return text;
}

std::string Certificate::key_digest() const {
  return sha256_hex(written_by([&](BIO* out) { return i2d_X509_PUBKEY_bio(out, X509_get_X509_PUBKEY(native())); }));
}

UnixMillis Certificate::begins_at() const { return time_of(X509_get0_notBefore(native())); }
UnixMillis Certificate::expires_at() const { return time_of(X509_get0_notAfter(native())); }

bool Certificate::names(const std::string& host) const {
  if (is_ip_address(host)) return is_yes(X509_check_ip_asc(native(), host.c_str(), 0));
  return is_yes(X509_check_host(native(), host.c_str(), 0, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, nullptr));
}

bool Certificate::is_for(const Key& key) const { return is_yes(X509_check_private_key(native(), key.native())); }

bool Certificate::is_signed_by(const Certificate& authority) const {
  return is_yes(X509_verify(native(), X509_get0_pubkey(authority.native())));
}

bool is_ip_address(const std::string& host) {
  ASN1_OCTET_STRING* numeric = a2i_IPADDRESS(host.c_str());
  const bool parsed = numeric != nullptr;
  ASN1_OCTET_STRING_free(numeric);
  return parsed;
}

bool is_certifiable(const std::string& host) {
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-' || c == '*';
  };
  return is_ip_address(host) || (!host.empty() && std::ranges::all_of(host, fits));
}

Result<Certificate> certify_authority(const std::string& name, const Key& key, Validity validity) {
  const Extensions extensions{{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                              {NID_key_usage, "critical,keyCertSign,cRLSign"},
                              {NID_subject_key_identifier, "hash"}};
  return sign(name, key, validity, extensions, nullptr);
}

Result<Certificate> certify(const Subject& subject, const Key& key, Validity validity, const Authority& authority) {
  Extensions extensions{{NID_basic_constraints, "critical,CA:FALSE"},
                        {NID_key_usage, "critical,digitalSignature"},
                        {NID_ext_key_usage, subject.hosts.empty() ? "clientAuth" : "serverAuth,clientAuth"},
                        {NID_subject_key_identifier, "hash"},
                        {NID_authority_key_identifier, "keyid"}};
  std::string names;
  for (const std::string& host : subject.hosts) {
    if (!is_certifiable(host)) return error("a certificate cannot name {}", host);
    names += fmt::format("{}{}:{}", names.empty() ? "" : ",", is_ip_address(host) ? "IP" : "DNS", host);
  }
  if (!names.empty()) extensions.emplace_back(NID_subject_alt_name, names);
  return sign(subject.name, key, validity, extensions, &authority);
}

}  // namespace redoubt::certs
