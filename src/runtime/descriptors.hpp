// File descriptors, of which some providers need one for each link.
#pragma once

#include <string>

namespace railshmem {

class DescriptorBudget {
public:
    struct Demand {
        std::size_t rails;
        std::size_t sockets;  // for one worker's links to all peers
        unsigned spare_workers;
    };

    // Raises the soft limit as far as the demand needs and the hard limit allows.
    explicit DescriptorBudget(const Demand& demand);

    // As many as there are descriptors for.
    [[nodiscard]] unsigned spare_workers() const { return spare_workers_; }

    // A job whose PEs each talk to few others may still run, so a limit that is too low is only worth a warning.
    [[nodiscard]] bool is_short() const { return allowed_ < needed_; }
    [[nodiscard]] std::string shortage(const char* unit = " descriptors") const;

    // Ends the job if they have run out. Providers then retry in silence.
    void check() const;

private:
    std::size_t needed_;
    std::size_t allowed_;
    unsigned spare_workers_;
};

}  // namespace railshmem
