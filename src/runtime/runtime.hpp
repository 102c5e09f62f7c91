// The one object that owns all the rest. Its constructor is the job's start-up.
#pragma once

#include "collective/active_sets.hpp"
#include "collective/requests.hpp"
#include "comm/delays.hpp"
#include "comm/observer.hpp"
#include "node/neighbours.hpp"
#include "runtime/extra_heaps.hpp"
#include "runtime/job_exit.hpp"
#include "runtime/mailboxes.hpp"
#include "runtime/open_network.hpp"
#include "runtime/status_thread.hpp"

namespace railshmem {

class Runtime {
public:
    // Collective over the job. Throws Error.
    Runtime(Launcher& launcher, Settings settings, bool expects_devices);
    Runtime(const Runtime&) = delete;
    Runtime& operator=(const Runtime&) = delete;
    ~Runtime();

    // Collective. Completes all communication; after it, nothing is left to do but destroy this object.
    void finish();

    Teams& teams() { return *teams_; }
    ActiveSets& active_sets() { return *active_sets_; }
    Mailboxes& mailboxes() { return *mailboxes_; }
    Heap& heap() { return *heap_; }
    // The one that the block is of, if any.
    Heap& heap_of(const void* block) {
        Heap* device = extra_heaps_->device_heap();
        return device && device->holds(block) ? *device : *heap_;
    }
    ExtraHeaps& extra_heaps() { return *extra_heaps_; }
    Collection& collection() { return *collection_; }
    JobExit& job_exit() { return *job_exit_; }
    [[nodiscard]] const SymmetricMemory& memory() const { return memory_; }

    // Whether a PE's static variables are symmetric with ours.
    [[nodiscard]] bool runs_same_executable(int pe) const;

private:
    void set_routes();
    void compare_settings();
    void start_observer(bool is_one_node);
    // Returns a number that names the job.
    std::uint64_t start_heap_and_checks();
    void describe_self() const;

    Launcher& launcher_;
    const Settings settings_;
    SymmetricMemory memory_;
    Neighbours neighbours_;
    ExtraMemory extra_memory_;
    std::unique_ptr<OpenNetwork> open_network_;
    Network* network_ = nullptr;
    Hosts hosts_;
    std::unique_ptr<Teams> teams_;
    std::unique_ptr<ActiveSets> active_sets_;
    std::unique_ptr<Mailboxes> mailboxes_;
    std::unique_ptr<Heap> heap_;
    std::unique_ptr<ExtraHeaps> extra_heaps_;
    std::unique_ptr<Delayer> delayer_;
    std::shared_ptr<Observer> observer_;
    std::unique_ptr<Requests> requests_ = std::make_unique<Requests>();
    std::unique_ptr<Collection> collection_;
    std::unique_ptr<JobExit> job_exit_;
    std::unique_ptr<StatusThread> status_thread_;
};

}  // namespace railshmem
