#include "graph/plan.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/errors.h"
#include "graph/arena.h"

namespace tandem {
namespace {

/// Writes a plan's steps while following where each tensor is. Until lay_out(), the offset of a location in an arena is
/// the index of its block.
class Planner {
 public:
  Planner(ContextState& context, Plan& plan) : context_(context), plan_(plan), network_(*plan.network) {}

  Status run() {
    TANDEM_TRY(find_spaces());
    find_storage();
    for (size_t group = 0; group < plan_.groups.size(); ++group) add_compute(group);
    for (int32_t space = kHostSpace + 1; space < std::ssize(spaces_); ++space) {
      if (spaces_[space].busy) add_wait(space);
    }
    TANDEM_TRY(add_output_copies());
    return lay_out();
  }

 private:
  struct SpaceState {
    /// By storage.
    std::vector<Location> copies;
    std::vector<Block> blocks;
    /// Host memory that queued copies use, which must stay reserved until the next wait.
    std::vector<Location> in_flight;
    int32_t last_wait = -1;
    bool busy = false;
    bool flushed = true;
  };
  struct StorageState {
    /// Whether a kernel outside the space that computes it, or the caller, reads it.
    bool leaves = false;
    int32_t home = kHostSpace;
    /// The step that queued its copy to the host.
    int32_t download = -1;
  };

  int32_t now() const { return static_cast<int32_t>(plan_.steps.size()); }
  bool is_variable(TensorIndex tensor) const { return tensor != kAbsent && !network_.tensors[tensor].is_constant(); }
  size_t bytes_of(TensorIndex tensor) const { return network_.tensors[tensor].info.bytes(); }
  Location& on_host(TensorIndex storage) { return spaces_[kHostSpace].copies[storage]; }

  int32_t space_of(const Group& group) const {
    if (group.backend->uses_host_memory()) return kHostSpace;
    return static_cast<int32_t>(std::ranges::find(plan_.spaces, group.backend, &Space::backend) - plan_.spaces.begin());
  }

  Status find_spaces() {
    TANDEM_ASSIGN(plan_.spaces.emplace_back().backend, context_.backend(BackendKind::cpu));
    for (const Group& group : plan_.groups) {
      if (space_of(group) == std::ssize(plan_.spaces)) plan_.spaces.push_back({group.backend});
    }
    spaces_.resize(plan_.spaces.size(), {.copies = std::vector<Location>(network_.tensors.size())});
    return {};
  }

  /// A view shares the storage of its input. Inputs and outputs are stored in the caller's memory.
  void find_storage() {
    storage_of_.resize(network_.tensors.size());
    storages_.resize(network_.tensors.size());
    std::iota(storage_of_.begin(), storage_of_.end(), 0);
    for (const Node& node : network_.nodes) {
      if (is_view(node.op)) storage_of_[node.outputs[0]] = storage_of_[node.inputs[0]];
    }
    for (const Group& group : plan_.groups) {
      for (const NodeIndex node : group.nodes) {
        for (const TensorIndex output : network_.nodes[node].outputs) storages_[output].home = space_of(group);
        for (const TensorIndex input : network_.nodes[node].inputs) {
          if (!is_variable(input)) continue;
          StorageState& storage = storages_[storage_of_[input]];
          storage.leaves = storage.leaves || storage.home != space_of(group);
        }
      }
    }
    int32_t port = 0;
    for (const TensorIndex input : sources_of(network_)) on_host(input) = {Location::Kind::port, port++};
    for (const TensorIndex output : sinks_of(network_)) {
      const TensorIndex storage = storage_of_[output];
      storages_[storage].leaves = true;
      if (is_variable(storage) && on_host(storage).kind == Location::Kind::none) {
        on_host(storage) = {Location::Kind::port, port};
      }
      ++port;
    }
  }

  /// The storage's place in a space, reserved from this step on if it has none yet.
  Location reserve(TensorIndex storage, int32_t space) {
    SpaceState& state = spaces_[space];
    if (state.copies[storage].kind == Location::Kind::none) {
      state.copies[storage] = {Location::Kind::arena, space, state.blocks.size()};
      state.blocks.push_back({bytes_of(storage), now(), now()});
    }
    return state.copies[storage];
  }

  void keep_until_now(const Location& location) {
    if (location.kind == Location::Kind::arena) spaces_[location.index].blocks[location.offset].last_step = now();
  }

  void add_step(Step step, std::span<const Location> locations) {
    step.first_location = plan_.locations.size();
    for (const Location& location : locations) {
      keep_until_now(location);
      plan_.locations.push_back(location);
    }
    spaces_[step.space].busy = step.kind != Step::Kind::wait;
    spaces_[step.space].flushed = step.kind == Step::Kind::wait || step.kind == Step::Kind::flush;
    plan_.steps.push_back(step);
  }

