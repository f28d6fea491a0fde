// An object's header, and the tags of its chunks. docs/backup-format.md gives the layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

struct evp_cipher_ctx_st;

namespace redoubt::clusterd {

// Takes one object's chunks in order. Its key follows from the header and the name, so every tag binds both.
// With no secret, the chunks stay readable and the same tags serve as checksums.
class ObjectCipher {
 public:
  static constexpr std::size_t kHeaderSize = 50;
  static constexpr std::size_t kTagSize = 16;

  static ObjectCipher for_writing(const std::string& name, const std::vector<std::string>& keys);
  static Result<ObjectCipher> for_reading(const std::string& name, const std::vector<std::string>& keys,
                                          std::string_view header);

  const std::string& header() const { return header_; }
  // Both work in place, on a chunk's body with its tag at the end. `frame` is what precedes it.
  void protect(std::string_view frame, std::span<char> chunk);
  [[nodiscard]] bool verify(std::string_view frame, std::span<char> chunk);

 private:
  ObjectCipher(std::string header, const std::string& name, const std::string* secret);
  void process(bool writing, std::string_view frame, std::span<char> body);

  std::string header_;
  std::string key_;
  bool encrypted_;
  std::uint64_t next_chunk_ = 0;
  std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> context_;
};

}  // namespace redoubt::clusterd
