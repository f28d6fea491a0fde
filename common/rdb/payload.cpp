#include "common/rdb/payload.h"

#include "common/rdb/crc64.h"
#include "common/rdb/reader.h"
#include "common/rdb/writer.h"

namespace redoubt::rdb {

std::string encode(FunctionRef<void(Writer&)> write, bool compress) {
  std::string body;
  Writer out(
      [&](std::string_view bytes) {
        body += bytes;
        return Status();
      },
      compress);
  write(out);
  out.flush().take();
  return body;
}

std::string seal_payload(std::string body, int version) {
  body += static_cast<char>(version);
  body += '\0';
  const std::uint64_t checksum = crc64(0, body);
  body.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  return body;
}

Result<Payload> open_payload(std::string_view bytes) {
  constexpr std::size_t kFooterBytes = 10;
  if (bytes.size() >= kFooterBytes) {
    Reader in(bytes);
    Payload payload{*in.raw(bytes.size() - kFooterBytes), *in.fixed<std::uint16_t>()};
    const std::uint64_t checksum = in.checksum();
    const std::uint64_t stored = *in.fixed<std::uint64_t>();
    payload.has_checksum = stored != 0;
    if (is_readable_version(payload.version) && (stored == checksum || !payload.has_checksum)) return payload;
  }
  return Error{"ERR DUMP payload version or checksum are wrong"};
}

}  // namespace redoubt::rdb