  void add_copy(Step::Kind kind, int32_t space, Location from, Location to, size_t bytes) {
    if (bytes == 0) return;
    if (space != kHostSpace) spaces_[space].in_flight.push_back(kind == Step::Kind::upload ? from : to);
    add_step({.kind = kind, .space = space, .inputs = 1, .outputs = 1, .bytes = bytes}, std::array{from, to});
  }

  void add_wait(int32_t space) {
    for (const Location& location : spaces_[space].in_flight) keep_until_now(location);
    spaces_[space].in_flight.clear();
    spaces_[space].last_wait = now();
    add_step({.kind = Step::Kind::wait, .space = space}, {});
  }

  Location bring(TensorIndex storage, int32_t space) {
    const StorageState& state = storages_[storage];
    if (space != kHostSpace && spaces_[space].copies[storage].kind != Location::Kind::none) {
      return spaces_[space].copies[storage];
    }
    if (state.download > spaces_[state.home].last_wait) add_wait(state.home);
    if (space == kHostSpace) return on_host(storage);
    const Location copy = reserve(storage, space);
    add_copy(Step::Kind::upload, space, on_host(storage), copy, bytes_of(storage));
    return copy;
  }

  void add_compute(size_t index) {
    const Group& group = plan_.groups[index];
    const int32_t space = space_of(group);
    std::vector<Location> locations;
    TensorIndex chained = kAbsent;
    for (const NodeIndex node : group.nodes) {
      for (const TensorIndex input : network_.nodes[node].inputs) {
        locations.push_back(is_variable(input) && input != chained ? bring(storage_of_[input], space) : Location());
      }
      chained = network_.nodes[node].outputs[0];
    }
    for (int32_t other = kHostSpace + 1; other < std::ssize(spaces_); ++other) {
      if (other != space && !spaces_[other].flushed) add_step({.kind = Step::Kind::flush, .space = other}, {});
    }
    const size_t inputs = locations.size();
    const std::vector<TensorIndex>& outputs = network_.nodes[group.nodes.back()].outputs;
    for (const TensorIndex output : outputs) locations.push_back(reserve(output, space));
    add_step({.space = space, .inputs = inputs, .outputs = outputs.size(), .group = index}, locations);

    // Downloads are queued at once and awaited late, so that one wait serves all that are pending.
    for (const TensorIndex output : outputs) {
      if (space == kHostSpace || !storages_[output].leaves) continue;
      storages_[output].download = now();
      add_copy(Step::Kind::download, space, reserve(output, space), reserve(output, kHostSpace), bytes_of(output));
    }
  }

  /// For outputs that are constants, inputs or repeats of other outputs.
  Status add_output_copies() {
    auto port = static_cast<int32_t>(sources_of(network_).size());
    for (const TensorIndex output : sinks_of(network_)) {
      const Location to{Location::Kind::port, port++};
      Location from = on_host(storage_of_[output]);
      if (!is_variable(output)) {
        TANDEM_ASSIGN(Operand constant, operand_of(context_, network_.tensors[output]));
        from = {Location::Kind::constant, static_cast<int32_t>(plan_.constants.size())};
        plan_.constants.push_back(std::move(constant.values));
      }
      if (from.kind != to.kind || from.index != to.index) {
        add_copy(Step::Kind::copy, kHostSpace, from, to, bytes_of(output));
      }
    }
    return {};
  }

  Status lay_out() {
    for (int32_t space = 0; space < std::ssize(spaces_); ++space) {
      const ArenaLayout layout = lay_out_arena(spaces_[space].blocks, plan_.spaces[space].backend->alignment());
      if (layout.bytes > static_cast<uint64_t>(std::numeric_limits<ptrdiff_t>::max())) {
        return failure(StatusCode::out_of_memory, "the activations need ", layout.bytes, " bytes");
      }
      plan_.spaces[space].arena_bytes = static_cast<size_t>(layout.bytes);
      for (Location& location : plan_.locations) {
        if (location.kind != Location::Kind::arena || location.index != space) continue;
        location.offset = static_cast<size_t>(layout.offsets[location.offset]);
      }
    }
    return {};
  }

  ContextState& context_;
  Plan& plan_;
  const Network& network_;
  /// For each tensor, the one whose bytes it is.
  std::vector<TensorIndex> storage_of_;
  std::vector<StorageState> storages_;
  std::vector<SpaceState> spaces_;
};

}  // namespace

size_t Plan::arena_bytes() const {
  size_t bytes = 0;
  for (const Space& space : spaces) bytes += space.arena_bytes;
  return bytes;
}

Result<std::shared_ptr<const Plan>> make_plan(ContextState& context, std::shared_ptr<const Network> network,
                                              std::vector<Group> groups) {
  auto plan = std::make_shared<Plan>(Plan{std::move(network), std::move(groups)});
  TANDEM_TRY(Planner(context, *plan).run());
  return plan;
}

}  // namespace tandem
