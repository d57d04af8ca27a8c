#include "mqtt/outbox.h"

namespace cuttle::mqtt {
namespace {

std::size_t footprint(const Message& message) {
  return sizeof message + message.topic.size() + message.payload.size();
}

}  // namespace

Outbox::~Outbox() {
  tally_->held -= size();
  tally_->dropped += size();
}

std::size_t Outbox::push(Message message, std::size_t depth) {
  bytes_ += footprint(message);
  messages_.push_back(std::move(message));
  ++tally_->held;
  std::size_t dropped = 0;
  for (; size() - lent_ > 1 && (size() - lent_ > depth || bytes_ > max_bytes); ++dropped) {
    remove(lent_);
  }
  tally_->dropped += dropped;
  return dropped;
}

const Message* Outbox::lend() { return lent_ < size() ? &messages_[lent_++] : nullptr; }

void Outbox::settle() {
  ensure(lent_ > 0, "only a message that is lent is settled");
  --lent_;
  remove(0);
  ++tally_->delivered;
}

void Outbox::remove(std::size_t index) {
  bytes_ -= footprint(messages_[index]);
  messages_.erase(messages_.begin() + static_cast<std::ptrdiff_t>(index));
  --tally_->held;
}

}  // namespace cuttle::mqtt
