#pragma once

#include <string>
#include <vector>

#include "demo/screen.h"
#include "link/device_link.h"
#include "runtime/manager.h"

namespace cuttle::demo {

// "temperature=71.5  burner=true", from a device's status.
std::string summarise_status(const Json& status);

// Shows each link's way through the flow, the latest readings, and what to try next.
class Progress {
 public:
  // Adds itself to the manager, whose run it must outlive. `kubectl` is the command that reaches the server.
  Progress(runtime::Manager& manager, std::string kubectl);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

 private:
  struct Readings {
    kube::ObjectMeta meta;
    std::string summary;
  };

  Task<void> keep_panel_fresh(Context ctx);
  void print_new_steps(const link::DeviceLink* before, const link::DeviceLink& now);
  std::string row_for(const link::DeviceLink& link) const;

  Screen screen_{stdout};
  std::string kubectl_;
  runtime::Informer<link::DeviceLink>& links_;
  std::vector<const runtime::Informer<Readings>*> devices_;
};

}  // namespace cuttle::demo
