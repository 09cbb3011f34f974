#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "tandem/tandem.h"

namespace tandem::test {

/// A failure ends the test with its message.
inline void must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T must(Result<T> result) {
  must(result.status());
  return *std::move(result);
}

inline ::testing::AssertionResult contains(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "\"" << text << "\" lacks \"" << part << "\"";
}

inline ::testing::AssertionResult fails_with(const Status& status, std::string_view part) {
  return status.ok() ? ::testing::AssertionFailure() << "it succeeded" : contains(status.message(), part);
}

template <class T>
Tensor tensor_of(const TensorInfo& info, const std::vector<T>& values) {
  Tensor tensor = must(Tensor::allocate(info));
  if (values.size() * sizeof(T) != info.bytes()) throw std::logic_error("the values do not fill " + to_string(info));
  std::ranges::copy(values, tensor.data<T>());
  return tensor;
}

using Floats = std::vector<float>;

inline TensorInfo f32(const Shape& shape) { return {DataType::f32, shape}; }
inline Tensor floats(const Shape& shape, const Floats& values) { return tensor_of(f32(shape), values); }

template <class T = float>
std::vector<T> values_of(const Tensor& tensor) {
  const size_t count = tensor.info().bytes() / sizeof(T);
  return {tensor.data<T>(), tensor.data<T>() + count};
}

/// The first output of a model of one float input.
inline Floats run_once(const Model& model, const Floats& input) {
  Runner runner = must(Runner::create(model));
  const Tensor output = must(runner.output(0));
  must(runner.run({floats(model.inputs()[0].info.shape, input)}, {output}));
  return values_of(output);
}

inline Context new_context() { return must(Context::create({.threads = 2})); }

}  // namespace tandem::test
