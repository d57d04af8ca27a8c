#pragma once

#include <cstddef>
#include <memory>

#include "base/metrics.h"
#include "mqtt/access.h"
#include "mqtt/outbox.h"

namespace cuttle::adaptor {

// Over all the devices of a process.
struct ExtensionCounts {
  mqtt::Tally readings;
  std::size_t configured = 0;
  std::size_t connected = 0;
};

// What the extensions of a process share.
struct ExtensionSetup {
  // Keeps the counts' metrics up to date in `registry`.
  void show_in(metrics::Registry& registry) const;

  mqtt::Access access;
  std::shared_ptr<ExtensionCounts> counts = std::make_shared<ExtensionCounts>();
};

}  // namespace cuttle::adaptor
