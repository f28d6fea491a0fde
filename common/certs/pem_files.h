// Keys and certificates from files. An error names the file.
#pragma once

#include <string>

#include "common/base/files.h"
#include "common/certs/certificate.h"

namespace redoubt::certs {

template <typename KeyOrCertificate>
Result<KeyOrCertificate> load(const std::string& path) {
  Result<KeyOrCertificate> parsed = KeyOrCertificate::parse(TRY(read_file(path)));
  if (!parsed) return error("{}: {}", path, parsed.error().message);
  return parsed;
}

// From ca.crt and ca.key.
inline Result<Authority> load_authority(const std::string& directory) {
  const Certificate certificate = TRY(load<Certificate>(directory + "/ca.crt"));
  const Result<Key> key = load<Key>(directory + "/ca.key");
  if (key && certificate.is_for(*key)) return Authority{*key, certificate};
  return error("cannot sign with {}/ca.key: {}", directory, key ? "it is not the key of ca.crt" : key.error().message);
}

}  // namespace redoubt::certs
