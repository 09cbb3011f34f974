#pragma once

// The C form of tandem/ops.h and tandem/operator.h: describing an operator, and running it without a graph.

#include "tandem/c/tensor.h"

// NOLINTBEGIN(modernize-use-using): this is C
#ifdef __cplusplus
extern "C" {
#endif

/// An operator's attributes, for a tandem_operator or a node of a graph. Every name is as in tandem/ops.h, which says
/// what each means: the op "Pool" has the attributes "stride.height" and "kind", and "average" is a choice of the
/// latter. A wrong name or value fails with those that are accepted. The op remembers its first failure, and any
/// call that uses it returns that failure, so it is enough to check that call.
typedef struct tandem_op tandem_op;

TANDEM_API tandem_status tandem_op_create(const char* name, tandem_op** op);
TANDEM_API void tandem_op_destroy(tandem_op* op);

/// For an integer, a float, or a bool as 0 or 1.
TANDEM_API tandem_status tandem_op_set_number(tandem_op* op, const char* attribute, double value);
/// For a shape or an array. One with a value for each axis may be given just the leading ones.
TANDEM_API tandem_status tandem_op_set_numbers(tandem_op* op, const char* attribute, const double* values,
                                               size_t count);
/// For an enumeration.
TANDEM_API tandem_status tandem_op_set_choice(tandem_op* op, const char* attribute, const char* choice);

/// An operator's input.
typedef struct tandem_operand {
  tandem_tensor_info info;
  /// For a constant such as weights, its dense values, which are copied. NULL if they arrive with each run.
  const void* values;
} tandem_operand;

/// One operator, configured once for a backend and run any number of times, by one thread at a time.
typedef struct tandem_operator tandem_operator;

/// `outputs` gives the leading outputs' types and quantization, which are otherwise inferred. Shapes are always
/// inferred.
TANDEM_API tandem_status tandem_operator_create(const tandem_context* context, tandem_backend backend,
                                                const tandem_op* op, const tandem_operand* inputs, size_t input_count,
                                                const tandem_tensor_info* outputs, size_t output_count,
                                                tandem_operator** created);
/// Whether that request is valid and the backend has a kernel for it, without packing or compiling anything.
TANDEM_API tandem_status tandem_operator_check(const tandem_context* context, tandem_backend backend,
                                               const tandem_op* op, const tandem_operand* inputs, size_t input_count,
                                               const tandem_tensor_info* outputs, size_t output_count);
TANDEM_API void tandem_operator_destroy(tandem_operator* handle);

TANDEM_API size_t tandem_operator_output_count(const tandem_operator* handle);
TANDEM_API tandem_status tandem_operator_output(const tandem_operator* handle, size_t index, tandem_tensor_info* info);
/// The name of the kernel that was selected, or "" if there is nothing to compute. It lasts as long as the handle.
TANDEM_API const char* tandem_operator_kernel(const tandem_operator* handle);

/// Computes `outputs` from one tensor for each input that is neither constant nor left out.
TANDEM_API tandem_status tandem_operator_run(tandem_operator* handle, const tandem_tensor* const* inputs,
                                             size_t input_count, const tandem_tensor* const* outputs,
                                             size_t output_count);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using)
