#include "runtime/opencl/constant_layout.h"

#include <algorithm>

#include "core/errors.h"

namespace tandem::opencl {
namespace {

std::vector<Launch> fills_of(const KernelSpec& spec) {
  std::vector<Launch> fills;
  for (const Launch& launch : spec.launches) {
    if (launch.uses_only_constants()) fills.push_back(launch);
  }
  return fills;
}

bool is_same_fill(const Launch& a, const Launch& b) {
  return a.kernel == b.kernel && a.options.text() == b.options.text() && a.tensors == b.tensors &&
         a.parameters == b.parameters;
}

}  // namespace

ConstantLayout::ConstantLayout(const KernelSpec& packed) : fills_(fills_of(packed)) {
  for (const KernelSpec::Constant& constant : packed.constants)
    entries_.push_back({constant.bytes, constant.image_of, constant.input, packed.is_read_by_runs(entries_.size())});
}

Status ConstantLayout::check(const KernelSpec& planned) const {
  if (planned.constants.size() != entries_.size())
    return unsupported("it needs ", planned.constants.size(), " constants, but was packed with ", entries_.size());
  for (size_t index = 0; index < entries_.size(); ++index) {
    const Entry& packed = entries_[index];
    const KernelSpec::Constant& wanted = planned.constants[index];
    if (wanted.bytes != packed.bytes || wanted.image_of != packed.image_of || wanted.input != packed.input)
      return unsupported("its constant ", index, " is not the one that was packed");
    if (!packed.is_kept && planned.is_read_by_runs(index))
      return unsupported("it reads constant ", index, ", which packing freed");
  }
  if (!std::ranges::equal(fills_, fills_of(planned), is_same_fill))
    return unsupported("its constants were packed in another layout");
  return {};
}

}  // namespace tandem::opencl
