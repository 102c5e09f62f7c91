// Runs this PE's program of a plan, and checks what it fetches, what flags vouch for, and what is left at the end.
#include <sched.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <span>

#include "model.hpp"

namespace model {
namespace {

using Bytes = std::vector<unsigned char>;
using std::to_string;

constexpr unsigned char guard_byte = 0xa5;
constexpr std::size_t scratch_size = 1 << 20;

struct Shared {
    alignas(8) unsigned char arena[arena_size];
    alignas(8) unsigned char scratch[scratch_size];
    std::uint64_t flags[flag_count / 2];
};

Bytes bytes_of(const Slot& slot, const Contents& contents) {
    Bytes bytes(slot.size + 8);
    for (std::size_t offset = 0; offset < slot.size; offset += 8) {
        const std::uint64_t word = (contents.pattern + offset) * 0x9e3779b97f4a7c15;
        std::memcpy(&bytes[offset], &word, 8);
    }
    std::memcpy(&bytes[slot.hot_offset], &contents.hot_word, 8);
    bytes.resize(slot.size);
    return bytes;
}

class Round {
public:
    Round(const Plan& plan, const Contexts& contexts) : plan_(plan), contexts_(contexts) {}

    void run() {
        prepare();
        shmem_barrier_all();
        for (const Step& step : plan_.programs[me_]) {
            perform(step);
            if (step.call != Call::fence) watch();
        }
        while (!awaited_.empty()) {
            watch();
            sched_yield();
        }
        shmem_barrier_all();
        for (const Slot& slot : plan_.slots) {
            if (slot.owner != me_) continue;
            Bytes wanted = bytes_of(slot, slot.last);
            expect(slot, address_of(slot), wanted, "at the end of the round");
            wanted.assign(guard_size, guard_byte);
            expect(slot, address_of(slot) - guard_size, wanted, "just before its start");
            expect(slot, address_of(slot) + slot.size, wanted, "just after its end");
        }
    }

private:
    // A local buffer that an operation still uses.
    struct Loan {
        const Step* step;
        Bytes allocation;
        std::span<unsigned char> bytes;
    };

    [[nodiscard]] unsigned char* address_of(const Slot& slot) const {
        return shared_[static_cast<int>(slot.memory)]->arena + slot.offset;
    }
    [[nodiscard]] std::uint64_t* flag(int number) const { return &shared_[number % 2]->flags[number / 2]; }

    void prepare() {
        for (const Slot& slot : plan_.slots) {
            if (slot.owner != me_) continue;
            std::memset(address_of(slot) - guard_size, guard_byte, slot.size + 2 * guard_size);
            std::memcpy(address_of(slot), bytes_of(slot, slot.first).data(), slot.size);
        }
        for (const Notice& notice : plan_.notices) {
            if (notice.watcher != me_) continue;
            *flag(notice.flag) = 0;
            awaited_.push_back(&notice);
        }
    }

    void expect(const Slot& slot, const unsigned char* found, const Bytes& wanted, const std::string& when) const {
        if (std::memcmp(found, wanted.data(), wanted.size()) == 0) return;
        const auto wrong = std::mismatch(wanted.begin(), wanted.end(), found).first - wanted.begin();
        fail("slot " + to_string(&slot - plan_.slots.data()) + " on PE " + to_string(slot.owner) + " is wrong " + when +
             ", from byte " + to_string(wrong) + " of " + to_string(wanted.size()) + ". PE " + to_string(slot.writer) +
             " ran:\n" + plan_.listing(slot.writer));
    }

    void watch() {
        std::erase_if(awaited_, [&](const Notice* notice) {
            if (!shmem_uint64_test(flag(notice->flag), SHMEM_CMP_EQ, notice->value)) return false;
            for (const int number : notice->slots) {
                const Slot& slot = plan_.slots[number];
                // The copy comes first: making the expected bytes takes long enough for late data to arrive.
                Bytes found(slot.size);
                if (slot.owner == me_)
                    std::memcpy(found.data(), address_of(slot), slot.size);
                else
                    shmem_getmem(found.data(), address_of(slot), slot.size, slot.owner);
                expect(slot, found.data(), bytes_of(slot, slot.last), "after flag " + to_string(notice->flag));
            }
            return true;
        });
    }

    unsigned char* lend(const Step& step, std::size_t size) {
        Loan& loan = loans_.emplace_back(Loan{&step, {}, {}});
        const int memory = static_cast<int>(step.buffer);
        if (step.buffer == Memory::allocated || lent_[memory] + size > scratch_size) {
            loan.allocation.resize(size);
            loan.bytes = loan.allocation;
        } else {
            loan.bytes = {(step.buffer == Memory::stack ? stack_ : shared_[memory]->scratch) + lent_[memory], size};
            lent_[memory] += (size + 7) / 8 * 8;
        }
        return loan.bytes.data();
    }

