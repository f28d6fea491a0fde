#include "common/base/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <boost/algorithm/hex.hpp>
#include <memory>

#include "common/base/check.h"
#include "common/base/text.h"

namespace redoubt {

namespace {

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

constexpr int kNonceSize = 12;
constexpr int kTagSize = 16;

// Encrypting writes `tag`, and decrypting checks it.
std::optional<std::string> run_cipher(bool encrypting, std::string_view key, std::string_view nonce,
                                      std::string_view input, std::string& tag) {
  REDOUBT_CHECK(key.size() == SHA256_DIGEST_LENGTH);
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> owner(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* context = owner.get();
  std::string output(input.size(), '\0');
  int size = 0;
  REDOUBT_CHECK(EVP_CipherInit(context, EVP_aes_256_gcm(), bytes_of(key), bytes_of(nonce), encrypting ? 1 : 0) == 1);
  REDOUBT_CHECK(EVP_CipherUpdate(context, room_in(output), &size, bytes_of(input), static_cast<int>(input.size())) ==
                1);
  if (!encrypting) REDOUBT_CHECK(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, kTagSize, tag.data()) == 1);
  if (EVP_CipherFinal_ex(context, room_in(output) + size, &size) != 1) return std::nullopt;
  if (encrypting) REDOUBT_CHECK(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, kTagSize, tag.data()) == 1);
  return output;
}

}  // namespace

std::string sha1_hex(std::string_view bytes) {
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(bytes_of(bytes), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()));
  return to_hex(digest);
}

std::string sha256_hex(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(bytes_of(bytes), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()));
  return to_hex(digest);
}

std::string hmac_hex(std::string_view key, std::string_view message) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  REDOUBT_CHECK(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(message), message.size(),
                     reinterpret_cast<unsigned char*>(digest.data()), nullptr) != nullptr);
  return to_hex(digest);
}

bool same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string derive_key(std::string_view secret, std::string_view purpose) {
  return boost::algorithm::unhex(hmac_hex(secret, purpose));
}

std::string encrypt(std::string_view key, std::string_view text) {
  std::string nonce(kNonceSize, '\0');
  std::string tag(kTagSize, '\0');
  REDOUBT_CHECK(RAND_bytes(room_in(nonce), kNonceSize) == 1);
  const std::optional<std::string> ciphertext = run_cipher(true, key, nonce, text, tag);
  REDOUBT_CHECK(ciphertext.has_value());
  return to_hex(nonce + *ciphertext + tag);
}

std::optional<std::string> decrypt(std::string_view key, std::string_view encrypted) {
  std::string bytes;
  try {
    bytes = boost::algorithm::unhex(std::string(encrypted));
  } catch (const boost::algorithm::hex_decode_error&) {
    return std::nullopt;
  }
  if (bytes.size() < kNonceSize + kTagSize) return std::nullopt;
  std::string tag = bytes.substr(bytes.size() - kTagSize);
  return run_cipher(false, key, bytes.substr(0, kNonceSize),
                    bytes.substr(kNonceSize, bytes.size() - kNonceSize - kTagSize), tag);
}

}  // namespace redoubt
