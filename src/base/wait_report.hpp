// What a thread waits for, as stall reports and oshtop tell it. It means the same in another process.
#pragma once

#include "base/caller.hpp"
#include "base/clock.hpp"

namespace railshmem {

struct SymmetricWord {
    std::uint64_t location = 0;  // the same on all PEs
    std::string in_segment{};    // such as "heap+64"
    Place place{};               // for a static variable

    // Such as "flags+8", or else its place in its segment.
    [[nodiscard]] std::string name() const;
    void fields(auto& visit) { visit(location, in_segment, place); }
};

struct TeamName {
    std::string name{};  // of a predefined one, or its kind
    std::uint32_t slot = 0;
    int start = 0;
    int stride = 1;
    int size = 0;
    std::vector<int> among{};  // the PEs that those count in; none means the whole job
    CallPath made{};

    [[nodiscard]] std::vector<int> members() const;
    // Such as "the team of PEs 0, 2, made at solver.c:12 in main".
    [[nodiscard]] std::string text() const;
    void fields(auto& visit) { visit(name, slot, start, stride, size, among, made); }
};

struct Awaited {
    enum class Kind : std::uint8_t { peer, word, lock, collective, mailbox };

    // What follows "waiting for".
    [[nodiscard]] std::string text() const;
    void fields(auto& visit) { visit(detail, pe, kind, word, team); }

    std::string detail;  // all of the text, or what the word or the team does not say
    int pe = -1;         // that has to act first, if that is known; for a lock, the one ahead in its queue
    Kind kind = Kind::peer;
    SymmetricWord word{};
    TeamName team{};
};

struct WaitReport {
    Awaited awaited;
    std::string routine{};
    CallPath call{};
    Seconds since = 0;
    bool is_polling = false;        // in a loop of calls
    bool is_in_background = false;  // for a non-blocking collective, while the program goes on

    void fields(auto& visit) { visit(awaited, routine, call, since, is_polling, is_in_background); }
};

}  // namespace railshmem
