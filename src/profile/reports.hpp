// The forms in which a profile is written.
#pragma once

#include <ostream>

#include "profile/analysis.hpp"

namespace railshmem::profile {

void write_html(std::ostream& out, const Analysis& analysis);
void write_json(std::ostream& out, const Analysis& analysis);

// One PE's part of a timeline in the Trace Event format. The first and the last open and close it.
void write_trace(std::ostream& out, const Summary& summary, int pe, int pes);

// With each byte that is not part of a well-formed UTF-8 character replaced by a question mark, as are control codes.
std::string printable(std::string_view text);

}  // namespace railshmem::profile
