#include "clusterd/storage/vault.h"

#include <zstd.h>

#include <boost/endian/conversion.hpp>

#include "clusterd/storage/object_cipher.h"

namespace redoubt::clusterd {

namespace {

constexpr std::size_t kChunkBytes = 1 << 20;
constexpr std::size_t kLargestSmallObject = 256 << 20;
constexpr int kCompressionLevel = 1;
// A chunk's frame is the size of its body, with the top bit set on the last.
constexpr std::size_t kChunkFrameSize = 4;
constexpr std::uint32_t kLastChunk = 1U << 31;

class ChunkWriter {
 public:
  ChunkWriter(const std::string& name, const std::vector<std::string>& keys)
      : cipher_(ObjectCipher::for_writing(name, keys)) {
    REDOUBT_CHECK(compressor_ != nullptr);
  }

  const std::string& header() const { return cipher_.header(); }

  void append(std::string& out, std::string_view plain, bool last) {
    const std::size_t start = out.size();
    const std::size_t room = ZSTD_compressBound(plain.size());
    out.resize(start + kChunkFrameSize + room + ObjectCipher::kTagSize);
    char* frame = out.data() + start;
    char* body = frame + kChunkFrameSize;
    const std::size_t size =
        ZSTD_compressCCtx(compressor_.get(), body, room, plain.data(), plain.size(), kCompressionLevel);
    REDOUBT_CHECK(!ZSTD_isError(size));
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(frame), size | (last ? kLastChunk : 0));
    cipher_.protect({frame, kChunkFrameSize}, {body, size + ObjectCipher::kTagSize});
    out.resize(start + kChunkFrameSize + size + ObjectCipher::kTagSize);
  }

 private:
  ObjectCipher cipher_;
  std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> compressor_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

class SealedUpload final : public Upload {
 public:
  SealedUpload(std::unique_ptr<Upload> upload, const std::string& name, const std::vector<std::string>& keys)
      : upload_(std::move(upload)), writer_(name, keys), sealed_(writer_.header()) {}

  Status write(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (plain_.size() == kChunkBytes) TRY(flush(/*last=*/false));
      const std::string_view piece = bytes.substr(0, kChunkBytes - plain_.size());
      plain_ += piece;
      bytes.remove_prefix(piece.size());
    }
    return {};
  }

  Status finish() override {
    TRY(flush(/*last=*/true));
    return upload_->finish();
  }

 private:
  Status flush(bool last) {
    writer_.append(sealed_, plain_, last);
    Status written = upload_->write(sealed_);
    plain_.clear();
    sealed_.clear();
    return written;
  }

  std::unique_ptr<Upload> upload_;
  ChunkWriter writer_;
  std::string plain_;
  std::string sealed_;
};

class ChunkReader {
 public:
  ChunkReader(rdb::Source source, std::string name) : source_(std::move(source)), name_(std::move(name)) {
    REDOUBT_CHECK(decompressor_ != nullptr);
  }

  Status read_header(const std::vector<std::string>& keys) {
    char header[ObjectCipher::kHeaderSize];
    TRY(fill(header));
    cipher_ = TRY(ObjectCipher::for_reading(name_, keys, {header, sizeof header}));
    return {};
  }

  Result<std::size_t> read(std::span<char> room) {
    while (outcome_ && taken_ == plain_.size() && !ended_) outcome_ = read_chunk();
    TRY(outcome_);
    const std::size_t size = plain_.copy(room.data(), room.size(), taken_);
    taken_ += size;
    return size;
  }

 private:
  Status fill(std::span<char> room) {
    while (!room.empty()) {
      const std::size_t size = TRY(source_(room));
      if (size == 0) return damaged_object(name_, fmt::format("it is truncated, at {} bytes", offset_));
      offset_ += size;
      room = room.subspan(size);
    }
    return {};
  }

  Status read_chunk() {
    const auto bad_chunk = [this, start = offset_](std::string_view how) {
      return damaged_object(name_, fmt::format("the chunk at byte {} {}", start, how));
    };
    char frame[kChunkFrameSize];
    TRY(fill(frame));
    const std::uint32_t word = boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(frame));
    const std::size_t size = word & ~kLastChunk;
    if (size > ZSTD_COMPRESSBOUND(kChunkBytes)) return bad_chunk("has an impossible size");
    sealed_.resize(size + ObjectCipher::kTagSize);
    TRY(fill(sealed_));
    if (!cipher_->verify({frame, sizeof frame}, sealed_)) return bad_chunk("fails its checksum");

    const unsigned long long plain_size = ZSTD_getFrameContentSize(sealed_.data(), size);
    if (plain_size > kChunkBytes) return bad_chunk("cannot be decompressed");
    plain_.resize(plain_size);
    taken_ = 0;
    if (ZSTD_decompressDCtx(decompressor_.get(), plain_.data(), plain_.size(), sealed_.data(), size) != plain_size)
      return bad_chunk("cannot be decompressed");

    // Checked before the last bytes are given out, since a caller who knows their count will not ask for more.
    ended_ = (word & kLastChunk) != 0;
    if (ended_ && TRY(source_(frame)) != 0) return damaged_object(name_, "it has bytes after its end");
    return {};
  }

  rdb::Source source_;
  std::string name_;
  std::optional<ObjectCipher> cipher_;
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> decompressor_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::uint64_t offset_ = 0;
  std::string sealed_;
  std::string plain_;
  std::size_t taken_ = 0;
  bool ended_ = false;
  Status outcome_;
};

}  // namespace

Vault::Vault(std::unique_ptr<ObjectStore> store, std::vector<std::string> keys)
    : store_(std::move(store)), keys_(std::move(keys)) {}

std::string Vault::seal(const std::string& name, std::string_view bytes) const {
  ChunkWriter writer(name, keys_);
  std::string sealed = writer.header();
  do {
    const std::string_view chunk = bytes.substr(0, kChunkBytes);
    bytes.remove_prefix(chunk.size());
    writer.append(sealed, chunk, /*last=*/bytes.empty());
  } while (!bytes.empty());
  return sealed;
}

Result<std::unique_ptr<Upload>> Vault::begin_upload(const std::string& name) const {
  return std::make_unique<SealedUpload>(TRY(store_->begin_upload(name)), name, keys_);
}

Result<rdb::Source> Vault::open(const std::string& name) const {
  const auto reader = std::make_shared<ChunkReader>(TRY(store_->open(name)), name);
  TRY(reader->read_header(keys_));
  return [reader](std::span<char> room) { return reader->read(room); };
}

Result<std::string> Vault::get(const std::string& name) const {
  const rdb::Source source = TRY(open(name));
  std::string bytes;
  char piece[16 << 10];
  while (const std::size_t size = TRY(source(piece))) {
    if (bytes.size() + size > kLargestSmallObject)
      return damaged_object(name, fmt::format("it holds over {} MB", kLargestSmallObject >> 20));
    bytes.append(piece, size);
  }
  return bytes;
}

}  // namespace redoubt::clusterd
