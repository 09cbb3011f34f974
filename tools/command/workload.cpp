#include "tools/command/workload.h"

#include <algorithm>
#include <random>

#include "api/handles.h"
#include "api/model.h"
#include "core/errors.h"
#include "core/tensor_info.h"
#include "runtime/os/clock.h"
#include "tools/command/values.h"

namespace tandem::command {
namespace {

constexpr int kDepth = 16;

/// Floats lie in [-1, 1) and narrow integers anywhere. Wide ones are 0 or 1, because they are often indices.
void fill_randomly(const Tensor& tensor, std::minstd_rand& random) {
  const TensorInfo& info = tensor.info();
  if (is_8bit(info.type) || info.type == DataType::i16) {
    std::generate_n(tensor.data<uint8_t>(), info.bytes(), [&] { return static_cast<uint8_t>(random() >> 8); });
    return;
  }
  for (size_t i = 0; i < static_cast<size_t>(info.shape.elements()); ++i) {
    const float unit = static_cast<float>(random() >> 7) * 0x1p-24F;
    set_real(tensor, i, is_float(info.type) ? 2 * unit - 1 : unit);
  }
}

}  // namespace

void seed_inputs(const Model& model, const Runner& runner) {
  Handles::state_of(model)->has_seeded_inputs = true;
  std::minstd_rand random;
  for (size_t i = 0; i < model.inputs().size(); ++i) fill_randomly(*runner.input(i), random);
}

Result<FrameStream> FrameStream::create(const Model& model, const Runner& runner) {
  TANDEM_ASSIGN(Pipeline pipeline, Pipeline::create(model, kDepth));
  FrameStream stream(std::move(pipeline));
  for (size_t i = 0; i < model.inputs().size(); ++i) stream.inputs_.push_back(*runner.input(i));
  stream.outputs_.resize(kDepth);
  for (std::vector<Tensor>& frame : stream.outputs_) {
    for (const Port& port : model.outputs()) {
      TANDEM_ASSIGN(frame.emplace_back(), Tensor::allocate(port.info));
    }
  }
  model.settle();
  TANDEM_TRY(stream.rate(kDepth).status());
  return stream;
}

Result<double> FrameStream::rate(int frames) {
  const Clock::time_point start = Clock::now();
  for (int frame = 0; frame < frames; ++frame) {
    if (frame >= kDepth) TANDEM_TRY(pipeline_.receive());
    TANDEM_TRY(pipeline_.submit(inputs_, outputs_[frame % kDepth]));
  }
  while (pipeline_.in_flight() > 0) TANDEM_TRY(pipeline_.receive());
  return 1e9 * frames / static_cast<double>(time_since(start));
}

}  // namespace tandem::command
