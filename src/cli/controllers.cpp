#include "base/text.h"
#include "brain/brain.h"
#include "cli/adaptor.h"
#include "kube/names.h"
#include "limb/limb.h"

namespace cuttle::cli {
namespace {

// What brain and limb share: a manager on some API server.
class ControllerCommand : public Service {
 public:
  ControllerCommand(CLI::App& program, const std::string& name, const std::string& description)
      : Service(program, name, description) {
    flags().add_option("--kubeconfig", kubeconfig_,
                       "Default: $KUBECONFIG, the pod's account, ~/.kube/config");
    flags()
        .add_option("--metrics-addr", metrics_addr_, "A port or HOST:PORT for /metrics; 0 disables it")
        ->capture_default_str();
  }

 protected:
  // Adds its controllers to the manager, and runs that.
  virtual Task<Result<void>> control(Context ctx, runtime::Manager& manager) = 0;

 private:
  Task<Result<void>> serve(Context ctx) final {
    const auto transport = CO_TRY(client::Transport::make(CO_TRY(client::load_config(kubeconfig_))));
    runtime::Manager manager(ctx.loop(), client::Client(*transport), flags().get_name());
    CO_TRY(within("--metrics-addr", serve_metrics(manager)));
    TaskGroup connections{Context(ctx.loop())};
    connections.spawn(transport->run(connections.context()));
    const auto outcome = co_await control(ctx, manager);
    co_await connections.stop();
    co_return outcome;
  }

  Result<void> serve_metrics(runtime::Manager& manager) const {
    if (metrics_addr_ == "0") {
      return {};
    }
    const bool is_port = parse_number<int>(metrics_addr_).has_value();
    return manager.serve_metrics(TRY(net::parse_host_port(is_port ? ':' + metrics_addr_ : metrics_addr_)));
  }

  std::string kubeconfig_;
  std::string metrics_addr_ = "8080";
};

class BrainCommand final : public ControllerCommand {
 public:
  explicit BrainCommand(CLI::App& program)
      : ControllerCommand(program, "brain", "Check the node and the model of every link") {}

 private:
  Task<Result<void>> control(Context ctx, runtime::Manager& manager) override {
    brain::Brain brain(manager);
    co_await manager.run(ctx);
    co_return {};
  }
};

class LimbCommand final : public ControllerCommand {
 public:
  explicit LimbCommand(CLI::App& program)
      : ControllerCommand(program, "limb", "Connect the links of one node") {
    flags().add_option("--node-name", node_, "The node that this runs on")->envname("NODE_NAME")->required();
    add_socket_flag(flags(), socket_dir_);
    flags().add_option("--state-dir", "Accepted; the limb keeps nothing on disk");
  }

 private:
  Task<Result<void>> control(Context ctx, runtime::Manager& manager) override {
    CO_TRY(within("--node-name", kube::check_dns_subdomain(node_)));
    limb::Limb limb(manager, node_, CO_TRY(adaptor::listen_for_adaptors(ctx.loop(), socket_dir_)));
    co_await manager.run(ctx);
    co_return {};
  }

  std::string node_;
  std::string socket_dir_;
};

}  // namespace

CommandPtr add_brain(CLI::App& program) { return std::make_unique<BrainCommand>(program); }
CommandPtr add_limb(CLI::App& program) { return std::make_unique<LimbCommand>(program); }

}  // namespace cuttle::cli
