#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/files.h"
#include "client/client.h"

namespace cuttle::runtime {

// Keeps the API server in step with the YAML and JSON files under a folder. An object is applied
// whenever its manifest changes, and deleted when its manifest is gone. Namespaces, CRDs and other
// cluster-scoped objects are never deleted, and nothing is while any manifest is faulty.
class ManifestFolder {
 public:
  ManifestFolder(client::Client client, Path folder) : client_(client), folder_(std::move(folder)) {}

  // Fails if the folder cannot be listed.
  Result<void> check() const;

  Task<void> run(Context ctx);

  // One pass. Gives what went wrong, each with its file and line.
  Task<std::set<std::string>> synchronise(Context ctx);

 private:
  struct Manifest {
    std::string place;  // "links.yaml: line 12"
    Json object;
  };
  using Stamps = std::map<Path, std::pair<std::filesystem::file_time_type, std::uintmax_t>>;

  Result<Stamps> scan() const;
  static Result<std::vector<Manifest>> read(const Path& file);
  Task<Result<void>> prune(Context ctx, std::set<std::string> wanted);

  client::Client client_;
  Path folder_;
};

}  // namespace cuttle::runtime
