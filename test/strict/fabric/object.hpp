// What all libfabric objects have in common: tables of calls, and an order in which they may be closed.
#pragma once

#include <rdma/fabric.h>

#include <atomic>
#include <cstring>

#include "profile.hpp"

namespace strict {

// A table whose every call aborts until `fill` replaces it. Its length depends on libfabric's version.
template <class Table>
Table* table_of(auto fill) {
    static Table table = [&] {
        void (*const missing)() = [] { abort_with({"the strict fabric does not implement this call; add it"}); };
        Table made{};
        made.size = sizeof made;
        for (std::size_t offset = sizeof made.size; offset < sizeof made; offset += sizeof missing)
            std::memcpy(reinterpret_cast<char*>(&made) + offset, static_cast<const void*>(&missing), sizeof missing);
        fill(made);
        return made;
    }();
    return &table;
}

// Self extends the C structure Handle, and has a `noun`, and `bind` and `enable` if libfabric allows those.
template <class Self, class Handle>
struct Object : Handle {
    std::atomic<int> users = 0;  // open objects that were made from this one, or are bound to it

    static Self& of(Handle* handle) { return *static_cast<Self*>(handle); }
    static Self& of(fid_t handle) { return of(reinterpret_cast<Handle*>(handle)); }

private:
    friend Self;

    Object(std::size_t kind, void* context) : Handle{} {
        this->fid = {kind, context, table_of<fi_ops>([](fi_ops& calls) {
                         calls.close = close;
                         if constexpr (requires { &Self::open_calls; }) {
                             calls.ops_open = Self::open_calls;
                             calls.control = [](fid_t, int, void*) { return -FI_EINVAL; };
                         }
                         if constexpr (requires { &Self::enable; }) {
                             calls.bind = [](fid_t self, fid_t other, std::uint64_t flags) {
                                 return of(self).bind(*other, flags);
                             };
                             calls.control = [](fid_t self, int command, void*) {
                                 return command == FI_ENABLE ? of(self).enable() : -FI_ENOSYS;
                             };
                         }
                     })};
    }

    static int close(fid_t handle) {
        require(of(handle).users == 0, "fi_close: the ", Self::noun, " is closed before the objects that depend on it");
        delete &of(handle);
        return 0;
    }
};

// Keeps an object from being closed.
template <class Used>
class Use {
public:
    Use() = default;
    explicit Use(Used& used) { bind(used); }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() {
        if (used_) --used_->users;
    }

    void bind(Used& used) {
        require(!used_, "a second ", Used::noun, " is bound in the place of the first");
        used_ = &used;
        ++used.users;
    }
    [[nodiscard]] Used* get() const { return used_; }
    Used* operator->() const { return used_; }
    explicit operator bool() const { return used_ != nullptr; }

private:
    Used* used_ = nullptr;
};

}  // namespace strict
