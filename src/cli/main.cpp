#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.h"
#include "cli/command.h"

namespace {

std::string error_line(std::string_view message) {
  return fmt::format("cuttle: {}\n", cuttle::printable(message));
}

}  // namespace

int main(int argc, char** argv) {
  using namespace cuttle::cli;
  CLI::App program("Cuttle manages field devices as Kubernetes resources. To see it work: cuttle up --demo",
                   "cuttle");
  add_version_flag(program);
  program.failure_message([](const CLI::App*, const CLI::Error& error) {
    return error_line(fmt::format("{} (see --help)", error.what()));
  });
  program.require_subcommand(0, 1);
  const std::array commands{
      add_up(program),         add_apiserver(program), add_brain(program),
      add_limb(program),       add_adaptor(program),   add_manifests(program),
      add_kubeconfig(program), add_backup(program),    add_restore(program),
  };
  CLI11_PARSE(program, argc, argv);

  const auto* command = std::ranges::find_if(commands, &Command::chosen);
  if (command == commands.end()) {
    std::fputs(program.help().c_str(), stderr);
    return EXIT_FAILURE;
  }
  if (const auto outcome = (*command)->run(); !outcome) {
    if ((*command)->logs_json()) {
      cuttle::log::error("cannot go on", {{"error", outcome.error().message}});
    } else {
      std::fputs(error_line(outcome.error().message).c_str(), stderr);
    }
    return EXIT_FAILURE;
  }
}
