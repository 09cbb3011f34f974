#include "api/c/conversions.h"

using namespace tandem;
using namespace tandem::c_api;

namespace {

static_assert(static_cast<int>(TensorId::none) == TANDEM_NO_TENSOR);

tandem_status change_graph(tandem_graph* graph, const Needs& needs, Body body) {
  return change(graph != nullptr ? &graph->failure : nullptr, needs, [&] {
    TANDEM_TRY(body());
    return graph->value.status();
  });
}

tandem_status add_tensor(tandem_graph* graph, tandem_tensor_id* tensor, const Needs& needs, Body body) {
  const tandem_status status = change_graph(graph, needs, body);
  if (status != TANDEM_OK && tensor != nullptr) *tensor = TANDEM_NO_TENSOR;
  return status;
}

Status give(TensorId added, tandem_tensor_id* tensor) {
  *tensor = static_cast<tandem_tensor_id>(added);
  return {};
}

}  // namespace

tandem_status tandem_graph_create(tandem_graph** graph) {
  return create(graph, {""}, [] { return Result<Graph>(Graph()); });
}

void tandem_graph_destroy(tandem_graph* graph) { delete graph; }

tandem_status tandem_graph_input(tandem_graph* graph, const char* name, const tandem_tensor_info* info,
                                 tandem_tensor_id* tensor) {
  return add_tensor(graph, tensor, TANDEM_NEEDS(graph, name, info, tensor), [&]() -> Status {
    TANDEM_ASSIGN(const TensorInfo& converted, info_from(*info));
    return give(graph->value.input(name, converted), tensor);
  });
}

tandem_status tandem_graph_constant(tandem_graph* graph, const tandem_tensor_info* info, const void* values,
                                    tandem_tensor_id* tensor) {
  return add_tensor(graph, tensor, TANDEM_NEEDS(graph, info, tensor), [&]() -> Status {
    TANDEM_ASSIGN(const Tensor& wrapped, wrap(*info, values));
    return give(graph->value.constant(wrapped), tensor);
  });
}

tandem_status tandem_graph_add(tandem_graph* graph, const tandem_op* op, const tandem_tensor_id* inputs,
                               size_t input_count, const tandem_tensor_info* outputs, size_t output_count,
                               tandem_tensor_id* tensor) {
  return add_tensor(graph, tensor, TANDEM_NEEDS(graph, op, tensor), [&]() -> Status {
    TANDEM_TRY(op->failure);
    TANDEM_TRY(check_array("inputs", inputs, input_count));
    std::vector<TensorId> ids(input_count);
    for (size_t i = 0; i < input_count; ++i) ids[i] = TensorId{inputs[i]};
    TANDEM_ASSIGN(const std::vector<TensorInfo>& given, outputs_from(outputs, output_count));
    return give(graph->value.add(op->value, ids, given), tensor);
  });
}

tandem_status tandem_graph_nth_output(tandem_graph* graph, tandem_tensor_id first, size_t index,
                                      tandem_tensor_id* tensor) {
  return add_tensor(graph, tensor, TANDEM_NEEDS(graph, tensor),
                    [&] { return give(graph->value.nth_output(TensorId{first}, index), tensor); });
}

tandem_status tandem_graph_set_name(tandem_graph* graph, tandem_tensor_id tensor, const char* name) {
  return change_graph(graph, TANDEM_NEEDS(graph, name), [&] {
    graph->value.set_name(TensorId{tensor}, name);
    return Status();
  });
}

tandem_status tandem_graph_output(tandem_graph* graph, const char* name, tandem_tensor_id tensor) {
  return change_graph(graph, TANDEM_NEEDS(graph, name), [&] {
    graph->value.output(name, TensorId{tensor});
    return Status();
  });
}

tandem_status tandem_graph_get_info(const tandem_graph* graph, tandem_tensor_id tensor, tandem_tensor_info* info) {
  return call(TANDEM_NEEDS(graph, info), [&] {
    // The graph's own copy keeps any channel scales alive.
    *info = to_c(graph->value.info(TensorId{tensor}));
    return info->type != TANDEM_TYPE_NONE ? Status() : invalid("the graph has no tensor ", tensor);
  });
}
