#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace cuttle::apiserver {

// An object's JSON text. Its managedFields list the fields of its spec, in nearly as many bytes as the spec
// has, and that list is the same in each of its states and in objects like it. It is held once for them all.
class PackedText {
 public:
  explicit PackedText(std::string text);

  std::string unpacked() const;
  std::size_t size() const { return own_.size() + (shared_ ? shared_->size() : 0); }

  // The text without what it shares.
  const std::string& own() const { return own_; }
  bool shares() const { return shared_ != nullptr; }

 private:
  std::string own_;
  std::shared_ptr<const std::string> shared_;
  std::size_t gap_ = 0;  // where in own_ the shared part belongs
};

}  // namespace cuttle::apiserver
