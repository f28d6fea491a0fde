#include "common/tls/context.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include <mutex>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/net/event_loop.h"
#include "common/tls/session.h"

namespace redoubt::tls {
namespace {

using Native = std::shared_ptr<SSL_CTX>;
using ClientCertificates = Options::ClientCertificates;

Status check(long returned, std::string_view what, std::string_view subject) {
  if (returned == 1) return {};
  return error("cannot use {} as {}: {}", quote(subject), what, last_failure());
}

bool has_authorities(const Options& options) { return !options.ca_cert_file.empty() || !options.ca_cert_dir.empty(); }

Status set_protocols(SSL_CTX* context, const std::vector<std::string>& names) {
  bool old = names.empty();
  bool recent = names.empty();
  for (const std::string& name : names) {
    const bool is_old = equals_ignore_case(name, "TLSv1.2");
    if (!is_old && !equals_ignore_case(name, "TLSv1.3")) {
      return error("tls-protocols takes TLSv1.2 and TLSv1.3, not {}", quote(name));
    }
    (is_old ? old : recent) = true;
  }
  SSL_CTX_set_min_proto_version(context, old ? TLS1_2_VERSION : TLS1_3_VERSION);
  SSL_CTX_set_max_proto_version(context, recent ? TLS1_3_VERSION : TLS1_2_VERSION);
  return {};
}

Status set_key_pair(SSL_CTX* context, KeyPair pair) {
  if (pair.cert_file.empty() && pair.key_file.empty()) return {};
  if (pair.cert_file.empty() || pair.key_file.empty()) {
    return error("a TLS certificate and its key go together, but only {} is given", pair.cert_file + pair.key_file);
  }
  // Given a passphrase, even an empty one, OpenSSL never asks the terminal for it.
  SSL_CTX_set_default_passwd_cb_userdata(context, pair.password.data());
  TRY(check(SSL_CTX_use_certificate_chain_file(context, pair.cert_file.c_str()), "a TLS certificate", pair.cert_file));
  const bool usable = SSL_CTX_use_PrivateKey_file(context, pair.key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
                      SSL_CTX_check_private_key(context) == 1;
  SSL_CTX_set_default_passwd_cb_userdata(context, nullptr);
  return check(
      usable,
      fmt::format("the key of {}{}", quote(pair.cert_file), pair.password.empty() ? "" : " with this passphrase"),
      pair.key_file);
}

Status set_authorities(SSL_CTX* context, const Options& options) {
  if (const std::string& file = options.ca_cert_file; !file.empty()) {
    TRY(check(SSL_CTX_load_verify_file(context, file.c_str()), "a file of TLS authorities", file));
  }
  if (const std::string& directory = options.ca_cert_dir; !directory.empty()) {
    struct stat found{};
    if (::stat(directory.c_str(), &found) != 0 || !S_ISDIR(found.st_mode)) {
      return error("tls-ca-cert-dir {} is not a directory", quote(directory));
    }
    TRY(check(SSL_CTX_load_verify_dir(context, directory.c_str()), "a directory of TLS authorities", directory));
  }
  return {};
}

Result<Native> make_either(const Options& options, const KeyPair& pair) {
  ERR_clear_error();
  const Native context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  if (!context) return error("cannot set TLS up: {}", last_failure());
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  TRY(set_protocols(context.get(), options.protocols));
  if (const std::string& list = options.ciphers; !list.empty()) {
    TRY(check(SSL_CTX_set_cipher_list(context.get(), list.c_str()), "tls-ciphers", list));
  }
  if (const std::string& list = options.ciphersuites; !list.empty()) {
    TRY(check(SSL_CTX_set_ciphersuites(context.get(), list.c_str()), "tls-ciphersuites", list));
  }
  TRY(set_key_pair(context.get(), pair));
  TRY(set_authorities(context.get(), options));
  return context;
}

Result<Native> make_dialling(const Options& options) {
  const bool has_own = !options.client.cert_file.empty() || !options.client.key_file.empty();
  Native context = TRY(make_either(options, has_own ? options.client : options.own));
  if (!has_authorities(options)) {
    // Anyone can get some certificate from a public authority.
    if (!options.verify_hostname) return error("tls-verify-hostname no needs tls-ca-cert-file or tls-ca-cert-dir");
    SSL_CTX_set_default_verify_paths(context.get());
  }
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  return context;
}

Status set_dh_parameters(SSL_CTX* context, const std::string& path) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> file(BIO_new_file(path.c_str(), "r"), BIO_free);
  EVP_PKEY* parameters = file ? PEM_read_bio_Parameters(file.get(), nullptr) : nullptr;
  const bool taken = parameters != nullptr && SSL_CTX_set0_tmp_dh_pkey(context, parameters) == 1;
  if (!taken) EVP_PKEY_free(parameters);
  return check(taken, "tls-dh-params-file", path);
}

Result<Native> make_serving(const Options& options) {
  if (options.own.cert_file.empty()) return error("serving TLS needs tls-cert-file and tls-key-file");
  if (options.auth_clients != ClientCertificates::kNo && !has_authorities(options)) {
    return error(
        "checking clients' certificates needs tls-ca-cert-file or tls-ca-cert-dir; or set tls-auth-clients no");
  }
  Native made = TRY(make_either(options, options.own));
  SSL_CTX* context = made.get();
  constexpr int kModes[] = {SSL_VERIFY_NONE, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, SSL_VERIFY_PEER};
  SSL_CTX_set_verify(context, kModes[static_cast<int>(options.auth_clients)], nullptr);
  if (options.prefer_server_ciphers) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
  if (!options.dh_params_file.empty()) TRY(set_dh_parameters(context, options.dh_params_file));

  constexpr unsigned char kSessionScope[] = "redoubt";
  SSL_CTX_set_session_id_context(context, kSessionScope, sizeof kSessionScope);
  SSL_CTX_sess_set_cache_size(context, options.session_cache_size);
  SSL_CTX_set_timeout(context, options.session_cache_seconds);
  if (!options.session_caching) {
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
  }
  return made;
}

// Changes when a file is written, replaced, or reached through another link.
std::string signature_of_files(Options& options) {
  std::string signature;
  for (const std::string* path : options.paths()) {
    struct stat file{};
    ::stat(path->c_str(), &file);
    signature += fmt::format("{} {} {}.{} ", file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  }
  return signature;
}

SSL* open_on(const Native& context) {
  SSL* ssl = SSL_new(context.get());
  REDOUBT_CHECK(ssl != nullptr);
  return ssl;
}

}  // namespace

struct Context::State {
  Use use;
  std::mutex mutex;  // Other threads read the next three under it.
  Options options;
  Native dialling;
  Native serving;

