#pragma once

#include <map>
#include <memory>
#include <vector>

#include "base/signal.h"
#include "drivers/modbus/bus.h"
#include "drivers/modbus/spec.h"

namespace cuttle::modbus {

// One bus for each endpoint that is in use.
class BusPool {
 public:
  // Nothing is dialled until the client makes a request.
  std::unique_ptr<Bus::Client> join(const Target& target, Duration timeout);

  Task<void> run(Context ctx);

 private:
  Task<void> run_bus(Context ctx, net::HostPort endpoint);

  // A bus stays here until its line is closed, since many devices allow only one connection.
  std::map<net::HostPort, std::shared_ptr<Bus>> buses_;
  std::vector<net::HostPort> unstarted_;
  Signal added_;
};

}  // namespace cuttle::modbus
