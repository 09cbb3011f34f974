#include "graph/tflite/positions.h"

#include <algorithm>
#include <numeric>

#include "core/errors.h"

namespace tandem::tflite {
namespace {

/// As many as a STRIDED_SLICE has bits in its masks.
constexpr int64_t kMostPositions = 32;

/// The tensors that a vector is concatenated from, or itself.
std::vector<TensorIndex> parts_of(const NetworkBuilder& builder, TensorIndex tensor) {
  const Node* const writer = builder.writer_of(tensor);
  const bool is_concatenated = writer != nullptr && std::holds_alternative<Concatenate>(writer->op) &&
                               builder.network().tensors[writer->outputs[0]].info.shape.rank() == 1;
  return is_concatenated ? writer->inputs : std::vector{tensor};
}

Result<TensorIndex> from_front(const Mapper& mapper, TensorIndex position, int32_t extent) {
  const DataType type = mapper.info(position).type;
  TANDEM_ASSIGN(const TensorIndex zero, mapper.add_integers(type, {}, std::array{0}));
  TANDEM_ASSIGN(const TensorIndex end, mapper.add_integers(type, {}, std::array{extent}));
  TANDEM_ASSIGN(const TensorIndex is_negative, mapper.combine(Binary{BinaryKind::less}, {position, zero}));
  TANDEM_ASSIGN(const TensorIndex wrapped, mapper.combine(Binary{BinaryKind::add}, {position, end}));
  return mapper.combine(Select{}, {is_negative, wrapped, position});
}

}  // namespace

Result<Positions> positions_of(const Mapper& mapper, size_t index) {
  const TensorInfo info = mapper.input(index);
  if ((info.type != DataType::i32 && info.type != DataType::i64) || info.shape.elements() > kMostPositions) {
    return invalid("input ", index, " must be up to ", kMostPositions, " values of int32 or int64, not ", info);
  }
  const Network& network = mapper.builder().network();
  Positions positions;
  for (const TensorIndex part : parts_of(mapper.builder(), mapper.tensor(index))) {
    if (network.tensors[part].is_constant()) {
      TANDEM_ASSIGN(const std::vector<int32_t> values, mapper.integers_of(part, index));
      positions.insert(positions.end(), values.begin(), values.end());
    } else {
      positions.resize(positions.size() + static_cast<size_t>(mapper.info(part).shape.elements()));
    }
  }
  return positions;
}

Result<TensorIndex> pick_run(const Mapper& mapper, TensorIndex tensor, const Run& run) {
  TANDEM_ASSIGN(TensorIndex places, mapper.add(Slice{.begin = {run.entry}, .shape = {1}}, mapper.tensor(1)));
  if (run.counts_back) {
    TANDEM_ASSIGN(places, from_front(mapper, places, mapper.info(tensor).shape[run.axis]));
  }
  if (run.count != 1) {
    std::vector<int32_t> counting(run.count);
    std::iota(counting.begin(), counting.end(), 0);
    TANDEM_ASSIGN(const TensorIndex steps, mapper.add_integers(mapper.input(1).type, {run.count}, counting));
    TANDEM_ASSIGN(places, mapper.combine(Binary{BinaryKind::add}, {places, steps}));
  }
  return mapper.combine(Gather{.axis = run.axis}, {tensor, places});
}

}  // namespace tandem::tflite
