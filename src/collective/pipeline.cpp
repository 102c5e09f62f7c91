// A reduction among several nodes. It goes slab by slab, so that the links stay busy while the nodes work. Of each
// slab, the nodes combine their sources; each lane's member fetches one chunk of those results, combines it and gives
// it to the lane; and the lanes share their slices on the nodes.
#include "collective/algorithms.hpp"
#include "comm/context.hpp"
#include "memory/mapping.hpp"

namespace railshmem {
namespace {

class Pipeline {
public:
    Pipeline(Group& group, std::byte* dest, const std::byte* source, std::size_t count, const Reduction& reduction)
        : group_(group),
          layout_(group.layout()),
          dest_(dest),
          source_(source),
          count_(count),
          width_(reduction.element_size),
          reduction_(reduction),
          others_(layout_.leaders.size() - 1),
          slab_count_(piece_size() / width_ * layout_.leaders.size() * layout_.lanes),
          slabs_((count + slab_count_ - 1) / slab_count_),
          buffer_size_(round_up(chunk(0).count * width_, 64)),
          buffers_(
              std::make_unique_for_overwrite<std::byte[]>(std::min<std::size_t>(slabs_, 2) * others_ * buffer_size_)),
          parts_(others_ + 1) {}

    Task run() {
        const bool has_neighbours = !layout_.is_flat;
        std::size_t combined = 0;
        std::size_t delivered = 0;
        std::size_t shared = 0;
        co_await group_.meet();
        for (std::size_t n = 0; n < slabs_; ++n) {
            for (; has_neighbours && combined < std::min(n + lead, slabs_); ++combined) combine_on_node(combined);
            if (has_neighbours && n % lead == 0) {
                co_await group_.meet();
                // A slab's puts end when its context is next quieted, two slabs on.
                delivered = std::max<std::size_t>(n, 3) - 3;
            }
            fetch(n);
            if (shared < delivered) share(shared++);
            if (n > 0) co_await pass_on(n - 1);
        }
        co_await pass_on(slabs_ - 1);
        for (std::size_t n = 0; n < std::min<std::size_t>(slabs_, 2); ++n) co_await group_.complete(context(n));
        co_await group_.meet();
        if (!has_neighbours) co_return;
        while (shared < slabs_) share(shared++);
        co_await group_.meet();
    }

    [[nodiscard]] FrameStack& frames() const { return group_.frames(); }

private:
    // The nodes work so many slabs ahead, since a sync queues behind the data and lets the links run dry.
    static constexpr std::size_t lead = 8;

    // Larger ones from several senders overflow a switch's queue.
    [[nodiscard]] std::size_t piece_size() const {
        return std::clamp<std::size_t>(std::bit_floor((4 << 20) / others_), 4096, others_ == 1 ? 512 << 10 : 256 << 10);
    }
    // With two, a wait for one slab leaves the next in flight.
    static Context& context(std::size_t n) { return n % 2 == 0 ? bulk_context : other_bulk_context; }
    [[nodiscard]] Range slab(std::size_t n) const {
        return {n * slab_count_, std::min(slab_count_, count_ - n * slab_count_)};
    }
    [[nodiscard]] Range chunk(std::size_t n) const {
        const Range part = chunk_of(layout_, slab(n).count, width_);
        return {slab(n).first + part.first, part.count};
    }
    [[nodiscard]] int other(std::size_t k) const { return layout_.lane[(layout_.node_index + 1 + k) % (others_ + 1)]; }
    // While `dest` is free, the first part lands there, which spares the cache a buffer.
    [[nodiscard]] std::byte* buffer(std::size_t n, std::size_t k) const {
        return k == 0 && partial() != dest_ ? dest_ + chunk(n).first * width_
                                            : &buffers_[(n % 2 * others_ + k) * buffer_size_];
    }
    [[nodiscard]] const std::byte* partial() const { return layout_.is_flat ? source_ : dest_; }

    void combine_on_node(std::size_t n) const {
        if (const std::size_t at = slab(n).first * width_; !layout_.lane.empty())
            reduce_on_node(layout_, dest_ + at, source_ + at, slab(n).count, reduction_, false);
    }

    void fetch(std::size_t n) const {
        const auto [first, count] = chunk(n);
        for (std::size_t k = 0; k < others_ && count > 0; ++k)
            get(context(n), buffer(n, k), partial() + first * width_, count * width_, other(k), Blocking::no);
        flush(context(n));
    }

    Task pass_on(std::size_t n) {
        const std::size_t first = chunk(n).first;
        const std::size_t count = chunk(n).count;
        std::byte* result = dest_ + first * width_;
        co_await group_.complete(context(n));
        if (count == 0) co_return;
        parts_[0] = partial() + first * width_;
        for (std::size_t k = 0; k < others_; ++k) parts_[k + 1] = buffer(n, k);
        reduction_.combine_parts(result, parts_, 0, count);
        for (std::size_t k = 0; k < others_; ++k)
            put(context(n), result, result, count * width_, other(k), Blocking::no);
    }

    void share(std::size_t n) const { share_slices(group_, dest_ + slab(n).first * width_, slab(n).count, width_); }

    Group& group_;
    const Layout& layout_;
    std::byte* dest_;
    const std::byte* source_;
    std::size_t count_;
    std::size_t width_;
    const Reduction& reduction_;
    std::size_t others_;
    std::size_t slab_count_;  // elements
    std::size_t slabs_;
    std::size_t buffer_size_;  // no chunk is larger than the first
    std::unique_ptr<std::byte[]> buffers_;
    std::vector<const std::byte*> parts_;
};

}  // namespace

Task reduce_in_slabs(Group& group, std::byte* dest, const std::byte* source, std::size_t count,
                     const Reduction& reduction) {
    Pipeline pipeline(group, dest, source, count, reduction);
    co_await pipeline.run();
}

}  // namespace railshmem
