#include "runtime/extra_heaps.hpp"

#include "collective/check.hpp"
#include "network/network.hpp"

namespace railshmem {
namespace {

// Room for an allocation of 1 GiB and the odds and ends beside it.
constexpr std::size_t default_device_size = 1152 << 20;
constexpr std::size_t largest_heap = 1ULL << Location::offset_bits;
constexpr std::size_t device_page = 2 << 20;

// Returns what went wrong, or nothing.
template <class Action>
std::string attempt(const Action& action) try {
    action();
    return {};
} catch (const Error& error) {
    return error.what();
}

}  // namespace

// The least and the greatest of all PEs' values.
std::pair<std::uint64_t, std::uint64_t> ExtraHeaps::extremes(std::uint64_t value) {
    std::array values{value, ~value};
    world_.combine_all(values.data(), values.size(), reduction_by<Min, std::uint64_t>);
    return {values[0], ~values[1]};
}

// The first PE with a complaint tells the user.
bool ExtraHeaps::any_complains(const std::string& complaint) {
    const auto me = static_cast<std::uint64_t>(routes.me);
    const std::uint64_t first = extremes(complaint.empty() ? UINT64_MAX : me).first;
    if (first == me) warn(complaint);
    return first != UINT64_MAX;
}

void* ExtraHeaps::allocate_on_device(const Heap::Request& request) {
    if (request.size == 0) return nullptr;
    if (request.synchronizes) check_call(world_, "on the device");
    if (!device_books_ && !make_device_heap(request.size)) return nullptr;
    Gpu* gpu = memory_.heap(device_segment - segment_count)->gpu;
    if (const Gpu& current = current_gpu(gpu); &current != gpu)
        throw Error("this thread's current device is ", current.residence.device, ", but the device heap is on device ",
                    gpu->residence.device, ". A PE has one such heap, so start a PE for each GPU.");
    return device_heap()->allocate(request);
}

bool ExtraHeaps::make_device_heap(std::size_t first_block) {
    const std::size_t wanted = device_size_.value_or(std::clamp(first_block, default_device_size, largest_heap));
    const std::size_t size = extremes(round_up(wanted, 256)).first;
    Added added{{device_segment, {}, nullptr}};
    const std::string failure = attempt([&] {
        if (size == 0) throw Error("SHMEM_DEVICE_SIZE is 0. Raise it, or unset it.");
        Gpu& gpu = *(added.heap.gpu = &current_gpu(nullptr));
        added.memory = gpu.allocate(round_up(size, device_page));
        added.heap.memory = {added.memory.get(), size};
        added.residence = gpu.adopt({added.memory.get(), size});
        if (routes.network) added.copier = std::make_unique<RecordCopier>(gpu);
    });
    if (any_complains(failure.empty() ? "" : concat(current_call.routine, " returns NULL on all PEs: ", failure)))
        return false;
    const Extent memory = added.heap.memory;
    add(std::move(added));
    device_books_.emplace(memory, device_page, world_,
                          Heap::Options{.is_on_device = true, .is_guarded = checks_collectives});
    routes.blocks[1] = device_books_->blocks();
    return true;
}

void ExtraHeaps::supply(const std::optional<SuppliedHeap>& heap) {
    const auto is_same_everywhere = [&](std::uint64_t value) {
        const auto [least, greatest] = extremes(value);
        return least == greatest;
    };
    if (!is_same_everywhere(heap ? static_cast<std::uint64_t>(heap->type) + 1 : 0))
        throw Error(
            "the PEs have not all called shmemx_heap_create, or not with the same device type. Call it alike on all.");
    if (!heap) return;
    Added added{
        {supplied_segment, {heap->memory.base, extremes(std::min(heap->memory.size, largest_heap)).first}, nullptr}};
    const Extent memory = added.heap.memory;
    const bool is_known = is_symmetric(memory.base, 1);
    if (!is_same_everywhere(is_known ? locate(memory.base, memory.size).bits + 1 : 0))
        throw Error("the supplied heap lies in symmetric memory, but not at the same place on all PEs. Pass the same ",
                    "object on all, or memory from malloc.");
    if (heap->type != SuppliedHeap::host_type) {
        Gpu& gpu = *(added.heap.gpu = &open_gpu(heap->type, heap->device));
        added.residence = gpu.adopt({heap->memory.base, heap->memory.size});
        if (routes.network) added.copier = std::make_unique<RecordCopier>(gpu);
    }
    if (!is_known) add(std::move(added));
}

void ExtraHeaps::add(Added added) {
    Added& kept = added_.emplace_back(std::move(added));
    ExtraHeap& heap = kept.heap;
    heap.bases[routes.me] = heap.memory.base;
    if (!copy_server_ && !neighbours_.empty())
        memory_.copy_server = (copy_server_ = std::make_unique<CopyServer>(memory_, neighbours_)).get();
    if (heap.gpu) open_neighbours(heap);
    if (Network* network = routes.network) {
        const bool can_register = !network->batches_all() && (!heap.gpu || network->reaches_devices());
        const std::string failure =
            !can_register ? "" : attempt([&] { network->expose(heap.segment, heap.memory, kept.residence); });
        const bool is_refused =
            any_complains(failure.empty() ? ""
                                          : concat("the new heap's data will pass through its owner's CPU, which is "
                                                   "slower, since the NICs refuse it: ",
                                                   failure));
        heap.is_registered = extremes(can_register && !is_refused).first;
        network->serve(heap.segment, {heap.memory, kept.copier.get()},
                       heap.gpu ? memory_.rails_near(*heap.gpu) : any_rail);
    }
    memory_.add(heap);
    world_.sync();
}

void ExtraHeaps::open_neighbours(ExtraHeap& heap) {
    auto& ours = CopyServer::slot_of(routes.me).shared_name;
    ours[0] = 0;
    std::string failure = neighbours_.empty() ? "" : attempt([&] {
        ours[0] = static_cast<char>(heap.gpu->share(heap.memory.base).copy(&ours[1], ours.size() - 1));
    });
    world_.sync();
    for (const int pe : neighbours_) {
        const auto& theirs = CopyServer::slot_of(pe).shared_name;
        if (theirs[0] == 0) continue;
        const std::string refusal = attempt([&] {
            heap.bases[pe] = opened_.emplace_back(heap.gpu->open_shared({&theirs[1], &theirs[1] + theirs[0]})).get();
        });
        if (failure.empty()) failure = refusal;
    }
    any_complains(
        failure.empty()
            ? ""
            : concat("GPUs of one host will exchange data through the host's memory, which is slower: ", failure));
}

bool ExtraHeaps::let_go() {
    opened_.clear();
    return !added_.empty();
}

}  // namespace railshmem
