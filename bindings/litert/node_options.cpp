#include "bindings/litert/node_options.h"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "core/integers.h"

namespace tandem::delegate {
namespace {

using namespace tflite;
using enum BuiltinOperator;

/// How a field is stored in the interpreter's struct, and then in a table.
enum class Form : uint8_t {
  end,
  word,    ///< An int or a float in both.
  flag,    ///< A bool in both.
  choice,  ///< An enum, and then a byte.
  mode,    ///< The same, but the struct's values start with one for "unknown".
  list,    ///< Room for kLongestList ints followed by their count, and then a vector.
  blob,    ///< A pointer and a size, which older releases' structs end before, and then a vector of bytes.
};
constexpr int32_t kLongestList = 8;

struct Field {
  Form form = Form::end;
  /// In the table's vtable. The struct's field is passed over if this is 0.
  flatbuffers::voffset_t place = 0;
};

struct Layout {
  Options type;
  /// The struct's leading fields, in its order.
  std::array<Field, 8> fields;
};

template <class Table, class... Fields>
constexpr Layout layout(Fields... fields) {
  return {OptionsTraits<Table>::enum_value, {fields...}};
}

constexpr Field word(flatbuffers::voffset_t place = 0) { return {Form::word, place}; }
constexpr Field flag(flatbuffers::voffset_t place = 0) { return {Form::flag, place}; }
constexpr Field choice(flatbuffers::voffset_t place) { return {Form::choice, place}; }
constexpr Field mode(flatbuffers::voffset_t place) { return {Form::mode, place}; }
constexpr Field list(flatbuffers::voffset_t place) { return {Form::list, place}; }
constexpr Field blob(flatbuffers::voffset_t place) { return {Form::blob, place}; }

template <class T, class... Fields>
constexpr Layout sliding(Fields... rest) {
  return layout<T>(mode(T::VT_PADDING), word(T::VT_STRIDE_W), word(T::VT_STRIDE_H), rest...);
}

/// Gives a row the short name T for its table.
#define TANDEM_ROW(Table, maker, ...) \
  [] {                                \
    using T = Table;                  \
    return maker<T>(__VA_ARGS__);     \
  }()

// A row has every field that schema.fbs does not deprecate, so that a mapping sees what it would in a file.
// clang-format off
constexpr Layout kPool =
    TANDEM_ROW(Pool2DOptions, sliding, word(T::VT_WINDOW_W), word(T::VT_WINDOW_H), choice(T::VT_ACTIVATION));
constexpr Layout kReducer = TANDEM_ROW(ReducerOptions, layout, flag(T::VT_KEEP_DIMS));

constexpr struct Row {
  BuiltinOperator code;
  Layout layout;
} kRows[] = {
    {CONV_2D, TANDEM_ROW(Conv2DOptions, sliding,
        choice(T::VT_ACTIVATION), word(T::VT_DILATION_W), word(T::VT_DILATION_H))},
    {DEPTHWISE_CONV_2D, TANDEM_ROW(DepthwiseConv2DOptions, sliding,
        word(), choice(T::VT_ACTIVATION), word(T::VT_DILATION_W), word(T::VT_DILATION_H))},
    {CONV_3D, TANDEM_ROW(Conv3DOptions, sliding,
        word(T::VT_STRIDE_D), word(T::VT_DILATION_W), word(T::VT_DILATION_H), word(T::VT_DILATION_D),
        choice(T::VT_ACTIVATION))},
    {TRANSPOSE_CONV, TANDEM_ROW(TransposeConvOptions, sliding, choice(T::VT_ACTIVATION))},
    {FULLY_CONNECTED, TANDEM_ROW(FullyConnectedOptions, layout,
        choice(T::VT_ACTIVATION), choice(T::VT_WEIGHTS_FORMAT), flag(T::VT_KEEP_DIMS), flag(), word(),
        blob(T::VT_QUANTIZATION_SCHEME))},
    {BATCH_MATMUL, TANDEM_ROW(BatchMatMulOptions, layout, flag(T::VT_TRANSPOSE_LEFT), flag(T::VT_TRANSPOSE_RIGHT))},
    {UNIDIRECTIONAL_SEQUENCE_LSTM, TANDEM_ROW(SequenceLstmOptions, layout,
        choice(T::VT_ACTIVATION), word(T::VT_CELL_CLIP), word(T::VT_PROJECTION_CLIP), flag(T::VT_TIME_MAJOR), flag(),
        flag(T::VT_DIAGONAL_RECURRENT_WEIGHTS))},

    {AVERAGE_POOL_2D, kPool}, {MAX_POOL_2D, kPool}, {L2_POOL_2D, kPool},
    {MEAN, kReducer}, {SUM, kReducer}, {REDUCE_PROD, kReducer}, {REDUCE_MAX, kReducer}, {REDUCE_MIN, kReducer},
    {REDUCE_ANY, kReducer}, {REDUCE_ALL, kReducer},

    {ADD,              TANDEM_ROW(AddOptions,           layout, choice(T::VT_ACTIVATION))},
    {SUB,              TANDEM_ROW(SubOptions,           layout, choice(T::VT_ACTIVATION))},
    {MUL,              TANDEM_ROW(MulOptions,           layout, choice(T::VT_ACTIVATION))},
    {DIV,              TANDEM_ROW(DivOptions,           layout, choice(T::VT_ACTIVATION))},
    {L2_NORMALIZATION, TANDEM_ROW(L2NormOptions,        layout, choice(T::VT_ACTIVATION))},
    {SOFTMAX,          TANDEM_ROW(SoftmaxOptions,       layout, word(T::VT_BETA))},
    {LEAKY_RELU,       TANDEM_ROW(LeakyReluOptions,     layout, word(T::VT_ALPHA))},
    {GELU,             TANDEM_ROW(GeluOptions,          layout, flag(T::VT_APPROXIMATE))},

    {RESHAPE,          TANDEM_ROW(ReshapeOptions,       layout, list(T::VT_NEW_SHAPE))},
    {SQUEEZE,          TANDEM_ROW(SqueezeOptions,       layout, list(T::VT_AXES))},
    {CONCATENATION,    TANDEM_ROW(ConcatenationOptions, layout, word(T::VT_AXIS), choice(T::VT_ACTIVATION))},
    {PACK,             TANDEM_ROW(PackOptions,          layout, word(), word(T::VT_AXIS))},
    {UNPACK,           TANDEM_ROW(UnpackOptions,        layout, word(), word(T::VT_AXIS))},
    {GATHER,           TANDEM_ROW(GatherOptions,        layout, word(T::VT_AXIS), word(T::VT_BATCH_AXES))},
    {SPACE_TO_DEPTH,   TANDEM_ROW(SpaceToDepthOptions,  layout, word(T::VT_BLOCK))},
    {DEPTH_TO_SPACE,   TANDEM_ROW(DepthToSpaceOptions,  layout, word(T::VT_BLOCK))},
    {MIRROR_PAD,       TANDEM_ROW(MirrorPadOptions,     layout, mode(T::VT_MODE))},
    {STRIDED_SLICE,    TANDEM_ROW(StridedSliceOptions,  layout,
        word(T::VT_BEGIN_MASK), word(T::VT_END_MASK), word(T::VT_ELLIPSIS_MASK), word(T::VT_NEW_AXIS_MASK),
        word(T::VT_SHRINK_AXIS_MASK), flag(T::VT_END_IS_OFFSET))},
    {RESIZE_BILINEAR,  TANDEM_ROW(ResizeBilinearOptions, layout,
        flag(T::VT_ALIGN_CORNERS), flag(T::VT_HALF_PIXEL_CENTRES))},
    {RESIZE_NEAREST_NEIGHBOR, TANDEM_ROW(ResizeNearestOptions, layout,
        flag(T::VT_ALIGN_CORNERS), flag(T::VT_HALF_PIXEL_CENTRES))},
};
// clang-format on
#undef TANDEM_ROW

/// Reads a C struct's fields in turn.
class StructReader {
 public:
  explicit StructReader(const void* fields) : fields_(static_cast<const std::byte*>(fields)) {}

