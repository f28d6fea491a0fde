#include "clusterd/storage/object_cipher.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <boost/endian/conversion.hpp>

#include "clusterd/storage/object_store.h"
#include "common/base/crypto.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

constexpr std::string_view kObjectMagic = "RDBTBKUP";
constexpr unsigned char kObjectFormat = 1;
constexpr std::size_t kFormatAt = 8;
constexpr std::size_t kEncryptedAt = 9;
constexpr std::size_t kKeyIdAt = 10;
constexpr std::size_t kKeyIdSize = 8;
constexpr std::size_t kSaltSize = 24;
constexpr std::size_t kHeaderCheckSize = 8;
constexpr std::size_t kHeaderCheckAt = kKeyIdAt + kKeyIdSize + kSaltSize;
static_assert(kHeaderCheckAt + kHeaderCheckSize == ObjectCipher::kHeaderSize);

unsigned char* octets(char* bytes) { return reinterpret_cast<unsigned char*>(bytes); }
const unsigned char* octets(const char* bytes) { return reinterpret_cast<const unsigned char*>(bytes); }

std::string key_id(const std::string& secret) { return derive_key(secret, "backup key id").substr(0, kKeyIdSize); }

// It needs no key, so damage to the header is never taken for a wrong key or a newer format.
std::string header_check(std::string_view header) {
  return derive_key("backup header", header.substr(0, kHeaderCheckAt)).substr(0, kHeaderCheckSize);
}

}  // namespace

ObjectCipher::ObjectCipher(std::string header, const std::string& name, const std::string* secret)
    : header_(std::move(header)),
      key_(derive_key(secret != nullptr ? *secret : "backup checksum", header_ + name)),
      encrypted_(secret != nullptr),
      context_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  REDOUBT_CHECK(context_ != nullptr);
}

ObjectCipher ObjectCipher::for_writing(const std::string& name, const std::vector<std::string>& keys) {
  const std::string* secret = keys.empty() ? nullptr : &keys.front();
  std::string salt(kSaltSize, '\0');
  REDOUBT_CHECK(RAND_bytes(octets(salt.data()), kSaltSize) == 1);
  std::string header(kObjectMagic);
  header += static_cast<char>(kObjectFormat);
  header += static_cast<char>(secret != nullptr);
  header += secret != nullptr ? key_id(*secret) : std::string(kKeyIdSize, '\0');
  header += salt;
  header += header_check(header);
  return {std::move(header), name, secret};
}

Result<ObjectCipher> ObjectCipher::for_reading(const std::string& name, const std::vector<std::string>& keys,
                                               std::string_view header) {
  REDOUBT_CHECK(header.size() == kHeaderSize);
  if (!header.starts_with(kObjectMagic)) return damaged_object(name, "it does not begin as a backup's object does");
  if (header.substr(kHeaderCheckAt) != header_check(header))
    return damaged_object(name, "its header fails its checksum");
  if (const unsigned format = *octets(&header[kFormatAt]); format != kObjectFormat)
    return error("cannot read {}: it has format {}, which needs a newer release of Redoubt", name, format);
  if (header[kEncryptedAt] == 0) return ObjectCipher(std::string(header), name, nullptr);
  const std::string_view wanted = header.substr(kKeyIdAt, kKeyIdSize);
  for (const std::string& secret : keys) {
    if (key_id(secret) == wanted) return ObjectCipher(std::string(header), name, &secret);
  }
  if (keys.empty())
    return error(
        "the key of {} is missing: it is encrypted, and no key is set in backup-key-file or REDOUBT_BACKUP_KEY", name);
  return error("the key of {} (id {}) is not among the backup keys: this daemon has the wrong key", name,
               to_hex(wanted));
}

void ObjectCipher::process(bool writing, std::string_view frame, std::span<char> body) {
  unsigned char nonce[12] = {};
  boost::endian::store_little_u64(nonce, next_chunk_++);
  EVP_CIPHER_CTX* context = context_.get();
  int size = 0;
  REDOUBT_CHECK(EVP_CipherInit(context, EVP_aes_256_gcm(), octets(key_.data()), nonce, writing ? 1 : 0) == 1);
  REDOUBT_CHECK(EVP_CipherUpdate(context, nullptr, &size, octets(frame.data()), static_cast<int>(frame.size())) == 1);
  // With nowhere to write, GCM only authenticates.
  unsigned char* bytes = octets(body.data());
  REDOUBT_CHECK(EVP_CipherUpdate(context, encrypted_ ? bytes : nullptr, &size, bytes, static_cast<int>(body.size())) ==
                1);
}

void ObjectCipher::protect(std::string_view frame, std::span<char> chunk) {
  process(true, frame, chunk.first(chunk.size() - kTagSize));
  unsigned char* tag = octets(chunk.last(kTagSize).data());
  int size = 0;
  REDOUBT_CHECK(EVP_CipherFinal_ex(context_.get(), tag, &size) == 1);
  REDOUBT_CHECK(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_GET_TAG, kTagSize, tag) == 1);
}

bool ObjectCipher::verify(std::string_view frame, std::span<char> chunk) {
  process(false, frame, chunk.first(chunk.size() - kTagSize));
  unsigned char* tag = octets(chunk.last(kTagSize).data());
  int size = 0;
  REDOUBT_CHECK(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_SET_TAG, kTagSize, tag) == 1);
  return EVP_CipherFinal_ex(context_.get(), tag, &size) == 1;
}

}  // namespace redoubt::clusterd
