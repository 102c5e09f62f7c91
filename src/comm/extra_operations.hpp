// The operations that touch a GPU's memory or an extra heap.
#pragma once

#include "comm/context.hpp"
#include "comm/pieces.hpp"

namespace railshmem {

// `gpu` holds the local bytes, or is null. On one host, and where it is staged, it ends before this returns.
void move_extra(Context& context, const Transfer& transfer, Gpu* gpu, int pe, Blocking blocking);

// On a heap in the host's memory. It fetches unless `result` is null.
void apply_extra(Context& context, void* target, const Atomic& atomic, void* result, int pe, Blocking blocking,
                 bool is_signal = false);

}  // namespace railshmem
