#include "tools/command/workload.h"

#include <algorithm>
#include <random>

#include "tandem/inspection.h"
#include "tools/command/text.h"

namespace tandem::command {
namespace {

constexpr int kDepth = 16;

/// Floats lie in [-1, 1) and narrow integers anywhere. Wide ones are 0 or 1, because they are often indices.
Status fill_randomly(const Tensor& tensor, std::minstd_rand& random) {
  const DataType type = tensor.info().type;
  if (type == DataType::u8 || type == DataType::i8 || type == DataType::i16) {
    std::generate_n(tensor.data<uint8_t>(), tensor.info().bytes(), [&] { return static_cast<uint8_t>(random() >> 8); });
    return {};
  }
  std::vector<float> values(static_cast<size_t>(tensor.info().shape.elements()) * (type == DataType::c64 ? 2 : 1));
  for (float& value : values) {
    const float fraction = static_cast<float>(random() >> 7) * 0x1p-24F;
    value = type == DataType::f32 || type == DataType::f16 ? 2 * fraction - 1 : fraction;
  }
  return write_real_values(tensor, values);
}

}  // namespace

Status seed_inputs(const Model& model, const Runner& runner) {
  std::minstd_rand random;
  for (size_t i = 0; i < model.inputs().size(); ++i) TANDEM_TRY(fill_randomly(*runner.input(i), random));
  return {};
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
  const Stopwatch stopwatch;
  for (int frame = 0; frame < frames; ++frame) {
    if (frame >= kDepth) TANDEM_TRY(pipeline_.receive());
    TANDEM_TRY(pipeline_.submit(inputs_, outputs_[frame % kDepth]));
  }
  while (pipeline_.in_flight() > 0) TANDEM_TRY(pipeline_.receive());
  return 1000.0 * frames / stopwatch.milliseconds();
}

}  // namespace tandem::command
