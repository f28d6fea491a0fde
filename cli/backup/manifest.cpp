#include "cli/backup/manifest.h"

#include <fcntl.h>
#include <openssl/evp.h>

#include <memory>

#include "common/aof/manifest.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/rdb/reader.h"
#include "common/topology/json.h"
#include "common/topology/record.h"

namespace redoubt::cli {

REDOUBT_RECORD(BackupPart, group, origin, cluster, slots, file, node, taken_at, epoch, replication_id, offset, keys,
               bytes, sha256)
REDOUBT_RECORD(BackupManifest, format, created_at, parts)

std::string manifest_path(const std::string& directory) { return directory + "/manifest.json"; }

Result<BackupManifest> read_backup_manifest(const std::string& directory) {
  const std::string path = manifest_path(directory);
  Result<BackupManifest> manifest = redoubt::json::decode<BackupManifest>(TRY(read_file(path)));
  if (!manifest) return error("{}: {}", path, manifest.error().message);
  if (manifest->format != BackupManifest::kFormat) {
    return error("{} is in format {}, and this release reads format {}", path, manifest->format,
                 BackupManifest::kFormat);
  }
  if (manifest->parts.empty()) return error("{} lists no files", path);
  for (const BackupPart& part : manifest->parts) {
    if (!aof::is_file_name(part.file)) return error("{}: {} is not a file name", path, quote(part.file));
  }
  return manifest;
}

Status write_backup_manifest(const std::string& directory, const BackupManifest& manifest) {
  return replace_file(manifest_path(directory), redoubt::json::encode(manifest) + "\n");
}

Result<std::string> sha256_of_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return errno_error("cannot open " + path);
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  REDOUBT_CHECK(EVP_DigestInit(context.get(), EVP_sha256()) == 1);
  const rdb::Source read = rdb::descriptor_source(file.get());
  std::string block(256 * 1024, '\0');
  while (const std::size_t size = TRY(read(block)))
    REDOUBT_CHECK(EVP_DigestUpdate(context.get(), block.data(), size) == 1);
  unsigned size = 0;
  REDOUBT_CHECK(EVP_DigestFinal(context.get(), reinterpret_cast<unsigned char*>(block.data()), &size) == 1);
  return to_hex(block.substr(0, size));
}

Status verify_checksum(const std::string& directory, const BackupPart& part) {
  const std::string path = directory + "/" + part.file;
  if (TRY(sha256_of_file(path)) != part.sha256) return error("{} does not match the SHA-256 in the manifest", path);
  return {};
}

}  // namespace redoubt::cli
