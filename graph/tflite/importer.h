#pragma once

#include "graph/ir/builder.h"
#include "runtime/os/mapped_file.h"
#include "tandem/inspection.h"

namespace tandem::tflite {

/// Describes the main subgraph of a .tflite file to a builder that folds constants. The file is not trusted.
/// With a signature, it is that one's subgraph, and its inputs and outputs take the signature's names.
Status import_model(const FileBytes& file, NetworkBuilder& builder, std::string_view signature = {});

/// Reads the names of the signatures, and the inputs and outputs of one as the file declares them. It reads no
/// operator, so it needs no shapes at which the model is valid.
Result<FileReport> read_interface(const FileBytes& file, std::string_view signature);

}  // namespace tandem::tflite
