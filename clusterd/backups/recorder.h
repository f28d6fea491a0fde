// Stores one group's stream, through its failovers. It reads as fast as the group writes, whatever the destination
// does. When too much waits for the destination, it lets go of the tap until that has been stored.
#pragma once

#include <deque>

#include "clusterd/backups/pager.h"
#include "clusterd/backups/tap_link.h"

namespace redoubt::clusterd::backups {

class Recorder {
 public:
  // `waiting_bytes` is shared by all recorders, and outlives them.
  Recorder(Services& services, const Archive& archive, const topology::Group& group, std::size_t& waiting_bytes,
           std::function<void(const std::string&)> on_gap);
  ~Recorder();

  void tick(const topology::Group& group);
  // The group has left. Its stream is followed until it has told of that, and then this is true.
  bool wind_down();

  bool has_tried() const {
    return has_tried_;
  }  // A snapshot taken from now on lies within the stream, if there is one.
  bool needs_base() const { return is_open_ && pager_.needs_base(); }
  void on_snapshot(const backup::StreamPlace& place) { pager_.on_snapshot(place); }
  void doubt_base(UnixMillis at);  // The archive cannot restore that moment of this stream.

  UnixMillis restorable_through() const { return restorable_through_; }  // At first, when it began.
  const std::string& stored_page() const { return stored_page_; }
  const std::string& error() const { return store_error_.empty() ? tap_error_ : store_error_; }

 private:
  void open(const topology::Group& group);
  void on_record(const backup::Record& record);
  void close(const Error& why);
  void cut(bool is_last);
  void enqueue(Cut sealed);
  void upload();

  Services& services_;
  std::size_t& waiting_bytes_;
  const std::function<void(const std::string&)> on_gap_;
  Pager pager_;
  std::unique_ptr<TapLink> tap_;
  bool has_tried_ = false;
  bool is_open_ = false;
  Instant next_dial_;
  Instant next_cut_;
  std::optional<Instant> left_at_;

  std::size_t own_bytes_ = 0;  // Its share of `waiting_bytes_`.
  std::size_t sealing_ = 0;
  std::deque<std::shared_ptr<const Cut>> waiting_;  // With their segments sealed.
  bool uploading_ = false;
  Instant next_upload_;

  UnixMillis restorable_through_;
  std::optional<UnixMillis> restorable_from_;  // Since the last gap.
  std::string stored_page_;
  std::string tap_error_;
  std::string store_error_;
  std::string gap_cause_;
  Lifetime lifetime_ = std::make_shared<bool>();
};

}  // namespace redoubt::clusterd::backups
