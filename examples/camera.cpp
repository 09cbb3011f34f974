// camera MODEL streams NV21 frames through the bundled digit classifier, with several in flight at once.

#include <algorithm>
#include <array>
#include <vector>

#include "must.h"
#include "tandem/tandem.h"

using namespace tandem;

namespace {

constexpr int kWidth = 320, kHeight = 240, kRowBytes = 384, kMargin = (kWidth - kHeight) / 2;
constexpr int kFrames = 12, kDepth = 3;
const TensorInfo kLuma{DataType::u8, {kHeight, kWidth}}, kChroma{DataType::u8, {kHeight / 2, kWidth / 2, 2}};

/// Stands in for a camera, which sees 0, 1, 7, 0... in white on black. Its rows are padded, as most cameras' are.
void capture(int frame, std::vector<uint8_t>& nv21) {
  constexpr uint8_t kGlyphs[][8] = {{0x18, 0x3c, 0x24, 0x24, 0x24, 0x24, 0x3c, 0x18},
                                    {0x18, 0x18, 0x38, 0x18, 0x18, 0x18, 0x18, 0x18},
                                    {0x3e, 0x06, 0x0c, 0x3e, 0x18, 0x18, 0x30, 0x30}};
  nv21.assign(kRowBytes * kHeight * 3 / 2, 128);
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kHeight; ++x) {
      const bool is_lit = (kGlyphs[frame % 3][y * 8 / kHeight] << x * 8 / kHeight & 0x80) != 0;
      nv21[y * kRowBytes + kMargin + x] = is_lit ? 255 : 0;
    }
  }
}

/// From a frame's middle square to the classifier's input. PrepareFrame alone does this for a model that takes RGB.
Graph frame_to_grey(const TensorInfo& input) {
  const PrepareFrame prepare{.crop = {.left = kMargin, .width = kHeight, .height = kHeight},
                             .height = input.shape[1],
                             .width = input.shape[2],
                             .mean = {127.5F, 127.5F, 127.5F},
                             .deviation = {127.5F, 127.5F, 127.5F}};
  Graph graph;
  const TensorId rgb =
      graph.add(prepare, {graph.input("luma", kLuma), graph.input("chroma", kChroma)}, {{DataType::f32}});
  const TensorId grey = graph.add(Reduce{.kind = ReduceKind::mean, .axes = 1 << 3, .keep_dims = true}, {rgb});
  graph.output("grey", graph.add(Quantize{}, {grey}, {input}));
  return graph;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) must(Status(StatusCode::invalid_argument, "usage: camera digits_i8.tflite"));
  const Context context = must(Context::create());
  const Model classifier = must(Model::load(context, argv[1]));
  const TensorInfo &input = classifier.inputs()[0].info, &output = classifier.outputs()[0].info;
  Runner prepare = must(Runner::create(must(Model::create(context, frame_to_grey(input), {BackendKind::cpu}))));

  // Each frame in flight has tensors of its own.
  std::array<Tensor, kDepth> images, scores;
  for (Tensor& image : images) image = must(Tensor::allocate(input));
  for (Tensor& score : scores) score = must(Tensor::allocate(output));
  Pipeline pipeline = must(Pipeline::create(classifier, kDepth));

  int received = 0;
  const auto receive = [&] {
    must(pipeline.receive());
    const int8_t* score = scores[received++ % kDepth].data<int8_t>();
    std::printf("%td ", std::max_element(score, score + output.bytes()) - score);
  };
  std::vector<uint8_t> nv21;
  for (int frame = 0; frame < kFrames; ++frame) {
    if (pipeline.in_flight() == kDepth) receive();
    capture(frame, nv21);
    const size_t strides[] = {kRowBytes};
    const Tensor luma = must(Tensor::wrap(kLuma, nv21.data(), strides));
    const Tensor chroma = must(Tensor::wrap(kChroma, &nv21[kRowBytes * kHeight], strides));
    must(prepare.run({luma, chroma}, {images[frame % kDepth]}));
    must(pipeline.submit({images[frame % kDepth]}, {scores[frame % kDepth]}));
  }
  while (pipeline.in_flight() > 0) receive();
  std::puts("");
}
