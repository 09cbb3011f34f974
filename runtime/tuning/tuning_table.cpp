#include "runtime/tuning/tuning_table.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/errors.h"
#include "runtime/text.h"

namespace tandem {
namespace {

constexpr std::string_view kFormat = "tandem-tuning ", kVersion = "1", kDevice = "device ", kEnd = "end";
constexpr int32_t kLargestSize = 1024;

/// Removes the text up to the first `separator`, or all of it, and returns that trimmed.
std::string_view take(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return trimmed(field);
}

bool parse_size(std::string_view text, int32_t& size) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  return error == std::errc() && end == text.data() + text.size() && size >= 0 && size <= kLargestSize;
}

bool parse_choice(std::string_view text, TuningTable::Choice& choice) {
  choice.kernel = take(text, ' ');
  return parse_size(take(text, ' '), choice.work_group) && parse_size(text, choice.split_k);
}

}  // namespace

LayerName::LayerName(Chain chain) {
  // A convolution that follows may become part of the same kernel.
  const bool has_pair = chain.size() > 1 && std::holds_alternative<DepthwiseConv2D>(*chain[0].op) &&
                        std::holds_alternative<Conv2D>(*chain[1].op);
  for (const Operation& operation : chain.first(has_pair ? 2 : 1)) {
    if (size_ > 0) add(" then ");
    add(name_of(*operation.op));
    for (size_t index = 0; index < 2; ++index) {
      if (operation.has_input(index)) add(operation.input(index));
    }
    add(" to");
    add(operation.output());
  }
}

void LayerName::add(std::string_view text) { size_ += text.copy(text_.data() + size_, text_.size() - size_); }

void LayerName::add(const TensorInfo& info) {
  add(" ");
  add(name_of(info.type));
  add("[");
  for (int axis = 0; axis < info.shape.rank(); ++axis) {
    if (axis > 0) add(",");
    std::array<char, 12> digits{};
    add({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), info.shape[axis]).ptr});
  }
  add("]");
}

Result<TuningTable> TuningTable::parse(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::string_view header = take(text, '\n');
  if (!header.starts_with(kFormat))
    return invalid("it is not a tuning file, which starts with \"", kFormat, kVersion, "\"");
  if (header.substr(kFormat.size()) != kVersion)
    return unsupported("the tuning file is from a later version of Tandem");

  TuningTable table;
  std::map<std::string, Choice, std::less<>>* layers = nullptr;
  for (int number = 2; !text.empty(); ++number) {
    std::string_view line = take(text, '\n');
    if (line == kEnd) {
      if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return table;
      return invalid("the tuning file goes on after its end, on line ", number);
    }
    const bool line_is_heading = line.starts_with(trimmed(kDevice));
    if (line.starts_with(kDevice) && std::ranges::count(line, ';') == 3) {
      line.remove_prefix(kDevice.size());
      Device device;
      for (std::string& field : device) field = take(line, ';');
      layers = &table.devices_[device];
    } else if (!line.empty()) {
      const std::string layer(take(line, '='));
      if (layers == nullptr || line_is_heading || !parse_choice(trimmed(line), (*layers)[layer])) {
        return invalid("line ", number, " of the tuning file is damaged");
      }
    }
  }
  return invalid("the tuning file is cut short");
}

std::string TuningTable::text() const {
  std::string text = concat(kFormat, kVersion, "\n");
  for (const auto& [device, layers] : devices_) {
    text += concat(kDevice, device[0], "; ", device[1], "; ", device[2], "; ", device[3], "\n");
    for (const auto& [layer, choice] : layers) {
      text += concat(layer, " = ", choice.kernel, " ", choice.work_group, " ", choice.split_k, "\n");
    }
  }
  return concat(text, kEnd, "\n");
}

TuningTable::Device TuningTable::device(std::string_view maker, std::string_view family, std::string_view model,
                                        std::string_view driver) {
  Device device{std::string(maker), std::string(family), std::string(model), std::string(driver)};
  for (std::string& field : device) {
    std::ranges::replace_if(field, [](char c) { return c == ';' || c == '\n'; }, ' ');
    field = std::string(trimmed(field));
  }
  return device;
}

const TuningTable::Choice* TuningTable::find(const Device& device, std::string_view layer) const {
  const Choice* best = nullptr;
  ptrdiff_t best_likeness = 0;
  for (const auto& [other, layers] : devices_) {
    const ptrdiff_t likeness = std::ranges::mismatch(device, other).in1 - device.begin();
    if (likeness <= best_likeness) continue;
    if (const auto entry = layers.find(layer); entry != layers.end()) {
      best = &entry->second;
      best_likeness = likeness;
    }
  }
  return best;
}

bool TuningTable::names(const Device& device, std::string_view kernel) const {
  for (const auto& [other, layers] : devices_) {
    for (const auto& [layer, choice] : layers) {
      if (choice.kernel == kernel && other[0] == device[0]) return true;
    }
  }
  return false;
}

bool TuningTable::has(const Device& device, std::string_view layer) const {
  const auto layers = devices_.find(device);
  return layers != devices_.end() && layers->second.contains(layer);
}

void TuningTable::set(const Device& device, std::string_view layer, Choice choice) {
  devices_[device][std::string(layer)] = std::move(choice);
}

void TuningTable::update(const TuningTable& other, const Device* only) {
  for (const auto& [device, layers] : other.devices_) {
    if (only != nullptr && device != *only) continue;
    for (const auto& [layer, choice] : layers) set(device, layer, choice);
  }
}

}  // namespace tandem
