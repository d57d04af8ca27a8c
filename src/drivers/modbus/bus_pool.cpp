#include "drivers/modbus/bus_pool.h"

#include "base/task_group.h"

namespace cuttle::modbus {

std::unique_ptr<Bus::Client> BusPool::join(const Target& target, Duration timeout) {
  auto& bus = buses_[target.endpoint];
  if (!bus) {
    bus = std::make_shared<Bus>(make_tcp_line(target.endpoint));
    unstarted_.push_back(target.endpoint);
    added_.notify_all();
  }
  return std::make_unique<Bus::Client>(bus, target.unit, timeout);
}

Task<void> BusPool::run(Context ctx) {
  TaskGroup running(ctx);
  do {
    for (auto& endpoint : std::exchange(unstarted_, {})) {
      running.spawn(run_bus(running.context(), std::move(endpoint)));
    }
  } while (co_await added_.wait(ctx));
  co_await running.stop();
}

Task<void> BusPool::run_bus(Context ctx, net::HostPort endpoint) {
  co_await buses_.at(endpoint)->run(ctx);
  buses_.erase(endpoint);
}

}  // namespace cuttle::modbus
