// The text of a sentinel's journal. A first line gives the format, the id and the store. Then come lines of
// "<checksum> <JSON>", and then zeros, which later lines overwrite.
// - A record with no fields is a sync mark. It is written only once everything above it has been synced.
// - A power cut may leave any sector of the unsynced lines as zeros. Those lines are dropped, since nothing was
// answered
//   on the strength of them. Damage of another kind, or above a sync mark, is an error.
// - Release 0.1.0 writes neither marks nor zeros. It reads a mark as a record, and the zeros as a torn last line.
#pragma once

#include <string>
#include <string_view>

#include "sentinel/messages/state.h"

namespace redoubt::sentinel {

struct JournalContents {
  SentinelId id;
  Saved saved;
};

inline std::string journal_in(const std::string& directory) { return directory + "/sentinel.state"; }
inline std::string journal_draft_in(const std::string& directory) { return journal_in(directory) + ".tmp"; }

std::string checked_line(std::string_view json);
std::optional<std::string_view> checked_text(std::string_view line);  // Nothing unless the line is intact.
std::string_view take_line(std::string_view& text);

std::string journal_line(const JournalRecord& record);
const std::string& sync_mark();
// How a file begins. It must be synced before the file takes the journal's name.
std::string journal_opening(const JournalContents& contents, std::string_view store);
Result<JournalContents> parse_journal(std::string_view text, std::string_view store);

}  // namespace redoubt::sentinel
