#include "adaptor/extension_setup.h"

namespace cuttle::adaptor {

void ExtensionSetup::show_in(metrics::Registry& registry) const {
  registry.on_scrape([&registry, seen = counts] {
    const auto level = [&registry](const metrics::Description& metric, std::size_t value) {
      registry.gauge(metric).set(static_cast<double>(value));
    };
    const auto total = [&registry](const metrics::Description& metric, std::size_t value) {
      metrics::Counter& counter = registry.counter(metric);
      counter.add(value - counter.value());
    };
    level({"cuttle_mqtt_extension_devices", "Devices that have the MQTT extension."}, seen->configured);
    level({"cuttle_mqtt_extension_connected_devices", "Those that are connected to their broker."},
          seen->connected);
    level({"cuttle_mqtt_extension_waiting_readings", "Readings that no broker has yet."},
          seen->readings.held);
    level({"cuttle_mqtt_extension_failing_backlogs", "Backlogs that cannot use their disk."},
          seen->readings.failing_backlogs);
    total({"cuttle_mqtt_extension_delivered_readings_total", "Readings that a broker has taken."},
          seen->readings.delivered);
    total({"cuttle_mqtt_extension_dropped_readings_total", "Readings that were given up."},
          seen->readings.dropped);
  });
}

std::shared_ptr<Worker> ExtensionSetup::disk(EventLoop& loop) const {
  std::shared_ptr<Worker> worker = shared_disk->lock();
  if (!worker) {
    *shared_disk = worker = std::make_shared<Worker>(loop);
  }
  return worker;
}

}  // namespace cuttle::adaptor
