#include "node/neighbours.hpp"

#include <sched.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "memory/executable.hpp"
#include "memory/shared_data.hpp"

namespace railshmem {
namespace {

// What a PE tells the others on its host.
struct Offer {
    struct File {
        OfferedFile name;
        std::uint64_t size = 0;
    };
    std::uint64_t executable = 0;
    std::array<File, segment_count> files;
    cpu_set_t cores{};
    PinLimits limits;
};

}  // namespace

Neighbours::Neighbours(Launcher& launcher, const SymmetricMemory& memory, bool wanted)
    : bases_{ZeroedArray<std::byte*>(launcher.pes()), ZeroedArray<std::byte*>(launcher.pes()),
             ZeroedArray<std::byte*>(launcher.pes())},
      smallest_heap_(memory.segments()[heap_segment].size) {
    for (std::size_t segment = 0; segment < segment_count; ++segment)
        bases_[segment][launcher.pe()] = memory.segments()[segment].base;
    const std::vector<int>& local_pes = launcher.local_pes();
    std::vector limits{PinLimits::of_this_process()};

    std::string obstacle;
    const auto attempt = [&](const auto& step) {
        try {
            if (wanted && obstacle.empty()) step();
        } catch (const Error& error) {
            obstacle = error.what();
        }
    };

    Offer mine{Executable::instance().identity, {}, {}, limits.front()};
    const std::array files{memory.heap_file(), static_data_file(), memory.scratch_file()};
    for (std::size_t segment = 0; segment < segment_count; ++segment)
        mine.files[segment] = {offer_file(files[segment]), memory.segments()[segment].size};
    sched_getaffinity(0, sizeof mine.cores, &mine.cores);
    launcher.publish(Launcher::Scope::host, "offer", mine);
    launcher.exchange(Launcher::Scope::host);

    std::map<int, Offer> offers;
    for (const int pe : local_pes) {
        const Offer& offer = pe == launcher.pe() ? mine : offers[pe] = launcher.read<Offer>(pe, "offer");
        are_variables_far_ |= local_pes.size() > 1 && offer.files[data_segment].name.number < 0;
    }
    cpu_set_t cores = mine.cores;
    for (const auto& entry : offers) {
        const int pe = entry.first;
        const Offer& offer = entry.second;
        limits.push_back(offer.limits);
        smallest_heap_ = std::min<std::size_t>(smallest_heap_, offer.files[heap_segment].size);
        CPU_OR(&cores, &cores, &offer.cores);
        attempt([&] {
            for (std::size_t segment = 0; segment < segment_count; ++segment) {
                if (segment == data_segment && (offer.executable != mine.executable || are_variables_far_)) continue;
                const auto& [name, size] = offer.files[segment];
                bases_[segment][pe] = mappings_.emplace_back(open_offered(name, pe), size).extent().base;
            }
        });
    }
    pin_budget_ = PinBudget(limits);
    cores_ = static_cast<std::size_t>(CPU_COUNT(&cores));
    const bool has_mapped = offers.empty() || (wanted && obstacle.empty());
    launcher.publish(Launcher::Scope::host, "mapped", has_mapped);
    launcher.exchange(Launcher::Scope::host);

    const auto first_failure = std::find_if(local_pes.begin(), local_pes.end(), [&](int pe) {
        return !(pe == launcher.pe() ? has_mapped : launcher.read<bool>(pe, "mapped"));
    });
    mapped_ = first_failure == local_pes.end();
    if (mapped_) return;
    if (*first_failure == launcher.pe() && wanted)
        warn("the PEs of this host will talk through the fabric, which is slower than shared memory: ", obstacle);
    mappings_.clear();
    for (const int pe : local_pes)
        for (auto& bases : bases_)
            if (pe != launcher.pe()) bases[pe] = nullptr;
}

}  // namespace railshmem