    // Checks a result. Spoils the buffer at once, in case the runtime has not finished with it.
    void take_back(const Loan& loan) const {
        const Step& step = *loan.step;
        const Slot& slot = plan_.slots[step.slot];
        const auto* word = reinterpret_cast<const unsigned char*>(&step.before.hot_word);
        if (step.call == Call::get)
            expect(slot, loan.bytes.data(), bytes_of(slot, step.before), "in a get after quiet");
        else if (step.call != Call::put && step.call != Call::put_signal)
            expect(slot, loan.bytes.data(), Bytes(word, word + 8), "in the value that an atomic fetched");
        explicit_bzero(loan.bytes.data(), loan.bytes.size());
    }

    void perform(const Step& step) {
        shmem_ctx_t context = contexts_[step.context];
        switch (step.call) {
            case Call::put:
            case Call::put_signal:
            case Call::get: transfer(step, context); break;
            case Call::fence: shmem_ctx_fence(context); break;
            case Call::quiet: shmem_ctx_quiet(context); break;
            case Call::pe_quiet: shmem_ctx_pe_quiet(context, &step.pe, 1); break;
            case Call::session_start: shmem_ctx_session_start(context, SHMEM_CTX_SESSION_BATCH, nullptr, 0); break;
            case Call::session_stop: shmem_ctx_session_stop(context); break;
            default: change_word(step, context);
        }
        loans_.remove_if([&](const Loan& loan) {
            const bool covered = step.call == Call::quiet || (step.call == Call::pe_quiet && step.pe == loan.step->pe);
            const bool done = !loan.step->nbi || (covered && step.context == loan.step->context);
            if (done) take_back(loan);
            return done;
        });
    }

    void transfer(const Step& step, shmem_ctx_t context) {
        const Slot& slot = plan_.slots[step.slot];
        unsigned char* remote = address_of(slot);
        unsigned char* local = lend(step, slot.size);
        if (step.call == Call::get)
            return (step.nbi ? shmem_ctx_getmem_nbi : shmem_ctx_getmem)(context, local, remote, slot.size, step.pe);
        std::memcpy(local, bytes_of(slot, step.after).data(), slot.size);
        if (step.call == Call::put)
            return (step.nbi ? shmem_ctx_putmem_nbi : shmem_ctx_putmem)(context, remote, local, slot.size, step.pe);
        (step.nbi ? shmem_ctx_putmem_signal_nbi : shmem_ctx_putmem_signal)(
            context, remote, local, slot.size, flag(step.flag), step.operand,
            step.adds ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET, step.pe);
    }

    void change_word(const Step& step, shmem_ctx_t context) {
        std::uint64_t* word = step.slot < 0 ? flag(step.flag)
                                            : reinterpret_cast<std::uint64_t*>(address_of(plan_.slots[step.slot]) +
                                                                               plan_.slots[step.slot].hot_offset);
        const auto fetch = [&](auto blocking, auto nbi, auto... operands) {
            auto* result = reinterpret_cast<std::uint64_t*>(lend(step, sizeof *word));
            if (step.nbi)
                nbi(context, result, word, operands..., step.pe);
            else
                *result = blocking(context, word, operands..., step.pe);
        };
        const std::uint64_t operand = step.operand;
        switch (step.call) {
            case Call::p: return shmem_ctx_uint64_p(context, word, operand, step.pe);
            case Call::set: return shmem_ctx_uint64_atomic_set(context, word, operand, step.pe);
            case Call::add: return shmem_ctx_uint64_atomic_add(context, word, operand, step.pe);
            case Call::bitwise_xor: return shmem_ctx_uint64_atomic_xor(context, word, operand, step.pe);
            case Call::signal_set: return shmem_ctx_signal_set(context, word, operand, step.pe);
            case Call::signal_add: return shmem_ctx_signal_add(context, word, operand, step.pe);
            case Call::swap: return fetch(shmem_ctx_uint64_atomic_swap, shmem_ctx_uint64_atomic_swap_nbi, operand);
            case Call::fetch_add:
                return fetch(shmem_ctx_uint64_atomic_fetch_add, shmem_ctx_uint64_atomic_fetch_add_nbi, operand);
            case Call::compare_swap:
                return fetch(shmem_ctx_uint64_atomic_compare_swap, shmem_ctx_uint64_atomic_compare_swap_nbi,
                             step.before.hot_word, operand);
            default: return fetch(shmem_ctx_uint64_atomic_fetch, shmem_ctx_uint64_atomic_fetch_nbi);
        }
    }

    const Plan& plan_;
    const Contexts& contexts_;
    const int me_ = shmem_my_pe();
    const Symmetric<Shared> shared_ = symmetric<Shared>();
    std::vector<const Notice*> awaited_;
    std::list<Loan> loans_;
    std::array<std::size_t, 4> lent_ = {};  // by Memory
    alignas(8) unsigned char stack_[scratch_size];
};

}  // namespace

void run_plan(const Plan& plan, const Contexts& contexts) { Round(plan, contexts).run(); }

}  // namespace model
