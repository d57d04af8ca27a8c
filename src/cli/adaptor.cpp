#include "cli/adaptor.h"

#include <algorithm>

#include "adaptor/protocol.h"
#include "base/task_group.h"
#include "cli/catalog.h"

namespace cuttle::cli {
namespace {

class AdaptorCommand final : public Service {
 public:
  explicit AdaptorCommand(CLI::App& program)
      : Service(program, "adaptor", "Run adaptors for this node's limb") {
    std::vector<std::string> known;
    for (const auto& driver : all_drivers()) {
      known.emplace_back(driver->id());
    }
    flags().add_option("name", names_)->required()->check(CLI::IsMember(known));
    add_socket_flag(flags(), socket_dir_);
  }

 private:
  Task<Result<void>> serve(Context ctx) override {
    const auto hosts = CO_TRY(adaptors_.open(ctx.loop(), socket_dir_, names_));
    TaskGroup running(ctx);
    for (const auto& host : hosts) {
      running.spawn(host->run(running.context()));
    }
    co_await running.join();
    co_return {};
  }

  AdaptorFlags adaptors_{flags()};
  std::vector<std::string> names_;
  std::string socket_dir_;
};

}  // namespace

Result<std::vector<std::unique_ptr<adaptor::Host>>> AdaptorFlags::open(
    EventLoop& loop, const Path& socket_folder, const std::vector<std::string>& names) const {
  std::vector<std::unique_ptr<adaptor::Host>> hosts;
  for (auto& driver : all_drivers()) {
    if (names.empty() || std::ranges::count(names, driver->id()) > 0) {
      hosts.push_back(TRY(adaptor::listen_for_limb(loop, socket_folder, std::move(driver))));
    }
  }
  return hosts;
}

void add_socket_flag(CLI::App& flags, std::string& socket_dir) {
  socket_dir = adaptor::default_socket_folder;
  flags.add_option("--socket-dir", socket_dir, "Where a limb and its adaptors meet")->capture_default_str();
}

CommandPtr add_adaptor(CLI::App& program) { return std::make_unique<AdaptorCommand>(program); }

}  // namespace cuttle::cli
