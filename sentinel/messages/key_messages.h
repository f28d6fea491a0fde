// What sentinels say to each other about the keys other than the topology. None of it is sent to release 0.1.0.
#pragma once

#include <variant>

#include "sentinel/messages/key_state.h"

namespace redoubt::sentinel {

struct KeyCopy {
  std::string name;
  KeyVote vote;
  std::optional<std::string> value;  // Left out where the receiver is thought to hold it.
};
REDOUBT_RECORD(KeyCopy, name, vote, value)

struct KeyPrepare {
  std::string name;
  Ballot ballot;
  WriteId known = 0;  // A value that the proposer holds.
};
REDOUBT_RECORD(KeyPrepare, name, ballot, known)

struct KeyPromise {
  Ballot ballot;
  KeyCopy copy;  // With no ballot if the voter has no vote.
};
REDOUBT_RECORD(KeyPromise, ballot, copy)

struct KeyAccept {
  KeyCopy copy;
};
REDOUBT_RECORD(KeyAccept, copy)

struct KeyAccepted {
  std::string name;
  Ballot ballot;
};
REDOUBT_RECORD(KeyAccepted, name, ballot)

struct KeyRefused {
  std::string name;
  Ballot ballot;
  Ballot promised;
  std::string disk_failure;  // Empty if the ballot was too low.
};
REDOUBT_RECORD(KeyRefused, name, ballot, promised, disk_failure)

struct KeyChosen {
  KeyCopy copy;
};
REDOUBT_RECORD(KeyChosen, copy)

// Answered by a KeyChosen with the value.
struct FetchKey {
  std::string name;
};
REDOUBT_RECORD(FetchKey, name)

struct ListKeys {
  std::uint64_t id = 0;
  std::uint64_t era = 0;
  std::string prefix;
  std::string after;
  bool fences = false;  // Answer only once no restart can make this voter take a round of an earlier era.
};
REDOUBT_RECORD(ListKeys, id, era, prefix, after, fences)

struct KeyMark {
  std::string name;
  Ballot ballot;  // Of the voter's latest vote.
};
REDOUBT_RECORD(KeyMark, name, ballot)

struct KeyList {
  std::uint64_t id = 0;
  std::vector<KeyMark> marks;  // By name.
  bool more = false;
};
REDOUBT_RECORD(KeyList, id, marks, more)

// A place in the order in which one run of a sentinel has learnt its keys. Pages are counted apart, and come last.
struct KeyCursor {
  std::uint64_t run = 0;
  std::uint64_t keys = 0;
  std::uint64_t pages = 0;
};
REDOUBT_RECORD(KeyCursor, run, keys, pages)

struct AskKeyChanges {
  std::uint64_t id = 0;
  KeyCursor after;
};
REDOUBT_RECORD(AskKeyChanges, id, after)

struct KeyChanges {
  std::uint64_t id = 0;
  std::vector<KeyCopy> chosen;  // Without their values.
  KeyCursor end;
  bool more = false;
};
REDOUBT_RECORD(KeyChanges, id, chosen, end, more)

// The start of a long value, sent ahead of the message that holds its end.
struct KeyPiece {
  KeyCopy copy;
};
REDOUBT_RECORD(KeyPiece, copy)

using KeyMessage = std::variant<KeyPrepare, KeyPromise, KeyAccept, KeyAccepted, KeyRefused, KeyChosen, FetchKey,
                                ListKeys, KeyList, AskKeyChanges, KeyChanges, KeyPiece>;

struct KeyParcel {
  std::optional<KeyMessage> message;
  std::uint64_t offset = 0;    // How much of the message's value came in earlier pieces.
  std::uint64_t asks_for = 0;  // Unless it is 0, the sender's count of bytes, to be returned in a receipt.
};
REDOUBT_RECORD(KeyParcel, message, offset, asks_for)

struct KeyReceipt {
  std::uint64_t bytes = 0;
};
REDOUBT_RECORD(KeyReceipt, bytes)

}  // namespace redoubt::sentinel
