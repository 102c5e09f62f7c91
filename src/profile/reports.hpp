// The forms in which a profile is written.
#pragma once

#include <ostream>

#include "base/printable.hpp"
#include "profile/analysis.hpp"

namespace railshmem::profile {

void write_html(std::ostream& out, const Analysis& analysis);
void write_json(std::ostream& out, const Analysis& analysis);

// One PE's part of a timeline in the Trace Event format. The first and the last open and close it.
void write_trace(std::ostream& out, const Summary& summary, int pe, int pes);

}  // namespace railshmem::profile
