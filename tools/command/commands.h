#pragma once

// The subcommands of `tandem`. Each prints its result only once nothing can fail any more.

#include <cstdint>
#include <string>
#include <vector>

#include "tandem/model.h"
#include "tools/command/image.h"

namespace tandem {
class Scheduler;
}

namespace tandem::command {

struct Arguments {
  std::string model;
  BackendKind backend = BackendKind::automatic;
  int threads = 0;
  bool half_precision = false;
  std::string signature;
  std::vector<Shape> shapes;
  std::vector<Pin> pins;
  Limits limits;
  bool json = false;
  bool dot = false;
  bool settle = false;
  std::string trace;
  std::string tuning;

  std::vector<std::string> inputs;
  std::string output_dir;
  std::string labels;
  PixelScaling scaling;

  int warmup = 5;
  int runs = 50;
  int32_t batch = 0;
  bool throughput = false;

  double tuning_seconds = 50;
  std::string tuning_output;
};

Status run(const Arguments& arguments);
Status bench(const Arguments& arguments);
Status inspect(const Arguments& arguments);
Status verify(const Arguments& arguments);
Status tune(const Arguments& arguments);
Status devices(const Arguments& arguments);

/// Loads the model that the arguments name, at the shapes that they or their input files give. Prints a note for each
/// node that their backend does not run.
Result<Model> open_model(const Arguments& arguments, bool frozen = false);
Scheduler& scheduler_of(const Model& model);
/// Says what the scheduler did without, and how the GPU failed.
void print_notes(const Model& model);

/// Parses a command line and carries it out. Returns the exit status: 0, 1 for a failure, or 2 for wrong usage.
int execute(int count, const char* const* words);

}  // namespace tandem::command
