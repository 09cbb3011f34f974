// Converters name a tensor after the path of the layer that wrote it, "model/block_3/conv". They join the paths of
// layers that they fuse with semicolons, and append a counter to tell equal names apart. So a name's start says little:
// what differs is the layer's number somewhere in the middle, and the end.

#include <string>
#include <string_view>

#include "core/errors.h"
#include "tandem/inspection.h"

namespace tandem {
namespace {

constexpr size_t kLongestName = 80;

/// PyTorch's converter writes each step of a path as its class and attribute, "torch.nn.modules.linear.Linear_dense".
/// This gives the attribute, or the class if there is none. Any other step stays as it is.
std::string_view without_class(std::string_view step) {
  const size_t dot = step.rfind('.');
  if (dot == std::string_view::npos || dot + 1 == step.size() || step[dot + 1] < 'A' || step[dot + 1] > 'Z')
    return step;
  const size_t underscore = step.find('_', dot);
  return step.substr((underscore == std::string_view::npos ? dot : underscore) + 1);
}

std::string without_classes(std::string_view path) {
  std::string steps;
  for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    steps.append(without_class(path.substr(0, slash))).push_back('/');
    path.remove_prefix(slash + 1);
  }
  return steps.append(without_class(path));
}

/// Of joined paths it keeps the first, how many follow, and the last step of the last, which has the counter:
/// "block/relu;block/norm;block/conv2" becomes "block/relu;(+2)/conv2".
std::string essentials_of(std::string_view name) {
  const size_t first_end = name.find(';'), last_step = name.rfind('/');
  if (last_step == std::string_view::npos || last_step < first_end) return without_classes(name);
  int others = 0;
  for (size_t i = first_end; i < last_step; ++i) others += name[i] == ';' && name[i + 1] != ';' ? 1 : 0;
  return concat(without_classes(name.substr(0, first_end)), ";(+", others, ")",
                without_classes(name.substr(last_step)));
}

}  // namespace

std::string short_name(std::string_view name) {
  if (name.size() <= kLongestName) return std::string(name);
  std::string text = essentials_of(name);
  if (text.size() <= kLongestName) return text;
  size_t start = text.size() - kLongestName;
  // Not in the middle of a UTF-8 character.
  while (start < text.size() && (text[start] & 0xc0) == 0x80) ++start;
  return "..." + text.substr(start);
}

}  // namespace tandem
