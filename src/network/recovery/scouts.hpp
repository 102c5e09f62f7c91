// Tries links from endpoints that are opened for the purpose. The kernel retries a silent connection less and less
// often, so only a new one shows promptly that the network is back. And whatever gets stuck here is simply thrown away.
#pragma once

#include <list>

#include "network/link/ports.hpp"
#include "network/link/setup.hpp"

namespace railshmem {

class Scouts {
public:
    enum class Finding {
        unreachable,
        small_only,  // it connected, but a large message or read did not come through
        passed,
    };
    struct Report {
        Link* link;
        Finding finding;
    };

    // Each sends and reads `size` bytes, and is given the allowed `silence` for it.
    Scouts(const Job& job, const Setup& setup, std::size_t size, Seconds silence)
        : job_(job), setup_(setup), size_(size), silence_(silence) {}

    // The link leads to a main worker. Returns false if too many are out, or one on its way already.
    bool send(Link& link, const Way& way, Seconds time);
    [[nodiscard]] bool are_out() const { return !scouts_.empty(); }

    // Returns the report of one that has come back, if any has.
    std::optional<Report> advance(Seconds time);

private:
    struct Scout {
        enum class Step { sending, sent, reading, read, ended };

        Link* link = nullptr;
        Seconds deadline = 0;
        Step step = Step::sending;
        Finding finding = Finding::unreachable;
        FabricAddress address = 0;
        PostContext context{};
        MessageBuffer message{};
        std::unique_ptr<Rail> rail;
    };

    void post(Scout& scout) const;
    static void poll(Scout& scout);

    const Job& job_;
    const Setup& setup_;
    std::size_t size_;
    Seconds silence_;
    std::list<Scout> scouts_;
};

}  // namespace railshmem
