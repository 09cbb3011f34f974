#include "runtime/opencl/packing.h"

#include <algorithm>
#include <vector>

#include "runtime/opencl/launcher.h"

namespace tandem::opencl {
namespace {

using Buffers = std::vector<Handle<cl_mem>>;

bool fits(const Variant& variant, Chain group, const Traits& traits) {
  return variant.fit({group, traits, variant.tile}) != Fit::none &&
         (variant.length ? variant.length(group) : 1) == std::ssize(group);
}

Recipe recipe_of(const Variant& variant, Chain group, const Traits& traits) {
  Recipe recipe;
  variant.write({group, traits, variant.tile}, recipe);
  return recipe;
}

class Planned final : public PlannedKernel {
 public:
  Planned(Buffers tables, std::vector<Launcher> launchers, size_t scratch_bytes, int64_t rows)
      : tables_(std::move(tables)), launchers_(std::move(launchers)), scratch_bytes_(scratch_bytes), rows_(rows) {}

  size_t scratch_bytes() const override { return scratch_bytes_; }

  Status run(Stream& stream, const Bindings& bindings, Window window) override {
    if (window.size() <= 0) return {};
    for (Launcher& launcher : launchers_)
      TANDEM_TRY(launcher.run(static_cast<Queue&>(stream), bindings, window, rows_));
    return {};
  }

 private:
  Buffers tables_;
  std::vector<Launcher> launchers_;
  size_t scratch_bytes_;
  int64_t rows_;
};

class Packed final : public PackedKernel {
 public:
  Packed(Workshop& workshop, const Variant& variant, Buffers constants)
      : workshop_(workshop), variant_(variant), constants_(std::move(constants)) {}

  Result<std::unique_ptr<PlannedKernel>> plan(Chain group) const override {
    Device& device = workshop_.device;
    TANDEM_ASSIGN(const Variant* variant, variant_for(group));
    const Recipe recipe = recipe_of(*variant, group, device.traits());
    Buffers tables;
    for (const std::vector<int32_t>& values : recipe.tables) {
      TANDEM_ASSIGN(tables.emplace_back(), device.upload(values.data(), values.size() * sizeof(int32_t)));
    }
    std::vector<Launcher> launchers;
    for (const Launch& launch : recipe.launches) {
      if (launch.uses_only_constants()) continue;
      TANDEM_ASSIGN(Launcher launcher, Launcher::make(device, workshop_.programs, launch, {constants_, tables}));
      launchers.push_back(std::move(launcher));
    }
    return std::make_unique<Planned>(std::move(tables), std::move(launchers), recipe.scratch_bytes,
                                     output_rows(group.back()));
  }

 private:
  /// A variant that new shapes no longer fit gives way to another, provided that it packed nothing.
  Result<const Variant*> variant_for(Chain group) const {
    const Traits& traits = workshop_.device.traits();
    if (fits(variant_, group, traits)) return &variant_;
    if (!constants_.empty() || group.size() > 1) {
      return unsupported("the OpenCL kernel ", variant_.name, " cannot be resized to ", group[0].input());
    }
    TANDEM_ASSIGN(const Selection selection, select_variant(group, traits, 0));
    return find_variant(selection.kernel);
  }

  Workshop& workshop_;
  const Variant& variant_;
  Buffers constants_;
};

Status run_once(Workshop& workshop, const Launch& launch, const Buffers& constants) {
  TANDEM_ASSIGN(Launcher launcher,
                Launcher::make(workshop.device, workshop.programs, launch, {.constants = constants}));
  const std::lock_guard lock(workshop.setup_mutex);
  TANDEM_TRY(launcher.run(*workshop.setup, {}, {0, 1}, 1));
  return workshop.setup->finish();
}

bool is_read_by_runs(const Recipe& recipe, size_t constant) {
  const auto is_it = [constant](Region region) {
    return region.kind == Region::Kind::constant && region.index == constant;
  };
  return std::ranges::any_of(recipe.launches, [&is_it](const Launch& launch) {
    return !launch.uses_only_constants() && std::ranges::any_of(launch.tensors, is_it);
  });
}

}  // namespace

Result<std::unique_ptr<PackedKernel>> pack_variant(Workshop& workshop, const Variant& variant, Chain group) {
  Device& device = workshop.device;
  if (!fits(variant, group, device.traits())) {
    return invalid("the OpenCL kernel ", variant.name, " was not selected for ", name_of(*group[0].op));
  }
  const Recipe recipe = recipe_of(variant, group, device.traits());
  Buffers constants;
  for (const auto& [values, bytes] : recipe.constants) {
    TANDEM_ASSIGN(constants.emplace_back(),
                  values != nullptr ? device.upload(values, bytes) : device.create_buffer(bytes, CL_MEM_READ_WRITE));
  }
  for (const Launch& launch : recipe.launches) {
    TANDEM_TRY(launch.uses_only_constants() ? run_once(workshop, launch, constants)
                                            : workshop.programs.program(launch.kernel, launch.options).status());
  }
  for (size_t index = 0; index < constants.size(); ++index) {
    if (!is_read_by_runs(recipe, index)) constants[index].reset();
  }
  return std::make_unique<Packed>(workshop, variant, std::move(constants));
}

}  // namespace tandem::opencl
