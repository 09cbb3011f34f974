// The command's readers of .npy files, images and labels, and its printing.

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#include <stb/stb_image_write.h>

#include "tests/support/helpers.h"
#include "tools/command/image.h"
#include "tools/command/labels.h"
#include "tools/command/npy.h"
#include "tools/command/terminal.h"

namespace tandem::test {
namespace {

using namespace command;
using namespace std::string_literals;
using Pixels = std::vector<uint8_t>;

template <class T>
std::string npy(const std::string& type, const std::string& shape, const std::vector<T>& values, bool fortran = false,
                char version = 1) {
  const std::string header =
      "{'descr': '" + type + "', 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': " + shape + ", }\n";
  std::string file = "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size());
  file += std::string(version == 1 ? 1 : 3, '\0') + header;
  for (const T& value : values) {
    const auto* first = reinterpret_cast<const char*>(&value);
    file.append(first, sizeof value);
    if (type[0] == '>') std::reverse(file.end() - sizeof value, file.end());
  }
  return file;
}

TEST(Npy, EveryFormGivesTheSameTensor) {
  const Floats values{1, 2, 3, 4, 5, 6};
  const std::vector<double> wide{1, 2, 3, 4, 5, 6};
  const std::string files[] = {
      npy("<f4", "(1, 2, 3)", values),
      npy("<f4", "(2L, 3L)", values),
      npy(">f4", "(2, 3)", values, false, 2),
      npy("<f8", "(1,2,3,)", wide, false, 3),
      npy(">f8", "(2, 3)", wide),
      npy("<f4", "(1, 2, 3)", Floats{1, 4, 2, 5, 3, 6}, true),
      npy_header(f32({1, 2, 3})).append(reinterpret_cast<const char*>(values.data()), 24),
  };
  for (const std::string& file : files) {
    const Tensor tensor = must(Tensor::allocate(f32({1, 2, 3})));
    must(read_npy(file, tensor));
    EXPECT_EQ(values_of(tensor), values) << "file " << &file - files;
    for (size_t size = 0; size < file.size(); ++size) EXPECT_FALSE(read_npy(file.substr(0, size), tensor).ok());
  }
  const Tensor narrow = must(Tensor::allocate({DataType::i8, {2}}));
  must(read_npy(npy<int64_t>(">i8", "(2,)", {-128, 127}), narrow));
  EXPECT_EQ(values_of<int8_t>(narrow), (std::vector<int8_t>{-128, 127}));
}

TEST(Npy, WhatDoesNotConvertSafelyIsNamed) {
  const std::tuple<std::string, DataType, std::string_view> rows[] = {
      {npy<float>("<f4", "(2,)", {1, 2}), DataType::f32, "holds float32 [2]"},
      {npy<uint8_t>("|u1", "(1,)", {1}), DataType::i8, "holds uint8 [1]"},
      {npy<double>("<f8", "(1,)", {1}), DataType::u8, "holds float64 [1]"},
      {npy<double>("<f8", "(1,)", {1e300}), DataType::f32, "1e+300, which does not fit float32"},
      {npy<int64_t>("<i8", "(1,)", {256}), DataType::u8, "256, which does not fit uint8"},
      {npy<float>("|O", "(1,)", {1}), DataType::f32, "the NumPy type \"|O\""},
      {npy<float>("<f4", "(-1,)", {1}), DataType::f32, "damaged header"},
      {npy<float>("<f4", "(1,)", {1}, false, 4), DataType::f32, "version 4"},
  };
  for (const auto& [file, type, message] : rows)
    EXPECT_TRUE(fails_with(read_npy(file, must(Tensor::allocate({type, {1}}))), message));
}

enum class Encoding { png, bmp, jpeg };

std::string encode(Encoding encoding, int height, int width, const Pixels& pixels) {
  const auto append = [](void* file, void* data, int size) {
    static_cast<std::string*>(file)->append(static_cast<const char*>(data), size);
  };
  const int channels = static_cast<int>(pixels.size()) / (height * width);
  std::string file;
  if (encoding == Encoding::png) stbi_write_png_to_func(append, &file, width, height, channels, pixels.data(), 0);
  if (encoding == Encoding::bmp) stbi_write_bmp_to_func(append, &file, width, height, channels, pixels.data());
  if (encoding == Encoding::jpeg) stbi_write_jpg_to_func(append, &file, width, height, channels, pixels.data(), 100);
  return file;
}

template <class T = uint8_t>
std::vector<T> decoded(const std::string& file, const TensorInfo& info, const PixelScaling& scaling = {}) {
  const Tensor tensor = must(Tensor::allocate(info));
  must(read_image(file, scaling, tensor));
  return values_of<T>(tensor);
}

TensorInfo u8(const Shape& shape) { return {DataType::u8, shape}; }

/// The pixels of grey with alpha are as wide as those of 16-bit grey, so only the header need change.
std::string grey_16_bits(int width, const Pixels& high_and_low_bytes) {
  constexpr size_t kDepthAndColourType = 24;
  return encode(Encoding::png, 1, width, high_and_low_bytes).replace(kDepthAndColourType, 2, "\x10\0"s);
}

TEST(Images, AreConvertedResizedAndScaled) {
  const Pixels rgb{10, 10, 10, 200, 200, 200};
  for (const std::string& file :
       {encode(Encoding::png, 1, 2, rgb), encode(Encoding::bmp, 1, 2, rgb), encode(Encoding::png, 1, 2, {10, 200}),
        encode(Encoding::png, 1, 2, {10, 255, 200, 255}), grey_16_bits(2, {10, 10, 200, 200}),
        encode(Encoding::png, 1, 2, {10, 10, 10, 255, 200, 200, 200, 255})}) {
    EXPECT_EQ(decoded(file, u8({1, 1, 2, 3})), rgb);
    EXPECT_EQ(decoded(file, u8({1, 1, 2, 1})), (Pixels{10, 200}));
    EXPECT_EQ(decoded(file, u8({1, 3, 1, 2})), (Pixels{10, 200, 10, 200, 10, 200}));
  }
  const std::string ramp = encode(Encoding::png, 1, 2, {0, 100});
  EXPECT_EQ(decoded(ramp, u8({1, 1, 4, 1})), (Pixels{0, 25, 75, 100}));
  EXPECT_EQ(decoded(ramp, u8({1, 1, 1, 1})), Pixels{50});
  EXPECT_EQ(decoded(encode(Encoding::png, 1, 7, Pixels(7, 200)), u8({1, 1, 5, 1})), Pixels(5, 200));
  EXPECT_EQ(decoded<float>(ramp, f32({1, 1, 3}), {{10, 20, 30}, {10}}), (Floats{4, 3, 2}));
  EXPECT_EQ(decoded<int8_t>(ramp, {DataType::i8, {1, 2, 1}, Quantization(0.5F, -3)}, {{0}, {2}}),
            (std::vector<int8_t>{-3, 97}));
  EXPECT_TRUE(fails_with(read_image(ramp, {}, must(Tensor::allocate(u8({1, 640})))), "not the shape of one"));
}

TEST(Images, AreTurnedUpright) {
  const std::string jpeg = encode(Encoding::jpeg, 2, 3, {0, 40, 80, 120, 160, 200});
  const Pixels stored = decoded(jpeg, u8({2, 3}));
  const std::array<std::array<int, 6>, 8> orders{{{0, 1, 2, 3, 4, 5},
                                                  {2, 1, 0, 5, 4, 3},
                                                  {5, 4, 3, 2, 1, 0},
                                                  {3, 4, 5, 0, 1, 2},
                                                  {0, 3, 1, 4, 2, 5},
                                                  {3, 0, 4, 1, 5, 2},
                                                  {5, 2, 4, 1, 3, 0},
                                                  {2, 5, 1, 4, 0, 3}}};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    Pixels expected;
    for (const int index : orders[orientation - 1]) expected.push_back(stored[index]);
    for (const std::string& tiff : {"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + orientation + "\0\0"s,
                                    "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"s + orientation + "\0\0\0"s}) {
      std::string file = jpeg;
      file.insert(2, "\xff\xe1\0\x1e"s + "Exif\0\0"s + tiff);
      EXPECT_EQ(decoded(file, u8(orientation < 5 ? Shape{2, 3} : Shape{3, 2})), expected) << int{orientation};
    }
  }
}

TEST(Images, AreRefusedWhenTruncated) {
  for (const Encoding encoding : {Encoding::png, Encoding::bmp, Encoding::jpeg}) {
    const std::string file = encode(encoding, 4, 4, Pixels(48, 9));
    for (size_t size = 0; size < file.size() - (encoding == Encoding::png ? 12 : 0); ++size) {
      ASSERT_FALSE(read_image(file.substr(0, size), {}, must(Tensor::allocate(u8({4, 4})))).ok()) << size;
    }
  }
}

TEST(Labels, EveryFormGivesTheSameList) {
  using Labels = std::vector<std::string>;
  for (const std::string_view file :
       {"background\ncat\ngreat dane\n", "\ufeffbackground\r\ncat\r\ngreat dane\r\n\r\n",
        "0 background\n2  great dane\n1\tcat\n", "0: background\n1: cat\n2: great dane", "1,cat\n2,great dane\n"}) {
    Labels labels = must(read_labels(file, 3));
    if (labels[0] == "class 0") labels[0] = "background";
    EXPECT_EQ(labels, (Labels{"background", "cat", "great dane"})) << file;
  }
  EXPECT_EQ(must(read_labels("background\ncat\ndog", 2)), (Labels{"cat", "dog"}));
  EXPECT_EQ(must(read_labels("1 cat\n2 dog", 2)), (Labels{"cat", "dog"}));
  EXPECT_EQ(must(read_labels("0\n1", 2)), (Labels{"0", "1"}));
  EXPECT_EQ(must(read_labels("5 euros\n10 euros", 2)), (Labels{"5 euros", "10 euros"}));
  EXPECT_TRUE(fails_with(read_labels("a\nb\nc", 2).status(), "3 labels, but the model has 2 classes"));
  EXPECT_TRUE(fails_with(read_labels("background\na", 3).status(), "2 labels, but the model has 3 classes"));
  EXPECT_TRUE(fails_with(read_labels("\n", 1).status(), "no labels"));
  EXPECT_TRUE(fails_with(read_labels("\xff\xfe"
                                     "a\0"s,
                                     1)
                             .status(),
                         "not UTF-8"));
}

TEST(Labels, OnlyImageNetsGainABackgroundClass) {
  for (const std::string_view file : {"cat\ndog\n", "0 cat\n1 dog\n"}) {
    EXPECT_TRUE(fails_with(read_labels(file, 3).status(), "2 labels, but the model has 3 classes")) << file;
  }
  std::string others;
  for (int i = 1; i < 1000; ++i) others += "\nkind " + std::to_string(i);
  const std::vector<std::string> shifted = must(read_labels("tench" + others, 1001));
  EXPECT_EQ(shifted[0], "background");
  EXPECT_EQ(shifted[1], "tench");
  EXPECT_EQ(must(read_labels("tench" + others, 1000))[0], "tench");
  EXPECT_TRUE(fails_with(read_labels("background" + others, 1001).status(), "1000 labels, but the model has 1001"));
}

TEST(Terminal, ShowsControlsAsText) {
  EXPECT_EQ(printable("caf\xc3\xa9 \xe7\x8c\xab"), "caf\xc3\xa9 \xe7\x8c\xab");
  EXPECT_EQ(printable("\x1b[2J\n\xc2\x9b\xff\xe7"), "\\x1b[2J\\x0a\\xc2\\x9b\\xff\\xe7");
}

}  // namespace
}  // namespace tandem::test
