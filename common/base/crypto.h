// Digests, in lower-case hex, the comparison of secrets, and the encryption of short texts.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace redoubt {

std::string sha1_hex(std::string_view bytes);
std::string sha256_hex(std::string_view bytes);
std::string hmac_hex(std::string_view key, std::string_view message);
// In time that does not depend on where they differ.
bool same_secret(std::string_view a, std::string_view b);

// A key for the next two, which tells nothing of the secret or of its keys for other purposes.
std::string derive_key(std::string_view secret, std::string_view purpose);
// AES-256-GCM with a random nonce. The result is in hex: the nonce, the ciphertext and the tag.
std::string encrypt(std::string_view key, std::string_view text);
// Nothing if it is for another key, or has been altered.
std::optional<std::string> decrypt(std::string_view key, std::string_view encrypted);

}  // namespace redoubt
