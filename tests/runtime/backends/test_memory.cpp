#include "tests/runtime/backends/test_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <map>

#include "core/errors.h"
#include "core/integers.h"

namespace tandem::test {

std::shared_ptr<std::byte> guarded_copy(const Bytes& bytes, bool guard_front) {
  // Mapping is slow under emulation, so regions are used again.
  static auto& spare = *new std::multimap<size_t, std::byte*>;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t size = std::bit_ceil(std::max(bytes.size(), page));
  std::byte* region = nullptr;
  if (const auto found = spare.find(size); found != spare.end()) {
    region = found->second;
    spare.erase(found);
  } else {
    void* mapped = mmap(nullptr, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    region = static_cast<std::byte*>(mapped) + page;
    if (mapped == MAP_FAILED || mprotect(region, size, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  }
  std::byte* start = guard_front ? region : region + size - bytes.size();
  std::ranges::copy(bytes, start);
  return {start, [size, region](std::byte* /*start*/) { spare.emplace(size, region); }};
}

Result<PlacedTensor> PlacedTensor::make(Backend& backend, Stream& stream, const TensorInfo& info, const Bytes& values,
                                        Placement placement) {
  const bool host = backend.uses_host_memory();
  const size_t margin = round_up<size_t>(256, backend.alignment());
  PlacedTensor tensor;
  tensor.before_ =
      host && placement.guard_front ? 0 : margin + (!host && placement.misaligned ? size_of(info.type) : 0);
  tensor.after_ = host && !placement.guard_front ? 0 : margin;
  const bool pitched = placement.pitched && info.shape.rank() > 1;
  tensor.rows_ = pitched ? info.shape[0] : 1;
  tensor.row_bytes_ = values.size() / tensor.rows_;
  tensor.pitch_ = tensor.row_bytes_ + (pitched ? (1 + values.size() % 7) * size_of(info.type) : 0);

  const Bytes image = tensor.surround(values);
  if (host) {
    tensor.memory_ = guarded_copy(image, placement.guard_front);
    tensor.start_ = {.memory = tensor.memory_.get()};
    tensor.binding_ = {.memory = tensor.memory_.get(), .offset = tensor.before_};
  } else {
    TANDEM_ASSIGN(std::unique_ptr<Buffer> buffer, backend.allocate(image.size(), MemoryKind::device));
    tensor.start_ = buffer->at(0);
    tensor.binding_ = buffer->at(tensor.before_);
    tensor.memory_ = std::move(buffer);
    TANDEM_TRY(stream.write(image.data(), tensor.start_, image.size()));
    TANDEM_TRY(stream.finish());
  }
  if (pitched) tensor.binding_.pitch = tensor.pitch_;
  return tensor;
}

Result<Bytes> PlacedTensor::read(Stream& stream) const {
  Bytes values(rows_ * row_bytes_);
  Bytes image = surround(values);
  TANDEM_TRY(stream.read(start_, image.data(), image.size()));
  TANDEM_TRY(stream.finish());
  for (size_t row = 0; row < rows_; ++row)
    std::copy_n(image.data() + before_ + row * pitch_, row_bytes_, values.data() + row * row_bytes_);
  if (!same(image, surround(values))) return invalid("bytes outside the tensor were written");
  return values;
}

Bytes PlacedTensor::surround(const Bytes& values) const {
  Bytes image(before_ + (rows_ - 1) * pitch_ + row_bytes_ + after_, kUntouched);
  for (size_t row = 0; row < rows_; ++row)
    std::copy_n(values.data() + row * row_bytes_, row_bytes_, image.data() + before_ + row * pitch_);
  return image;
}

}  // namespace tandem::test
