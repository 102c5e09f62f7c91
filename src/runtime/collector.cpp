#include "runtime/collector.hpp"

#include "comm/routes.hpp"

namespace railshmem {

void start_collector(bool is_expected) {
    if (collector.start)
        collector.start(routes.me, static_cast<int>(routes.pes));
    else if (is_expected && routes.me == 0)
        warn("there will be no profile. It needs librailshmem-profile.so in LD_PRELOAD, as oshrun --profile arranges, ",
             "and a program that is linked with the shared library.");
}

bool finish_collector(Launcher& launcher, Seconds limit) try {
    if (!collector.give) return true;
    std::size_t size = 0;
    const auto* bytes = static_cast<const char*>(collector.give(&size));
    if (launcher.pe() > 0) launcher.publish(Launcher::Scope::first_pe, "collected", std::string(bytes, size));
    if (!launcher.meet(limit)) return false;
    if (launcher.pe() == 0) {
        collector.take(0, bytes, size);
        for (int pe = 1; pe < launcher.pes(); ++pe) {
            const auto theirs = launcher.read<std::string>(pe, "collected");
            collector.take(pe, theirs.data(), theirs.size());
        }
    }
    return launcher.meet(300);
} catch (const Error& error) {
    warn("cannot gather the profile: ", error.what());
    return false;
}

}  // namespace railshmem
