#include "clusterd/backups/piece_reader.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <thread>

#include "common/backup/records.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/rdb/writer.h"
#include "common/resp/writer.h"

namespace redoubt::clusterd::backups {
namespace {

constexpr std::size_t kReadBytes = 256 << 10;

struct Pipe {
  Descriptor reading;
  Descriptor writing;
};

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return errno_error("cannot make a pipe");
  ::fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

struct ReplayProcess {
  pid_t id = 0;
  Descriptor input;
  Descriptor output;
  Descriptor errors;

  // Closing its output ends it, if it has more to say.
  Status wait() {
    output = {};
    std::string complaint(1024, '\0');
    const Result<std::size_t> size = rdb::descriptor_source(errors.get())(complaint);
    errors = {};
    int status = 0;
    ::waitpid(id, &status, 0);
    if (status == 0) return {};
    if (WIFEXITED(status)) return error("the stream cannot be replayed: {}", complaint.substr(0, size ? *size : 0));
    return error("the replay was ended by signal {}{}", WTERMSIG(status),
                 WTERMSIG(status) == SIGKILL ? ", as when this host runs out of memory" : "");
  }
};

Result<ReplayProcess> start_replay(std::uint32_t databases) {
  std::error_code ignored;
  std::string program = std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("redoubt-server");
  std::string flag(backup::kReplayFlag);
  std::string count = std::to_string(databases);
  const std::array<char*, 4> arguments{program.data(), flag.data(), count.data()};
  const std::array<char*, 1> no_environment{};
  Pipe input = TRY(make_pipe());
  Pipe output = TRY(make_pipe());
  Pipe errors = TRY(make_pipe());
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, input.reading.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output.writing.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors.writing.get(), STDERR_FILENO);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t id = 0;
  const int code = ::posix_spawn(&id, program.c_str(), &actions, nullptr, arguments.data(), no_environment.data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return error("cannot run {}, which replays the stream: {}", program, std::strerror(code));
  return ReplayProcess{id, std::move(input.writing), std::move(output.reading), std::move(errors.reading)};
}

Result<rdb::Source> open_counted(const PieceReader& reader, const std::string& object) {
  const auto noted = [&reader, object](const Error& failure) {
    if (blames_object(failure)) reader.on_damage(object, failure);
    return failure;
  };
  Result<rdb::Source> source = reader.vault.open(object);
  if (!source) return noted(source.error());
  return rdb::Source([&reader, noted, source = source.take()](std::span<char> room) -> Result<std::size_t> {
    const Result<std::size_t> size = source(room);
    if (!size) return noted(size.error());
    TRY(reader.on_bytes(*size));
    return size;
  });
}

Status copy_object(const PieceReader& reader, const std::string& object, const rdb::Sink& sink) {
  const rdb::Source source = TRY(open_counted(reader, object));
  std::string room(kReadBytes, '\0');
  while (const std::size_t size = TRY(source(room))) TRY(sink(std::string_view(room).substr(0, size)));
  return {};
}

Status copy_snapshot(const PieceReader& reader, const Piece& piece, const rdb::Sink& sink) {
  if (!piece.snapshot.object.empty()) return copy_object(reader, piece.snapshot.object, sink);
  rdb::Writer empty(sink);
  rdb::write_header(empty);
  return rdb::write_end(empty);
}

Status visit_snapshot(const PieceReader& reader, const Piece& piece, rdb::FileVisitor& visitor) {
  if (piece.snapshot.object.empty()) return {};
  rdb::Reader in(TRY(open_counted(reader, piece.snapshot.object)));
  TRY(rdb::read_file(in, visitor));
  return {};
}

// Returns false once it has met a write that ran after `at`.
Result<bool> copy_slice(const PieceReader& reader, const Slice& slice, UnixMillis at, rdb::Writer& out) {
  SliceCutter cutter(slice, at);
  ByteBuffer input;
  const auto take = [&](std::string_view bytes) -> Status {
    input.append(bytes);
    std::string_view rest = input.view();
    while (const std::optional<backup::Record> record = TRY(backup::take_record(rest))) out.raw(cutter.take(*record));
    input.consume(input.size() - rest.size());
    return out.failed() ? out.flush() : Status();
  };
  TRY(copy_object(reader, slice.object, take));
  return !cutter.has_passed_the_moment();
}

Status feed_replay(const PieceReader& reader, const Piece& piece, UnixMillis at, int input) {
  const rdb::Sink sink = [&](std::string_view bytes) { return write_all(input, bytes); };
  const auto copy_stream = [&]() -> Status {
    rdb::Writer out(sink);
    for (const Slice& slice : piece.slices) {
      if (!TRY(copy_slice(reader, slice, at, out))) break;
    }
    out.raw(resp::encode_request({backup::kReplayEnd}));
    return out.flush();
  };
  TRY(copy_stream());
  TRY(copy_snapshot(reader, piece, sink));
  return copy_stream();
}

}  // namespace

std::uint64_t PieceReader::bytes_to_verify(const Piece& piece) {
  std::uint64_t sum = piece.snapshot.bytes;
  for (const Slice& slice : piece.slices) sum += slice.bytes;
  return sum;
}

std::uint64_t PieceReader::bytes_to_read(const Piece& piece) {
  return 2 * bytes_to_verify(piece) - piece.snapshot.bytes;
}

Status PieceReader::verify(const Piece& piece, rdb::FileVisitor& visitor) const {
  TRY(visit_snapshot(*this, piece, visitor));
  for (const Slice& slice : piece.slices)
    TRY(copy_object(*this, slice.object, [](std::string_view) { return Status(); }));
  return {};
}

Status PieceReader::read(const Piece& piece, UnixMillis at, rdb::FileVisitor& visitor) const {
  if (piece.slices.empty()) return visit_snapshot(*this, piece, visitor);
  ReplayProcess replay = TRY(start_replay(piece.snapshot.opening.databases));
  Status fed;
  std::jthread feeder([&, input = std::move(replay.input)] { fed = feed_replay(*this, piece, at, input.get()); });
  bool ran_dry = false;
  rdb::Reader in([&, source = rdb::descriptor_source(replay.output.get())](std::span<char> room) {
    const Result<std::size_t> size = source(room);
    ran_dry = size && *size == 0;
    return size;
  });
  Result<int> visited = rdb::read_file(in, visitor);
  if (visited) visited = rdb::read_file(in, visitor);
  if (!visited && !ran_dry) ::kill(replay.id, SIGKILL);
  const Status replayed = replay.wait();
  feeder.join();
  // Each failure causes the others, so the first is told.
  if (!visited && !ran_dry) return visited.error();
  if (!fed && !fed.error().message.ends_with(std::strerror(EPIPE))) return fed;
  return replayed && !visited ? visited.error() : replayed;
}

}  // namespace redoubt::clusterd::backups
