#pragma once

// Rewrites that make a network cheaper. Each keeps it valid, and leaves quantized results byte-identical. A pass may
// leave behind nodes that nothing reads.

#include "graph/ir/network.h"
#include "runtime/context.h"

namespace tandem {

/// Runs the passes below, in the order that passes.cpp lists them, and counts the constants that they make against the
/// network's budget. With `half_precision_on`, use_half_precision() follows for that backend.
Status run_passes(ContextState& context, Network& network, const Backend* half_precision_on = nullptr);

using Pass = Status (*)(ContextState&, Network&);

/// Removes nodes that no output depends on.
Status remove_dead_nodes(ContextState& context, Network& network);
/// Frees the values of constants that nothing reads, such as the steps on the way to a folded one.
Status release_unused_constants(ContextState& context, Network& network);

/// Moves transposes past operators that do not care about the order of axes, until they meet and cancel. Models that
/// were converted from NCHW have a pair around every convolution.
Status cancel_transposes(ContextState& context, Network& network);
/// Makes a view of whatever leaves the bytes as they were, such as a whole slice, or dequantizing and then quantizing
/// with equal parameters.
Status remove_copies(ContextState& context, Network& network);

/// Drops the bounds at the largest finite floats from nodes that only combine the outputs of layers and ordinary
/// constants, so that those nodes fold and fuse at no cost.
Status drop_saturation(ContextState& context, Network& network);
/// Makes a border of zeros around an image the padding of the convolutions that read it.
Status fold_padding(ContextState& context, Network& network);
/// Makes a float layer's weights and bias do the multiplying by and adding of constants that follows it.
Status fold_scales(ContextState& context, Network& network);
/// Makes a clamp the activation of the node before it.
Status fold_activations(ContextState& context, Network& network);

/// Only on request, because it changes results: moves float32 nodes to float16 where `backend` has kernels for that
/// and their values are bounded. Inputs, outputs and states keep their types.
Status use_half_precision(ContextState& context, const Backend& backend, Network& network);

}  // namespace tandem
