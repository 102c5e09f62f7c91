// Usage: generate FIRST COUNT. For each seed it makes a program, and compares the detector's verdict with the model's.
//
// A step that would race is mostly drawn again, so a program is a long run that is only just in order, and half of them
// end in one race.
#include <sys/mman.h>

#include <cstdio>
#include <deque>
#include <memory>

#include "base/random.hpp"
#include "model.hpp"
#include "races/thread.hpp"

namespace races_test {
namespace {

using namespace railshmem::races;

class Generator {
public:
    explicit Generator(std::uint64_t seed) : random_(seed) {}

    // Returns the steps that race with the last one.
    std::set<int> fill(Program& program) {
        const std::size_t length = 4 + static_cast<std::size_t>(below(40));
        const bool is_racy = below(2) == 0;
        for (Model model; program.size() < length + (is_racy ? 20 : 0);) {
            const Step step = draw(program);
            Model tried = model;
            std::set<int> racers = tried.take(step);
            if (!racers.empty() && (!is_racy || program.size() < length)) continue;
            program.push_back(step);
            if (!racers.empty()) return racers;
            model = std::move(tried);
        }
        return {};
    }

private:
    int below(int bound) { return static_cast<int>(random_.below(static_cast<std::uint32_t>(bound))); }

    Span word_on(int pe) {
        const int size = below(6) == 0 ? 4 : 8;
        return {pe, 48 + size * below(16 / size), size};
    }
    // Mostly below the words.
    Span data_on(int pe, bool may_be_word) {
        if (may_be_word && below(3) == 0) return word_on(pe);
        if (below(8) == 0) return {pe, below(12), 1 + below(4), 3};
        return below(3) == 0 ? Span{pe, below(36), 1 + below(12)} : Span{pe, 24 + 8 * below(3), 8};
    }

    Step draw(const Program& program) {
        using enum Op;
        constexpr std::array ops{load,  load, store, flag, put,   put,   put,   put_signal, get,     atomic,  atomic,
                                 fetch, wait, wait,  wait, fence, fence, quiet, pe_quiet,   release, acquire, acquire};
        Step step{ops.at(static_cast<std::size_t>(below(ops.size()))), below(pes_) * threads_per_pe + below(threads_)};
        const bool is_plain = step.op == load || step.op == store || step.op == flag;
        const int target = below(pes_);
        step.context = is_plain ? 1 : 1 + below(contexts_);
        step.is_blocking = is_plain || below(3) != 0;
        // Only a store that is meant as a flag is ever waited for.
        step.local = data_on(is_plain && below(6) == 0 ? target : step.pe(), step.op == load || step.op == flag);
        step.remote = data_on(target, step.op != put_signal);
        step.word = word_on(step.op == wait ? step.pe() : target);
        step.effect = step.op == fetch ? static_cast<Effect>(below(3)) : static_cast<Effect>(1 + below(2));
        step.type = step.word.size + (below(8) == 0 ? signed_type : unsigned_type);
        if (step.op == acquire) {
            step.earlier = program.empty() ? 0 : below(static_cast<int>(program.size()));
            while (step.earlier < std::ssize(program) && program[static_cast<std::size_t>(step.earlier)].op != release)
                ++step.earlier;
            if (step.earlier == std::ssize(program)) step.op = release;
        }
        const auto signals =
            std::count_if(program.begin(), program.end(), [](const Step& it) { return it.op == put_signal; });
        const bool overlaps_itself = step.local.pe == target && (step.local.mask() & step.remote.mask()) != 0;
        // The detector tells only eight signals of a stream apart.
        return (step.op == put_signal && signals == 8) || overlaps_itself ? draw(program) : step;
    }

