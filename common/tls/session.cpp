#include "common/tls/session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <system_error>

namespace redoubt::tls {
namespace {

constexpr std::size_t kIdleBufferBytes = 4096;

}  // namespace

// Lets OpenSSL read and write the session's own buffers.
struct Transport {
  static int read(BIO* bio, char* room, std::size_t size, std::size_t* count) {
    ByteBuffer& incoming = static_cast<Session*>(BIO_get_data(bio))->incoming_;
    *count = incoming.view().copy(room, size);
    incoming.consume(*count);
    *count == 0 ? BIO_set_retry_read(bio) : BIO_clear_retry_flags(bio);
    return *count > 0;
  }

  static int write(BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
    static_cast<Session*>(BIO_get_data(bio))->outgoing_.append({bytes, size});
    *count = size;
    return 1;
  }

  static const BIO_METHOD* method() {
    static const BIO_METHOD* const made = [] {
      BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "session buffers");
      BIO_meth_set_read_ex(method, read);
      BIO_meth_set_write_ex(method, write);
      BIO_meth_set_ctrl(method, [](BIO*, int command, long, void*) -> long { return command == BIO_CTRL_FLUSH; });
      return method;
    }();
    return made;
  }
};

Session::Session(SSL* ssl) : ssl_(ssl) {
  BIO* bio = BIO_new(Transport::method());
  REDOUBT_CHECK(bio != nullptr);
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_, bio, bio);
  if (SSL_is_server(ssl_) == 1) return;
  ERR_clear_error();
  note_stop(SSL_do_handshake(ssl_));
}

Session::~Session() { SSL_free(ssl_); }

Result<std::size_t> Session::read(std::span<char> room) {
  std::size_t total = 0;
  readable_ = true;
  ERR_clear_error();
  while (!failure_ && readable_ && total < room.size()) {
    std::size_t count = 0;
    if (SSL_read_ex(ssl_, room.data() + total, room.size() - total, &count) != 1) note_stop(0);
    total += count;
  }
  established_ |= total > 0 || SSL_is_init_finished(ssl_) == 1;
  if (incoming_.empty()) incoming_.clear(kIdleBufferBytes);
  if (failure_ && total == 0) return *failure_;
  if (established_ && !held_.empty() && seal(held_)) held_ = std::string();
  return total;
}

void Session::write(std::string_view plaintext) {
  if (plaintext.empty()) return;
  if (!established_ || !held_.empty() || !seal(plaintext)) held_ += plaintext;
}

bool Session::seal(std::string_view plaintext) {
  // Nothing can follow a failure, which read() reports. A peer that has only finished writing may still be reading.
  if (failure_ && !ended_by_peer_) return true;
  std::size_t count = 0;
  ERR_clear_error();
  if (SSL_write_ex(ssl_, plaintext.data(), plaintext.size(), &count) == 1) return true;
  if (SSL_get_error(ssl_, 0) != SSL_ERROR_WANT_READ) note_stop(0);
  return failure_.has_value();
}

void Session::note_stop(int returned) {
  const int cause = SSL_get_error(ssl_, returned);
  readable_ = cause != SSL_ERROR_WANT_READ;
  if (!readable_) return;
  ended_by_peer_ = cause == SSL_ERROR_ZERO_RETURN;
  const long verdict = SSL_get_verify_result(ssl_);
  if (ended_by_peer_) {
    failure_ = Error{"End of file"};
  } else if (verdict != X509_V_OK) {
    failure_ = error("TLS: the peer's certificate is not accepted: {}", X509_verify_cert_error_string(verdict));
  } else if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER) {
    failure_ = error("TLS: the peer does not speak TLS");
  } else {
    failure_ = error("TLS: {}", last_failure());
  }
}

void Session::end() {
  if (established_ && (!failure_ || ended_by_peer_)) SSL_shutdown(ssl_);
}

void Session::ciphertext_sent() { outgoing_.clear(kIdleBufferBytes); }

std::string Session::peer_common_name() const {
  const X509* certificate = SSL_get0_peer_certificate(ssl_);
  if (certificate == nullptr) return "";
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return "";
  unsigned char* text = nullptr;
  const int size = ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  if (size < 0) return "";
  std::string name(text, text + size);
  OPENSSL_free(text);
  return name;
}

std::string last_failure() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason == nullptr ? "OpenSSL gives no reason" : reason;
}

}  // namespace redoubt::tls