  std::string signature;
  std::string complaint;
  Instant looked_at;
  std::optional<net::Timer> timer;
};

Context::Context(Use use) : state_(std::make_unique<State>()) { state_->use = use; }
Context::~Context() = default;

Result<std::unique_ptr<Context>> Context::load(Options options, Use use) {
  std::unique_ptr<Context> context(new Context(use));
  TRY(context->reload(std::move(options)));
  return context;
}

Status Context::reload(Options options) {
  std::string signature = signature_of_files(options);
  Native serving;
  if (state_->use == Use::kServingToo) serving = TRY(make_serving(options));
  Native dialling = TRY(make_dialling(options));
  const std::lock_guard lock(state_->mutex);
  state_->options = std::move(options);
  state_->serving = std::move(serving);
  state_->dialling = std::move(dialling);
  state_->signature = std::move(signature);
  state_->complaint.clear();
  return {};
}

void Context::follow_files(net::EventLoop& loop) {
  state_->timer.emplace(loop).every(Millis(250), [this] { look_at_files(); });
}

void Context::look_at_files() {
  const Seconds period(state_->options.reload_seconds);
  if (period == Seconds(0) || monotonic_now() < state_->looked_at + period) return;
  state_->looked_at = monotonic_now();
  if (signature_of_files(state_->options) == state_->signature) return;
  // A certificate and its key are seldom replaced at one instant, so a failure is tried again.
  const Status loaded = reload(state_->options);
  if (loaded) return log::info("Reloaded the TLS files");
  if (std::exchange(state_->complaint, loaded.error().message) != loaded.error().message) {
    log::warn("Keeping the TLS files that were loaded before: {}", loaded.error().message);
  }
}

std::unique_ptr<Session> Context::accept() const {
  const std::lock_guard lock(state_->mutex);
  SSL* ssl = open_on(state_->serving);
  SSL_set_accept_state(ssl);
  return std::make_unique<Session>(ssl);
}

std::unique_ptr<Session> Context::dial(const std::string& host) const {
  const std::lock_guard lock(state_->mutex);
  SSL* ssl = open_on(state_->dialling);
  SSL_set_connect_state(ssl);
  // To OpenSSL an empty name means no check, and to the resolver this machine.
  const char* name = *host.c_str() == '\0' ? "localhost" : host.c_str();
  ASN1_OCTET_STRING* numeric = a2i_IPADDRESS(name);
  if (numeric == nullptr) SSL_set_tlsext_host_name(ssl, name);
  if (state_->options.verify_hostname) {
    X509_VERIFY_PARAM* wanted = SSL_get0_param(ssl);
    const int set =
        numeric != nullptr ? X509_VERIFY_PARAM_set1_ip_asc(wanted, name) : X509_VERIFY_PARAM_set1_host(wanted, name, 0);
    REDOUBT_CHECK(set == 1);
  }
  ASN1_OCTET_STRING_free(numeric);
  return std::make_unique<Session>(ssl);
}

std::optional<Seconds> Context::time_to_expiry() const {
  if (!state_->serving) return std::nullopt;
  int days = 0;
  int seconds = 0;
  const ASN1_TIME* end = X509_get0_notAfter(SSL_CTX_get0_certificate(state_->serving.get()));
  if (ASN1_TIME_diff(&days, &seconds, nullptr, end) != 1) return std::nullopt;
  return std::chrono::days(days) + Seconds(seconds);
}

}  // namespace redoubt::tls
