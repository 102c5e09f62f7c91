// What the parts of the memory-model test share.
#pragma once

#include <shmem.h>

#include <array>
#include <string>

#include "plan.hpp"

namespace model {

using Contexts = std::array<shmem_ctx_t, context_count>;

// One object of the heap and one of static memory, indexed by Memory.
template <class Object>
using Symmetric = std::array<Object*, 2>;

template <class Object>
Symmetric<Object> symmetric() {
    static Object in_data;
    static auto* const in_heap = static_cast<Object*>(shmem_align(alignof(std::max_align_t), sizeof(Object)));
    return {in_heap, &in_data};
}

// Prints the seed and the round with the text, and ends the job.
[[noreturn]] void fail(const std::string& text);

// Both are collective.
void run_plan(const Plan& plan, const Contexts& contexts);
void run_contention(Random& random, const Contexts& contexts);

}  // namespace model
