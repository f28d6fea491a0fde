#include "sentinel/daemon/journal_format.h"

#include <boost/crc.hpp>

#include "common/base/text.h"
#include "sentinel/messages/codec.h"

namespace redoubt::sentinel {
namespace {

constexpr std::string_view kMagic = "redoubt-sentinel-state";
constexpr int kJournalFormat = 1;
constexpr std::size_t kChecksumSize = 9;

std::string checksum_of(std::string_view text) {
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:08x} ", crc.checksum());
}

// `tail` begins with a line that is not intact.
bool is_torn(std::string_view tail, bool written_in_place) {
  const std::size_t line_end = tail.find('\n');
  if (line_end == std::string_view::npos) return true;
  return written_in_place && tail.find('\0') < line_end && tail.find(sync_mark()) == std::string_view::npos;
}

}  // namespace

std::string checked_line(std::string_view json) { return fmt::format("{}{}\n", checksum_of(json), json); }

std::optional<std::string_view> checked_text(std::string_view line) {
  if (line.size() <= kChecksumSize || !line.starts_with(checksum_of(line.substr(kChecksumSize)))) return std::nullopt;
  return line.substr(kChecksumSize);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::string journal_line(const JournalRecord& record) { return checked_line(encode(record)); }

const std::string& sync_mark() {
  static const auto* const mark =
      new std::string(journal_line({}));  // Other threads may write while the process exits.
  return *mark;
}

std::string journal_opening(const JournalContents& contents, std::string_view store) {
  return fmt::format("{} {} {} {}\n{}{}", kMagic, kJournalFormat, contents.id.text, store,
                     journal_line(contents.saved.as_record()), sync_mark());
}

Result<JournalContents> parse_journal(std::string_view text, std::string_view store) {
  const Error damaged = error("it is damaged; move it away, then admit this sentinel with SENTINEL VOTER REPLACE");
  const std::vector<std::string> heading = split_words(take_line(text)).value_or(std::vector<std::string>());
  if (heading.size() < 2 || heading[0] != kMagic) return damaged;
  if (parse_integer(heading[1]) != kJournalFormat) {
    return error("it is in format {}, and this release reads {}", escape_controls(heading[1]), kJournalFormat);
  }
  if (heading.size() != 4) return damaged;
  if (heading[3] != store) return error("it belongs to the {} store, not to {}", escape_controls(heading[3]), store);
  JournalContents contents{.id = {heading[2]}};
  bool has_marks = false;
  // The first record was written together with the heading, so it cannot be a torn one.
  for (bool first = true; first || !text.empty(); first = false) {
    const std::string_view tail = text;
    const std::optional<std::string_view> json = checked_text(take_line(text));
    if (!json) {
      if (first || !is_torn(tail, has_marks)) return damaged;
      break;
    }
    has_marks = has_marks || tail.starts_with(sync_mark());
    TRY(contents.saved.replay(TRY(decode_record(*json))));
  }
  return contents;
}

}  // namespace redoubt::sentinel
