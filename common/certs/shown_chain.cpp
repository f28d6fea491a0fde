#include "common/certs/shown_chain.h"

#include <openssl/ssl.h>

#include "common/tls/session.h"

namespace redoubt::certs {

Result<std::vector<Certificate>> fetch_shown_chain(const net::Address& server, Seconds patience) {
  constexpr int kNapMillis = 10;
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  REDOUBT_CHECK(context != nullptr);
  const std::unique_ptr<BIO, decltype(&BIO_free_all)> link(BIO_new_ssl_connect(context.get()), BIO_free_all);
  REDOUBT_CHECK(link != nullptr);
  const std::string address = to_string(server);
  BIO_set_conn_hostname(link.get(), address.c_str());
  if (BIO_do_connect_retry(link.get(), static_cast<int>(patience.count()), kNapMillis) != 1) {
    return Error{tls::last_failure()};
  }
  SSL* session = nullptr;
  BIO_get_ssl(link.get(), &session);
  const STACK_OF(X509)* shown = SSL_get_peer_cert_chain(session);
  std::vector<Certificate> chain;
  for (int i = 0; i < sk_X509_num(shown); ++i) {
    X509_up_ref(sk_X509_value(shown, i));
    chain.emplace_back(sk_X509_value(shown, i));
  }
  return chain;
}

}  // namespace redoubt::certs
