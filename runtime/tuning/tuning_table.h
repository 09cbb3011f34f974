#pragma once

// Which kernel was fastest for which layer on which GPU. docs/internals/opencl.md gives the format of its file.

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "core/operation.h"

namespace tandem {

/// The key of a layer in the table: its operator, types, shapes and whatever else its speed depends on, as text. Making
/// one does not allocate.
class LayerName {
 public:
  explicit LayerName(Chain chain);
  std::string_view text() const { return {text_.data(), size_}; }

 private:
  void add(std::string_view text);
  void add(const TensorInfo& info);

  std::array<char, 256> text_{};
  size_t size_ = 0;
};

class TuningTable {
 public:
  static constexpr size_t kLargestFile = 16 << 20;

  /// From the broadest to the narrowest: the maker, family, model and driver.
  using Device = std::array<std::string, 4>;

  struct Choice {
    std::string kernel;
    int32_t work_group = 0;
    int32_t split_k = 0;
    bool operator==(const Choice&) const = default;
  };

  /// Fails as unsupported if the text is of a later version, and otherwise names the line.
  static Result<TuningTable> parse(std::string_view text);
  std::string text() const;
  /// Replaces any character that the file's format cannot hold.
  static Device device(std::string_view maker, std::string_view family, std::string_view model,
                       std::string_view driver);

  /// The choice of the most similar device that has one, which is at least of the same maker. Null if there is none.
  const Choice* find(const Device& device, std::string_view layer) const;
  bool has(const Device& device, std::string_view layer) const;
  /// Whether a device of the same maker has this kernel for any layer.
  bool names(const Device& device, std::string_view kernel) const;
  void set(const Device& device, std::string_view layer, Choice choice);
  /// Takes over the other's choices, for every device or for `only` that one.
  void update(const TuningTable& other, const Device* only = nullptr);

 private:
  std::map<Device, std::map<std::string, Choice, std::less<>>> devices_;
};

}  // namespace tandem