  template <class T>
  T next() {
    T value;
    offset_ = round_up(offset_, alignof(T));
    std::memcpy(&value, fields_ + offset_, sizeof value);
    offset_ += sizeof value;
    return value;
  }

  /// Whether a T can follow. The interpreter has the struct from malloc(), which may round its size up.
  template <class T>
  bool has_room_for() const {
    return round_up(offset_, alignof(T)) + sizeof(T) <= malloc_usable_size(const_cast<std::byte*>(fields_));
  }

 private:
  const std::byte* fields_;
  size_t offset_ = 0;
};

/// Mappings ask only whether a blob is empty, so one byte stands for any more. The pointer is never followed: past the
/// end of an older struct it would be anything, and the worst that can do is leave the node to the interpreter.
size_t blob_length(StructReader& reader) {
  struct Blob {
    const void* bytes;
    int32_t size;
  };
  if (!reader.has_room_for<Blob>()) return 0;
  const auto [bytes, size] = reader.next<Blob>();
  return bytes != nullptr && size != 0 ? 1 : 0;
}

/// The field's value for the table: for a list or a blob, the offset of a vector that this adds.
int32_t read_field(Form form, StructReader& reader, flatbuffers::FlatBufferBuilder& out) {
  if (form == Form::flag) return reader.next<uint8_t>();
  if (form == Form::blob) return static_cast<int32_t>(out.CreateVector(std::vector<uint8_t>(blob_length(reader))).o);
  if (form != Form::list) return reader.next<int32_t>() - (form == Form::mode ? 1 : 0);
  const auto values = reader.next<std::array<int32_t, kLongestList>>();
  const int32_t count = std::clamp(reader.next<int32_t>(), 0, kLongestList);
  return static_cast<int32_t>(out.CreateVector(values.data(), count).o);
}

}  // namespace

NodeOptions convert_options(BuiltinOperator code, const void* fields) {
  const Row* const row = std::ranges::find(kRows, code, &Row::code);
  if (row == std::end(kRows) || fields == nullptr) return {};
  const auto& all = row->layout.fields;
  const std::span<const Field> used(all.begin(), std::ranges::find(all, Form::end, &Field::form));

  // A vector cannot be added inside a table, so all is read first.
  flatbuffers::FlatBufferBuilder out(128);
  StructReader reader(fields);
  std::vector<int32_t> values;
  for (const Field field : used) values.push_back(read_field(field.form, reader, out));

  out.ForceDefaults(true);
  const flatbuffers::uoffset_t start = out.StartTable();
  for (size_t i = 0; i < used.size(); ++i) {
    const auto [form, place] = used[i];
    if (place == 0) continue;
    if (form == Form::list || form == Form::blob) {
      out.AddOffset(place, flatbuffers::Offset<void>(static_cast<flatbuffers::uoffset_t>(values[i])));
    } else if (form == Form::word) {
      out.AddElement<int32_t>(place, values[i], 0);
    } else {
      out.AddElement<int8_t>(place, static_cast<int8_t>(values[i]), 0);
    }
  }
  out.Finish(flatbuffers::Offset<void>(out.EndTable(start)));
  return {row->layout.type, {out.GetBufferPointer(), out.GetBufferPointer() + out.GetSize()}};
}

}  // namespace tandem::delegate
