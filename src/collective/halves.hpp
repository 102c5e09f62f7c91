// Reductions of the two 16-bit floating-point formats. They compute in float, and round once for all the parts that are
// combined in one call.
#pragma once

#include "collective/reduction.hpp"

namespace railshmem {

enum class HalfFormat : bool { ieee, brain };

// `Operator` is Sum, Min or Max. The portable form gives the same bits, NaNs apart.
template <class Operator>
const Reduction& reduction_of_halves(HalfFormat format, bool is_portable = false);

}  // namespace railshmem
