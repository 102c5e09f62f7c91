// NIC assignment, on made-up machines.
#include "network/assignment.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "config.h"
#include "unit.hpp"

namespace {

using namespace railshmem;

#ifdef RAILSHMEM_HAVE_HWLOC
constexpr bool has_hwloc = true;
#else
constexpr bool has_hwloc = false;
#endif

constexpr int cores_per_package = 32;

Cpus cpu_range(int first, int count) { return ~Cpus() >> (Cpus().size() - count) << first; }
Cpus package(int number) { return cpu_range(number * cores_per_package, cores_per_package); }

struct Machine {
    Topology topology;
    std::vector<Nic> nics;

    bool shows_open = false;

    // One letter for each NIC: T transmits, o is only open if that is shown, and - is neither.
    void expect(Policy policy, const Placement& placement, const char* wanted) const {
        std::string letters;
        for (const NicRole role : assign_nics(nics, policy, placement, topology))
            letters += role.transmit ? 'T' : role.open && shows_open ? 'o' : '-';
        ck_assert_str_eq(letters.c_str(), wanted);
    }
};

Machine machine_with(const std::vector<int>& nics_of_package) {
    Machine machine;
    for (int number = 0; number < std::ssize(nics_of_package); ++number) {
        machine.topology.cpus |= package(number);
        for (int i = 0; i < nics_of_package[number]; ++i) {
            const PciAddress pci{.bus = static_cast<unsigned>(machine.nics.size())};
            machine.nics.push_back({.name = concat("nic", pci.bus), .pci = pci});
            machine.topology.devices.push_back({.pci = pci, .cpus = package(number)});
        }
    }
    return machine;
}

// How many PEs `single` gives to each NIC, which must be on the PE's own package.
template <class Place>
std::vector<int> loads(int packages, int nics_each, int pes, Place package_of) {
    const Machine machine = machine_with(std::vector(packages, nics_each));
    std::vector<int> counts(machine.nics.size());
    for (int rank = 0; rank < pes; ++rank) {
        const auto roles =
            assign_nics(machine.nics, Policy::single, {rank, pes, package(package_of(rank))}, machine.topology);
        const auto transmits = [](NicRole role) { return role.transmit; };
        ck_assert_int_eq(std::count_if(roles.begin(), roles.end(), transmits), 1);
        const auto nic = std::find_if(roles.begin(), roles.end(), transmits) - roles.begin();
        ck_assert_int_eq(nic / nics_each, package_of(rank));
        ++counts[nic];
    }
    return counts;
}

START_TEST(single_uses_every_nic_under_block_and_cyclic_placement) {
    for (const int packages : {1, 2, 3, 4}) {
        for (const int nics : {1, 2, 3, 4, 8}) {
            for (int each = nics; each <= 3 * nics; ++each) {
                const int pes = packages * each;
                for (const bool cyclic : {false, true}) {
                    const auto counts =
                        loads(packages, nics, pes, [&](int rank) { return cyclic ? rank % packages : rank / each; });
                    const auto [least, most] = std::minmax_element(counts.begin(), counts.end());
                    ck_assert_msg(*least >= 1 && *most - *least <= (each % nics == 0 ? 0
                                                                    : cyclic         ? 2
                                                                                     : 1),
                                  "%d packages of %d NICs, %d PEs, cyclic %d: from %d to %d", packages, nics, pes,
                                  cyclic, *least, *most);
                }
            }
        }
    }
}
END_TEST

START_TEST(single_spreads_pes_that_fill_one_package_first) {
    const auto first_package = [](int /*rank*/) { return 0; };
    ck_assert(loads(2, 2, 2, first_package) == (std::vector{1, 1, 0, 0}));
    ck_assert(loads(2, 4, 8, first_package) == (std::vector{2, 2, 2, 2, 0, 0, 0, 0}));
}
END_TEST

START_TEST(single_needs_no_count_of_pes) {
    const Machine machine = machine_with({2, 2});
    machine.expect(Policy::single, {0, 0, package(0)}, "T---");
    machine.expect(Policy::single, {2, 0, package(0)}, "-T--");
    machine.expect(Policy::single, {4, 0, package(0)}, "T---");
}
END_TEST

START_TEST(balancing_policies_use_all_near_nics) {
    const Machine machine = machine_with({2, 2});
    for (const Policy policy : {Policy::round_robin, Policy::random, Policy::adaptive}) {
        machine.expect(policy, {0, 1, cpu_range(3, 1)}, "TT--");
        machine.expect(policy, {0, 1, package(1)}, "--TT");
        machine.expect(policy, {0, 1, cpu_range(cores_per_package - 1, 2)}, "TTTT");
    }
}
END_TEST

START_TEST(unbound_or_far_from_every_nic_means_all) {
    const Machine machine = machine_with({2, 1, 0});
    for (const Cpus& binding : {Cpus(), package(2)}) {
        machine.expect(Policy::round_robin, {0, 1, binding}, "TTT");
        int rank = 0;
        for (const char* wanted : {"T--", "-T-", "--T", "T--"})
            machine.expect(Policy::single, {rank++, 4, binding}, wanted);
    }
}
END_TEST

START_TEST(nics_without_attributes_are_near_everyone) {
    Machine machine = machine_with({1, 1});
    machine.nics.push_back({.name = "unheard-of"});
    machine.expect(Policy::round_robin, {0, 1, package(1)}, "-TT");
    machine.topology = {};
    machine.expect(Policy::round_robin, {0, 1, package(1)}, "TTT");
    machine.expect(Policy::single, {4, 6, package(1)}, "-T-");
}
END_TEST

Machine machine_of(std::initializer_list<Merit> merits) {
    Machine machine;
    for (const Merit merit : merits) machine.nics.push_back({.merit = merit});
    return machine;
}

START_TEST(a_slower_nic_transmits_only_where_it_adds_to_the_total) {
    const Machine machine = machine_of({{1}, {25}, {100}, {100}});
    machine.expect(Policy::adaptive, {}, "-TTT");
    machine.expect(Policy::round_robin, {}, "--TT");
    machine.expect(Policy::single, {2, 4}, "--T-");
    machine_of({{50}, {50}, {100}}).expect(Policy::random, {}, "TTT");
    machine_of({{50}, {50}, {100}}).expect(Policy::single, {0, 1}, "--T");
}
END_TEST

START_TEST(management_is_dealt_last_and_a_nic_that_is_down_never) {
    Machine machine = machine_of({{10, false}, {10}, {10}, {10}});
    machine.nics[2].link = LinkState::down;
    int rank = 0;
    for (const char* wanted : {"-T--", "---T", "T---", "-T--"}) machine.expect(Policy::single, {rank++, 4}, wanted);
    machine.expect(Policy::adaptive, {}, "TTTT");
}
END_TEST

START_TEST(single_opens_a_reserve_and_one_on_each_other_fabric) {
    Machine machine = machine_with({2, 2});
    machine.shows_open = true;
    machine.expect(Policy::single, {1, 4, package(0)}, "oT--");
    for (Nic& nic : machine.nics) nic.provider = "psm3";
    machine.nics[3].fabric = "another";
    machine.expect(Policy::single, {1, 4, package(0)}, "oT-o");
}
END_TEST

START_TEST(ip_nics_are_all_open) {
    Machine machine = machine_with({2, 2});
    machine.shows_open = true;
    for (Nic& nic : machine.nics) nic.address.size = 4;
    machine.expect(Policy::single, {1, 4, package(0)}, "oToo");
    machine.expect(Policy::adaptive, {2, 4, package(1)}, "ooTT");
}
END_TEST

// Two packages of four CPUs. hca0, hca1 and eth0 are on the first, hca2 and hca3 on the second.
constexpr const char* exported_machine = SOURCE_DIRECTORY "/test/discovery/two_packages.xml";

std::vector<Nic> named(std::initializer_list<const char*> names) {
    std::vector<Nic> nics;
    for (const char* name : names) nics.push_back({.name = name});
    return nics;
}

START_TEST(hwloc_finds_nics_by_pci_address_or_else_by_name) {
    if (!has_hwloc) {
        ck_assert(Topology::of_this_host().devices.empty());
        return;
    }
    Machine machine{Topology::from_xml(exported_machine), named({"hca0", "hca2-rdm", "eth0", "ib3"})};
    machine.expect(Policy::random, {0, 1, cpu_range(0, 1)}, "T-T-");
    machine.expect(Policy::random, {0, 1, cpu_range(7, 1)}, "-T-T");
    machine.nics[0].pci = PciAddress{0, 0x90, 1, 0};
    machine.expect(Policy::random, {0, 1, cpu_range(7, 1)}, "TT-T");
    ck_assert(machine.topology.numa_node_of(*machine.topology.find({}, "ib3")) == 1U);
}
END_TEST

// Each package has four switches, and each switch four NICs.
START_TEST(single_spreads_pes_over_switches_first) {
    Machine machine = machine_with({16, 16});
    for (unsigned nic = 0; nic < 32; ++nic) machine.topology.devices[nic].bridges = {nic / 4, 8 + nic / 4, 16 + nic};
    const auto nics_of = [&](int pes, auto binding_of) {
        std::vector<unsigned> found;
        for (int rank = 0; rank < pes; ++rank) {
            const auto roles =
                assign_nics(machine.nics, Policy::single, {rank, pes, binding_of(rank)}, machine.topology);
            found.push_back(std::find_if(roles.begin(), roles.end(), [](NicRole role) { return role.transmit; }) -
                            roles.begin());
        }
        return found;
    };
    for (const auto& eight :
         {nics_of(8, [](int rank) { return package(rank / 4); }),
          nics_of(8, [](int rank) { return package(rank % 2); }), nics_of(8, [](int) { return Cpus(); })}) {
        std::set<unsigned> switches;
        for (const unsigned nic : eight) switches.insert(nic / 4);
        ck_assert_uint_eq(switches.size(), 8);
    }
    const std::vector all = nics_of(32, [](int rank) { return package(rank / 16); });
    ck_assert_uint_eq(std::set(all.begin(), all.end()).size(), 32);
}
END_TEST

START_TEST(reserves_and_spare_workers_keep_within_the_endpoints) {
    Machine machine = machine_with({2});
    machine.shows_open = true;
    for (Nic& nic : machine.nics) nic.endpoints = 256;
    machine.expect(Policy::single, {0, 192}, "T-");
    ck_assert_uint_eq(sharing_of(machine.nics, Policy::single, 192).pes, 96);
    ck_assert_uint_eq(sharing_of(machine.nics, Policy::single, 192).spare_workers, 0);
    machine.expect(Policy::single, {0, 40}, "To");
    ck_assert_uint_eq(sharing_of(machine.nics, Policy::single, 40).spare_workers, 2);
}
END_TEST

START_TEST(the_process_is_placed_by_its_own_binding) {
    const int cpu = sched_getcpu();
    cpu_set_t mask{};
    CPU_SET(cpu, &mask);
    ck_assert_int_eq(sched_setaffinity(0, sizeof mask, &mask), 0);
    const bool bound = sysconf(_SC_NPROCESSORS_ONLN) > 1;
    ck_assert(own_binding() == (bound ? cpu_range(cpu, 1) : Cpus()));

    setenv("HWLOC_XMLFILE", exported_machine, 1);
    const bool placed = has_hwloc && bound && cpu < 8;
    const auto roles = assign_nics(named({"hca0", "hca2"}), Policy::round_robin, 0);
    ck_assert(roles[0].transmit == (!placed || cpu < 4));
    ck_assert(roles[1].transmit == (!placed || cpu >= 4));
}
END_TEST

}  // namespace

int main() {
    return run_tests(
        "assignment",
        {single_uses_every_nic_under_block_and_cyclic_placement, single_spreads_pes_that_fill_one_package_first,
         single_needs_no_count_of_pes, balancing_policies_use_all_near_nics, unbound_or_far_from_every_nic_means_all,
         nics_without_attributes_are_near_everyone, a_slower_nic_transmits_only_where_it_adds_to_the_total,
         management_is_dealt_last_and_a_nic_that_is_down_never, single_opens_a_reserve_and_one_on_each_other_fabric,
         single_spreads_pes_over_switches_first, reserves_and_spare_workers_keep_within_the_endpoints,
         ip_nics_are_all_open, hwloc_finds_nics_by_pci_address_or_else_by_name,
         the_process_is_placed_by_its_own_binding});
}
