#include "graph/lowering/row_ranges.h"

#include <algorithm>

#include "core/integers.h"
#include "graph/ir/queries.h"

namespace tandem {
namespace {

/// Which of a tensor's equal parts the bytes touch.
RowRange parts_touched(ByteRange bytes, const TensorInfo& info, int64_t parts) {
  const auto size = static_cast<int64_t>(info.bytes()) / parts;
  return {static_cast<int64_t>(bytes.begin) / size, ceil_div(static_cast<int64_t>(bytes.end), size)};
}

ByteRange bytes_of_parts(RowRange touched, const TensorInfo& info, int64_t parts) {
  const size_t size = info.bytes() / static_cast<size_t>(parts);
  return {static_cast<size_t>(touched.begin) * size, static_cast<size_t>(touched.end) * size};
}

ByteRange lines_read(const Operation& operation, ByteRange written) {
  const Convolution convolution = convolution_of(operation);
  const SlidingAxis& axis = convolution.height;
  const auto line = [&axis](int64_t row, int32_t tap, int32_t beyond) {
    const int32_t position = axis.position(static_cast<int32_t>(row % axis.output), tap) + beyond;
    return row / axis.output * axis.input + std::clamp(position, 0, axis.input);
  };
  const RowRange rows = parts_touched(written, operation.output(), int64_t{convolution.batch} * axis.output);
  return bytes_of_parts({line(rows.begin, 0, 0), line(rows.end - 1, axis.taps - 1, 1)}, operation.input(),
                        int64_t{convolution.batch} * axis.input);
}

/// Into how many equal parts an input and the output divide, such that each part depends only on its counterpart.
int64_t independent_parts(const Operation& operation, size_t input, ReadPattern pattern) {
  const Shape& shape = operation.input(input).shape;
  if (pattern == ReadPattern::elementwise) return shape == operation.output().shape ? shape.elements() : 1;
  if (input != 0 || shape.rank() == 0) return 1;
  if (pattern == ReadPattern::same_row) return output_rows(operation);
  return pattern == ReadPattern::same_batch_item ? shape[0] : 1;
}

/// The bytes of an input that the `written` bytes of the first output depend on.
ByteRange bytes_read(const Operation& operation, size_t input, ByteRange written) {
  const TensorInfo& info = operation.input(input);
  if (written.begin >= written.end || written.end - written.begin == operation.output().bytes()) {
    return {0, info.bytes()};
  }
  const ReadPattern pattern = op_traits(*operation.op).reads;
  if (input == 0 && pattern == ReadPattern::sliding_lines && info.bytes() > 0) {
    return lines_read(operation, written);
  }
  const int64_t parts = independent_parts(operation, input, pattern);
  return bytes_of_parts(parts_touched(written, operation.output(), parts), info, parts);
}

}  // namespace

int64_t rows_of(const Network& network, const FusedGroup& group) {
  const Node& last = network.nodes[group.nodes.back()];
  const NodeOperands operands = describe_operands(network, last);
  const int64_t rows = output_rows({&last.op, operands.inputs, operands.outputs});
  const auto divides = [rows](const TensorInfo& info) { return info.bytes() > 0 && info.shape.elements() % rows == 0; };
  return rows > 0 && std::ranges::all_of(operands.outputs, divides) ? rows : 1;
}

ByteRange written_by(const Network& network, const FusedGroup& group, TensorIndex output) {
  const TensorInfo& info = network.tensors[output].info;
  return group.rows ? bytes_of_parts(*group.rows, info, rows_of(network, group)) : ByteRange{0, info.bytes()};
}

std::vector<Read> reads_of(const Network& network, const FusedGroup& group) {
  std::vector<Read> reads;
  ByteRange written = written_by(network, group, network.nodes[group.nodes.back()].outputs[0]);
  for (size_t place = group.nodes.size(); place-- > 0;) {
    const Node& node = network.nodes[group.nodes[place]];
    const NodeOperands operands = describe_operands(network, node);
    const Operation operation{&node.op, operands.inputs, operands.outputs};
    const TensorIndex chained = place > 0 ? network.nodes[group.nodes[place - 1]].outputs[0] : kAbsent;
    const ByteRange own = written;
    for (size_t i = node.inputs.size(); i-- > 0;) {
      const TensorIndex input = node.inputs[i];
      Read& read = reads.emplace_back();
      if (input == kAbsent || network.tensors[input].is_constant()) continue;
      const ByteRange bytes = bytes_read(operation, i, own);
      if (input == chained) {
        written = bytes;
      } else {
        read = {input, bytes};
      }
    }
  }
  std::ranges::reverse(reads);
  return reads;
}

}  // namespace tandem
