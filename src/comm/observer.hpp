// What the library tells the race detector of the program's calls. PEs are numbered as in the whole job.
//
// An `act` carries the operation out. The observer calls it once, at a moment when its books and the memory agree.
#pragma once

#include "base/descriptor.hpp"
#include "base/function_ref.hpp"
#include "comm/context.hpp"

namespace railshmem {

// `count` blocks of `size` bytes, whose starts are `stride` bytes apart.
struct Region {
    const void* start = nullptr;
    std::size_t size = 0;
    std::size_t count = 1;
    std::ptrdiff_t stride = 0;
};

inline Region region_of(const void* start, const Strides& strides, std::ptrdiff_t stride) {
    return {start, times(strides.block, strides.element_size), strides.count,
            static_cast<std::ptrdiff_t>(static_cast<std::size_t>(stride) * strides.element_size)};
}

// One member's part in a collective.
struct CollectiveCall {
    // The members without whose calls this one cannot end.
    enum class Needs : std::uint8_t { all, root, earlier, none };

    Needs needs = Needs::all;
    std::vector<Region> reads{};
    std::vector<Region> writes{};
    int root = 0;
    bool is_gathered = false;  // it writes as many bytes as all members read
};

class Observer {
public:
    using Act = FunctionRef<void>;

    // What a job ends with if it had a race, and would have ended with 0.
    static constexpr int status_after_race = 66;

    virtual ~Observer() = default;

    virtual void adopt(Context& context) = 0;
    virtual void drop(const Context& context) = 0;

    // `signal` is null in a plain put.
    virtual void put(const Context& context, const Region& to, const Region& from, int pe, Blocking blocking, Act act,
                     const void* signal = nullptr, AtomicOp update = {}) = 0;
    virtual void get(const Context& context, const Region& to, const Region& from, int pe, Blocking blocking) = 0;
    // It fetches unless `result` is null.
    virtual void atomic(const Context& context, const void* word, const Atomic& atomic, const void* result, int pe,
                        Blocking blocking, Act act) = 0;
    // A wait or a test loads a word. `load` returns whether the program learns anything from the value.
    virtual void look(const void* word, std::size_t size, FunctionRef<bool> load) = 0;

    virtual void fence(const Context& context) = 0;
    // Toward all PEs if `pe` is negative.
    virtual void quiet(const Context& context, int pe) = 0;

    virtual void took_lock(const long* lock) = 0;
    virtual void clears_lock(const long* lock) = 0;
    virtual void sends_item(const Region& item, int pe) = 0;
    virtual void handles_items(int sender) = 0;

    // `slot` tells groups of the same members apart. `describe` is asked before the collective, and again after it.
    virtual void collective(const Members& members, std::uint32_t slot, FunctionRef<CollectiveCall> describe,
                            Act act) = 0;
    // `start` returns the number of the request.
    virtual void start_request(const Members& members, std::uint32_t slot, const CollectiveCall& call,
                               FunctionRef<std::uintptr_t> start) = 0;
    virtual void end_request(std::uintptr_t request) = 0;

    // The program may load and store in other PEs' memory from now on.
    virtual void lends_pointers() = 0;

    // Of all PEs, so far.
    [[nodiscard]] virtual std::size_t races() const = 0;
    // It sees nothing more.
    virtual void stop() = 0;
};

// The race detector defines these two. The PEs share one file of so many zeros.
std::size_t race_file_size(int pes);
std::shared_ptr<Observer> start_race_detector(const Descriptor& file);

// While it is set, the thread's loads, stores and locks are the library's own.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool is_unobserved = false;

// Returns `is_met` of the word's value. A wait tells the program nothing until it ends, and a test always does.
template <class T, class IsMet>
bool load_observed(const T* word, Blocking blocking, const IsMet& is_met) {
    if (!routes.observer) [[likely]]
        return is_met(load_word(word));
    bool result = false;
    if (blocking == Blocking::no || is_met(load_word(word)))
        routes.observer->look(word, sizeof *word,
                              [&] { return (result = is_met(load_word(word))) || blocking == Blocking::no; });
    return result;
}

}  // namespace railshmem
