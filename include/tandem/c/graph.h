#pragma once

// The C form of tandem/graph.h: building a network in code, node by node.

#include "tandem/c/operator.h"

// NOLINTBEGIN(modernize-use-using): this is C
#ifdef __cplusplus
extern "C" {
#endif

/// A tensor of one graph.
typedef int32_t tandem_tensor_id;
/// An optional input that is left out, and what a call that fails gives.
enum { TANDEM_NO_TENSOR = -1 };

/// Builds a network by hand, on one thread at a time. The graph remembers the first call that fails to change it.
/// Later changes and tandem_model_create() return that failure, so it is enough to check tandem_model_create().
typedef struct tandem_graph tandem_graph;

TANDEM_API tandem_status tandem_graph_create(tandem_graph** graph);
TANDEM_API void tandem_graph_destroy(tandem_graph* graph);

/// Adds the model's next input.
TANDEM_API tandem_status tandem_graph_input(tandem_graph* graph, const char* name, const tandem_tensor_info* info,
                                            tandem_tensor_id* tensor);
/// Takes a copy of dense values.
TANDEM_API tandem_status tandem_graph_constant(tandem_graph* graph, const tandem_tensor_info* info, const void* values,
                                               tandem_tensor_id* tensor);
/// Adds a node, and gives its first output. `outputs` is as for tandem_operator_create().
TANDEM_API tandem_status tandem_graph_add(tandem_graph* graph, const tandem_op* op, const tandem_tensor_id* inputs,
                                          size_t input_count, const tandem_tensor_info* outputs, size_t output_count,
                                          tandem_tensor_id* tensor);
/// Output `index` of the node that tandem_graph_add() gave `first` for.
TANDEM_API tandem_status tandem_graph_nth_output(tandem_graph* graph, tandem_tensor_id first, size_t index,
                                                 tandem_tensor_id* tensor);
/// Names a tensor, for pins and messages.
TANDEM_API tandem_status tandem_graph_set_name(tandem_graph* graph, tandem_tensor_id tensor, const char* name);
/// Makes the tensor the model's next output.
TANDEM_API tandem_status tandem_graph_output(tandem_graph* graph, const char* name, tandem_tensor_id tensor);

/// The tensor's inferred description.
TANDEM_API tandem_status tandem_graph_get_info(const tandem_graph* graph, tandem_tensor_id tensor,
                                               tandem_tensor_info* info);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using)
