#pragma once

#include <filesystem>

#include "base/files.h"
#include "base/random.h"

namespace cuttle::testing {

class TempFolder {
 public:
  TempFolder() { std::filesystem::create_directory(path_); }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { std::filesystem::remove_all(path_); }

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

 private:
  Path path_ = std::filesystem::temp_directory_path() / ("cuttle-" + random_hex(6));
};

}  // namespace cuttle::testing
