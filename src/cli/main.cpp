#include <cstdlib>

#include <CLI/CLI.hpp>

#include "adaptor/protocol.h"
#include "base/log.h"
#include "base/program.h"
#include "base/text.h"
#include "cli/catalog.h"
#include "cli/commands.h"
#include "kube/names.h"

namespace cuttle::cli {
namespace {

constexpr std::string_view version_line = "cuttle " CUTTLE_VERSION;

// Every flag, as typed. Only one subcommand runs, so they can share.
struct Flags {
  std::string data_dir;
  std::string listen = "127.0.0.1:6443";
  std::string node_name;
  std::string manifests;
  bool demo = false;
  std::string kubeconfig;
  std::string metrics_addr = "8080";
  std::string socket_dir{adaptor::default_socket_folder};
  std::string state_dir;
  std::vector<std::string> adaptors;
  std::string manifest_part;
  int verbosity = 0;
  bool log_as_json = false;
  bool log_in_production = true;
};

CLI::App& add_service(CLI::App& app, Flags& flags, const std::string& name, const std::string& description) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.set_version_flag("--version", std::string(version_line));
  command.add_option("-v,--v", flags.verbosity, "1 or more logs debug messages too");
  command.add_flag("--log-as-json", flags.log_as_json, "Log JSON objects, one a line");
  command.add_flag("--log-in-production", flags.log_in_production, "=false is the same as --v 1");
  return command;
}

void add_controller_flags(CLI::App& command, Flags& flags) {
  command.add_option("--kubeconfig", flags.kubeconfig,
                     "Default: $KUBECONFIG, the pod's account, ~/.kube/config");
  command.add_option("--metrics-addr", flags.metrics_addr, "A port or HOST:PORT for /metrics; 0 disables it")
      ->capture_default_str();
}

void add_listen_flag(CLI::App& command, Flags& flags) {
  command.add_option("--listen", flags.listen, "HOST:PORT of the API; port 0 picks one")
      ->capture_default_str();
}

void add_socket_flag(CLI::App& command, Flags& flags) {
  command.add_option("--socket-dir", flags.socket_dir, "Where a limb and its adaptors meet")
      ->capture_default_str();
}

void declare_commands(CLI::App& app, Flags& flags) {
  CLI::App& up = add_service(app, flags, "up", "Run a whole gateway: API server, brain, limb and adaptors");
  up.add_option("--data-dir", flags.data_dir, "Default: ~/.local/state/cuttle, or cuttle-demo beside it");
  add_listen_flag(up, flags);
  up.add_option("--node-name", flags.node_name, "Default: edge-worker");
  up.add_option("--manifests", flags.manifests, "A folder of YAML to apply, and to follow");
  up.add_flag("--demo", flags.demo, "Also simulate a small plant, link to it, and show its readings");

  CLI::App& apiserver = add_service(app, flags, "apiserver", "Run the embedded API server alone");
  apiserver.add_option("--data-dir", flags.data_dir, "Where its data and kubeconfig are kept")->required();
  add_listen_flag(apiserver, flags);

  add_controller_flags(add_service(app, flags, "brain", "Check the node and the model of every link"), flags);

  CLI::App& limb = add_service(app, flags, "limb", "Connect the links of one node");
  add_controller_flags(limb, flags);
  limb.add_option("--node-name", flags.node_name, "The node that this runs on")
      ->envname("NODE_NAME")
      ->required();
  add_socket_flag(limb, flags);
  limb.add_option("--state-dir", flags.state_dir, "Accepted; the limb keeps nothing on disk");

  std::vector<std::string> driver_ids;
  for (const auto& driver : all_drivers()) {
    driver_ids.emplace_back(driver->id());
  }
  CLI::App& adaptor = add_service(app, flags, "adaptor", "Run adaptors for this node's limb");
  adaptor.add_option("name", flags.adaptors)->required()->check(CLI::IsMember(driver_ids));
  add_socket_flag(adaptor, flags);

  CLI::App& manifests = *app.add_subcommand("manifests", "Print YAML for kubectl apply");
  manifests.add_option("part", flags.manifest_part)->required()->check(CLI::IsMember({"crds"}));
}

Result<std::string> node_argument(const std::string& name) {
  TRY(within("--node-name", kube::check_dns_subdomain(name)));
  return name;
}

Result<ServerArguments> server_arguments(const Flags& flags) {
  Path folder = flags.data_dir;
  if (folder.empty()) {
    const char* home = std::getenv("HOME");
    if (home == nullptr) {
      return fail(Code::invalid, "give --data-dir, or set HOME");
    }
    folder = Path(home) / ".local/state" / (flags.demo ? "cuttle-demo" : "cuttle");
  }
  return ServerArguments{folder, TRY(within("--listen", net::parse_host_port(flags.listen)))};
}

Result<ControllerArguments> controller_arguments(const Flags& flags) {
  ControllerArguments arguments{.kubeconfig = flags.kubeconfig};
  if (const std::string& address = flags.metrics_addr; address != "0") {
    arguments.metrics = TRY(
        within("--metrics-addr", net::parse_host_port(parse_number<int>(address) ? ':' + address : address)));
  }
  return arguments;
}

template <typename Command, typename... Arguments>
Result<void> run_service(Command command, const Arguments&... arguments) {
  return run_program([&](Context ctx) { return command(std::move(ctx), arguments...); });
}

Result<void> run_command(std::string_view command, const Flags& flags) {
  if (command == "up") {
    const std::string node = TRY(node_argument(flags.node_name.empty() ? "edge-worker" : flags.node_name));
    return run_service(run_up, UpArguments{TRY(server_arguments(flags)), node, flags.manifests, flags.demo});
  }
  if (command == "apiserver") {
    return run_service(run_apiserver, TRY(server_arguments(flags)));
  }
  if (command == "brain") {
    return run_service(run_brain, TRY(controller_arguments(flags)));
  }
  if (command == "limb") {
    return run_service(run_limb, TRY(controller_arguments(flags)), TRY(node_argument(flags.node_name)),
                       Path(flags.socket_dir));
  }
  if (command == "adaptor") {
    return run_service(run_adaptors, flags.adaptors, Path(flags.socket_dir));
  }
  return print_crds();
}

log::Level least_logged_level(const Flags& flags) {
  if (flags.verbosity > 0 || !flags.log_in_production) {
    return log::Level::debug;
  }
  return flags.demo ? log::Level::error : log::Level::info;  // the demo tells the rest itself
}

std::string error_line(std::string_view message) { return fmt::format("cuttle: {}\n", printable(message)); }

}  // namespace
}  // namespace cuttle::cli

int main(int argc, char** argv) {
  using namespace cuttle;
  cli::Flags flags;
  CLI::App app("Cuttle manages field devices as Kubernetes resources. To see it work: cuttle up --demo",
               "cuttle");
  app.set_version_flag("--version", std::string(cli::version_line));
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return cli::error_line(fmt::format("{} (see --help)", error.what()));
  });
  app.require_subcommand(0, 1);
  cli::declare_commands(app, flags);
  CLI11_PARSE(app, argc, argv);
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return EXIT_FAILURE;
  }

  log::configure(cli::least_logged_level(flags), flags.log_as_json ? log::Format::json : log::Format::text);
  const auto outcome = cli::run_command(app.get_subcommands().front()->get_name(), flags);
  if (!outcome) {
    std::fputs(cli::error_line(outcome.error().message).c_str(), stderr);
    return EXIT_FAILURE;
  }
}
