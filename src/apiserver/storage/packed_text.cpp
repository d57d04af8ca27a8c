#include "apiserver/storage/packed_text.h"

#include <mutex>
#include <string_view>
#include <unordered_map>

namespace cuttle::apiserver {
namespace {

// One copy of each text, for as long as anybody holds it.
class TextPool {
 public:
  std::shared_ptr<const std::string> share(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = texts_.find(text); found != texts_.end()) {
      if (auto shared = found->second.lock()) {
        return shared;
      }
      texts_.erase(found);  // another thread is about to release it
    }
    std::shared_ptr<const std::string> shared(new std::string(text),
                                              [this](const std::string* last) { release(last); });
    texts_.emplace(*shared, shared);
    return shared;
  }

 private:
  void release(const std::string* last) {
    const std::unique_ptr<const std::string> text(last);
    const std::scoped_lock lock(mutex_);
    if (const auto found = texts_.find(*text); found != texts_.end() && found->second.expired()) {
      texts_.erase(found);
    }
  }

  std::mutex mutex_;
  std::unordered_map<std::string_view, std::weak_ptr<const std::string>> texts_;
};

// Braces within strings may mislead it, which costs only memory: any part can be cut out and put back.
std::string_view first_spec_fields(std::string_view text) {
  const std::size_t start = text.find(R"("f:spec":{)");
  int depth = 0;
  for (std::size_t place = start; place < text.size(); ++place) {
    depth += text[place] == '{' ? 1 : 0;
    if (text[place] == '}' && --depth == 0) {
      return text.substr(start, place - start);
    }
  }
  return {};
}

}  // namespace

PackedText::PackedText(std::string text) : own_(std::move(text)) {
  constexpr std::size_t least_worth_sharing = 200;
  static TextPool pool;
  if (const std::string_view part = first_spec_fields(own_); part.size() >= least_worth_sharing) {
    shared_ = pool.share(part);
    gap_ = part.data() - own_.data();
    own_.erase(gap_, part.size());
  }
  own_.shrink_to_fit();
}

std::string PackedText::unpacked() const {
  if (!shared_) {
    return own_;
  }
  std::string text;
  text.reserve(size());
  text.append(own_, 0, gap_).append(*shared_).append(own_, gap_);
  return text;
}

}  // namespace cuttle::apiserver
