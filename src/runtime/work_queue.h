#pragma once

#include <cstddef>
#include <map>
#include <optional>

#include "base/backoff.h"
#include "base/time.h"
#include "kube/resource.h"

namespace cuttle::runtime {

// Keys that are waiting to be examined. A key waits at most once, at the earliest time asked for,
// and is never given out while it is still out. It has no clock and does no waiting of its own.
class WorkQueue {
 public:
  // Whether the key waits now, and did not before.
  bool add(const kube::ObjectKey& key, Instant due);

  // The key that has been due the longest. It is out until `done` or `failed`.
  std::optional<kube::ObjectKey> take(Instant now);

  void done(const kube::ObjectKey& key);

  // Adds the key again, after a delay that grows with each failure in a row.
  void failed(const kube::ObjectKey& key, Instant now);

  // When `take` will next give something, if nothing is added.
  Instant next_due() const { return schedule_.empty() ? never : schedule_.begin()->first; }

  // How many keys `take` would give now.
  std::size_t count_due(Instant now) const {
    return std::distance(schedule_.begin(), schedule_.upper_bound(now));
  }

  // Keys that are waiting or out.
  std::size_t size() const { return entries_.size(); }

 private:
  using Schedule = std::multimap<Instant, const kube::ObjectKey*>;

  struct Entry {
    bool out = false;
    Instant due = never;
    std::optional<Schedule::iterator> slot;
    Backoff backoff{100ms, 10s};
  };
  using Entries = std::map<kube::ObjectKey, Entry>;

  void bring_forward(Entries::iterator item, Instant due);
  void hand_back(Entries::iterator item, Instant due);

  Entries entries_;
  Schedule schedule_;
};

}  // namespace cuttle::runtime
