#include "base/files.h"
#include "cli/catalog.h"
#include "cli/command.h"
#include "kube/yaml.h"

namespace cuttle::cli {
namespace {

class ManifestsCommand final : public Command {
 public:
  explicit ManifestsCommand(CLI::App& program)
      : Command(program, "manifests", "Print YAML for kubectl apply") {
    flags().add_option("part")->required()->check(CLI::IsMember({"crds"}));
  }

  Result<void> run() override {
    for (const Json& crd : all_crds()) {
      std::fputs(("---\n" + kube::to_yaml(crd)).c_str(), stdout);
    }
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      return fail_with_errno("standard output");
    }
    return {};
  }
};

}  // namespace

CommandPtr add_manifests(CLI::App& program) { return std::make_unique<ManifestsCommand>(program); }

}  // namespace cuttle::cli
