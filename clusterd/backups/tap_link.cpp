#include "clusterd/backups/tap_link.h"

#include "common/base/text.h"

namespace redoubt::clusterd::backups {
namespace {

constexpr Seconds kLongestTapSilence{15};
constexpr Millis kTapCheckPeriod{50};

}  // namespace

TapLink::TapLink(const Services& services, const topology::Group& group, backup::TapRequest request, Handlers handlers)
    : services_(services),
      group_(group.name),
      primary_(group.primary),
      address_(group.primary_node().address),
      handlers_(std::move(handlers)),
      heard_at_(services.loop.now()),
      watch_(services.loop) {
  request.group = topology::group_id(services.fleet.topology().fleet, group);
  request.version = group.changed;
  handshake_ = control::Handshake::dial(
      services.loop, address_, backup::kTapPurpose, services.fleet.credentials(),
      [this, request](Result<control::Handshake::Opened, net::Disconnect> opened) {
        if (!opened) return end(opened.error().message);
        link_ = std::move(opened->connection);
        link_->input().reserve(ByteBuffer::kUsualCapacity);
        link_->start({.on_data = [this] { read(); },
                      .on_close = [this](const auto& why) { end("the link broke: " + why.message); }});
        std::string record;
        backup::append_record(record, backup::Record::Kind::kRequest, backup::encode(request));
        link_->write(record);
      });
  watch_.every(kTapCheckPeriod, [this] { check(); });
}

void TapLink::set_paused(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  heard_at_ = services_.loop.now();
  paused ? link_->pause_reading() : link_->resume_reading();
}

void TapLink::read() {
  heard_at_ = services_.loop.now();
  for (const std::weak_ptr alive = lifetime_; !alive.expired();) {
    std::string_view input = link_->input().view();
    const Result<std::optional<backup::Record>> record = backup::take_record(input);
    if (!record) return end(record.error().message);
    if (!*record) return;
    link_->input().consume(link_->input().size() - input.size());
    if (const Status taken = take(**record); !taken) return end(taken.error().message);
  }
}

// Through copies of the handlers, since a call may destroy the originals.
Status TapLink::take(const backup::Record& record) {
  if (record.kind == backup::Record::Kind::kRefusal) return Error{escape_controls(record.payload)};
  if (std::exchange(opened_, true)) {
    std::function{handlers_.on_record}(record);
  } else {
    std::function{handlers_.on_opening}(TRY(backup::decode<backup::TapOpening>(record.payload)));
  }
  return {};
}

void TapLink::check() {
  const topology::Group* group = services_.fleet.topology().groups.find(group_);
  if (group == nullptr || group->primary != primary_) return end("it is no longer the primary");
  if (!paused_ && services_.loop.now() - heard_at_ > kLongestTapSilence) end("it is silent, or its replicas are");
}

void TapLink::end(const std::string& reason) {
  const Error failure = error("{} of group {}: {}", net::to_string(address_), group_, reason);
  watch_.cancel();
  handshake_.reset();
  link_.reset();
  std::function{handlers_.on_end}(failure);
}

}  // namespace redoubt::clusterd::backups
