#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/context.h"
#include "base/files.h"
#include "base/task.h"
#include "net/address.h"

// The subcommands. Each opens all that it needs before it starts anything, so that a mistake is one
// error and nothing else, and then runs until its Context stops.
namespace cuttle::cli {

struct ServerArguments {
  Path data_folder;
  net::HostPort listen;
};

struct ControllerArguments {
  Path kubeconfig;
  std::optional<net::HostPort> metrics;
};

struct UpArguments {
  ServerArguments server;
  std::string node;
  Path manifests;  // may be empty
  bool demo = false;
};

Task<Result<void>> run_up(Context ctx, UpArguments arguments);
Task<Result<void>> run_apiserver(Context ctx, ServerArguments arguments);
Task<Result<void>> run_brain(Context ctx, ControllerArguments arguments);
Task<Result<void>> run_limb(Context ctx, ControllerArguments arguments, std::string node, Path socket_folder);
Task<Result<void>> run_adaptors(Context ctx, std::vector<std::string> names, Path socket_folder);

Result<void> print_crds();

}  // namespace cuttle::cli