    railshmem::QuickRandom random_;
    int pes_ = 2 + below(most_pes - 1);
    int threads_ = 1 + below(threads_per_pe);
    int contexts_ = 1 + below(2);
};

Bytes bytes_of(const Span& span) {
    return {span.pe, 32U + static_cast<unsigned>(span.first), static_cast<std::size_t>(span.size),
            static_cast<std::size_t>(span.count), 16};
}

// Returns the pairs of sites that the detector reports. Each step has its own site, or shares one as in a loop.
std::set<std::pair<int, int>> detect(const Program& program, bool shares_sites) {
    const std::size_t size = JobState::size_for(most_pes) + sizeof(Shadow);
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) std::perror("mmap"), std::exit(2);
    madvise(memory, size, MADV_NOHUGEPAGE);
    auto& job = *static_cast<JobState*>(memory);
    std::set<std::pair<int, int>> found;
    {
        std::array<std::unique_ptr<ProcessState>, most_pes> processes;
        std::deque<Thread> threads;
        for (int pe = 0; auto& process : processes) {
            process.reset(new ProcessState{job, pe++, most_pes, {{}, *reinterpret_cast<Shadow*>(&job.pe(most_pes))}});
            process->found = [&](const Race& race) { found.emplace(race.earlier.site, race.later.site); };
            for (int n = 0; n < threads_per_pe; ++n) threads.emplace_back(*process);
        }
        std::vector<Moment> moments(program.size());
        std::vector<VectorClock> objects(program.size());
        for (std::size_t number = 0; number < program.size(); ++number) {
            const Step& step = program[number];
            Thread& thread = threads[static_cast<std::size_t>(step.thread)];
            const Thread::Call call{shares_sites ? 0 : static_cast<std::uint32_t>(number),
                                    static_cast<std::uint8_t>(step.context), step.is_blocking};
            const Thread::Word word{bytes_of(step.word), static_cast<Kind>(step.effect),
                                    static_cast<std::uint8_t>(step.type)};
            const Bytes local = bytes_of(step.local);
            const auto earlier = static_cast<std::size_t>(step.earlier);
            switch (step.op) {
                case Op::load: thread.touch(call, local, Kind::read); break;
                case Op::store: thread.store(call.site, local); break;
                case Op::flag: thread.store_flag(call.site, local); break;
                case Op::put: thread.put(call, bytes_of(step.remote), local, [] {}); break;
                case Op::put_signal: thread.put(call, bytes_of(step.remote), local, [] {}, &word); break;
                case Op::get: thread.get(call, local, bytes_of(step.remote)); break;
                case Op::atomic: thread.atomic(call, word, nullptr, [] {}); break;
                case Op::fetch: thread.atomic(call, word, &local, [] {}); break;
                case Op::wait: thread.look(word.bytes, [] { return true; }); break;
                case Op::fence: thread.fence(call.context); break;
                case Op::quiet: thread.quiet(call.context); break;
                case Op::pe_quiet: thread.quiet(call.context, step.remote.pe); break;
                // As a barrier does, or as a mutex does.
                case Op::release:
                    number % 2 ? void(moments[number] = thread.release()) : thread.release(objects[number]);
                    break;
                case Op::acquire:
                    earlier % 2 ? thread.acquire(moments[earlier]) : thread.acquire(objects[earlier]);
                    break;
            }
        }
    }
    munmap(memory, size);
    return found;
}

void print(const Program& program) {
    constexpr std::array names{"load",  "store", "flag",  "put",   "put_signal", "get",     "atomic",
                               "fetch", "wait",  "fence", "quiet", "pe_quiet",   "release", "acquire"};
    for (int number = 0; const Step& step : program) {
        std::printf("%2d: thread %d %-10s context %d blocking %d effect %d type %d earlier %d;", number++, step.thread,
                    names.at(static_cast<std::size_t>(step.op)), step.context, step.is_blocking,
                    static_cast<int>(step.effect), step.type, step.earlier);
        for (const Span& span : {step.local, step.remote, step.word})
            std::printf(" %dx%d at %d of PE %d;", span.count, span.size, span.first, span.pe);
        std::puts("");
    }
}

}  // namespace
}  // namespace races_test

int main(int argc, char** argv) {
    using namespace races_test;
    if (argc != 3) return std::fputs("Usage: generate FIRST COUNT\n", stderr), 2;
    const unsigned long first = std::strtoul(argv[1], nullptr, 10);
    const unsigned long count = std::strtoul(argv[2], nullptr, 10);
    unsigned long racy = 0;
    for (unsigned long seed = first; seed < first + count; ++seed) {
        Program program;
        const std::set<int> racers = Generator(seed).fill(program);
        const auto found = detect(program, false);
        const auto is_true = [&](auto pair) {
            return pair.second + 1 == std::ssize(program) && racers.contains(pair.first);
        };
        racy += racers.empty() ? 0 : 1;
        if (racers.empty() ? found.empty() && detect(program, true).empty()
                           : !found.empty() && std::all_of(found.begin(), found.end(), is_true))
            continue;
        print(program);
        for (const int racer : racers) std::printf("The model has step %d race with the last.\n", racer);
        for (const auto& [earlier, later] : found)
            std::printf("The detector has step %d race with %d.\n", earlier, later);
        std::printf("Seed %lu failed.\n", seed);
        return 1;
    }
    std::printf("The detector and the model agree on %lu programs, of which %lu have a race.\n", count, racy);
}
