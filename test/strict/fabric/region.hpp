// Registered memory, and the checks of every access to it.
#pragma once

#include "domain.hpp"

namespace strict {

struct Region : Object<Region, fid_mr> {
    static constexpr const char* noun = "memory region";
    Region(Domain& parent, std::uint64_t remote_key, void* context);
    ~Region();

    int bind(struct fid& other, std::uint64_t flags);
    int enable();

    Use<Domain> domain;
    Use<Endpoint> endpoint;
    std::uint64_t true_key;
    char* start = nullptr;
    bool refuses_sync = false;
    char* on_bus = nullptr;  // where a GPU's memory can be touched; null for the host's
    std::size_t length = 0;
    std::uint64_t access = 0;
    bool enabled = false;
};

int register_memory(fid_t domain, const void* start, std::size_t length, std::uint64_t access, std::uint64_t offset,
                    std::uint64_t key, std::uint64_t flags, fid_mr** out, void* context);

int register_with_attributes(fid_t domain, const fi_mr_attr* attributes, std::uint64_t flags, fid_mr** out);

// The initiator's side of an operation.
struct Buffer {
    char* start = nullptr;
    std::size_t length = 0;
    void* descriptor = nullptr;
    std::uint64_t access = 0;
};

// Both abort unless the access is allowed, and return where the bytes can be touched.
char* check_local(const Endpoint& endpoint, const char* call, const Buffer& buffer);
char* find_remote(const Endpoint& endpoint, const Header& request, std::uint64_t access);
bool is_for_device(const Endpoint& endpoint, const Header& request);

}  // namespace strict
