// Streams and the aggregator: what may start, what a fence and a quiet wait for, and when a batch leaves.
#include "network/stream/streams.hpp"

#include "unit.hpp"

namespace {

using namespace railshmem;

std::array<Link, 3> links;

using Order = Ordering::Verdict;

START_TEST(a_fence_is_free_behind_one_ordered_link) {
    Ordering ordering;
    ordering.sent(Form::write, &links[2]);
    ck_assert(ordering.admit(Form::write, true) == Order::anywhere);
    ordering.fence();
    ck_assert(ordering.admit(Form::write, true) == Order::follow);
    ck_assert(ordering.admit(Form::batch, true) == Order::follow);
    ck_assert(ordering.link() == &links[2]);
    ck_assert(ordering.admit(Form::write, false) == Order::wait);
    ck_assert(ordering.admit(Form::atomic, true) == Order::wait);
}

START_TEST(a_fence_waits_for_all_of_several_links) {
    Ordering ordering;
    ordering.sent(Form::write, &links[0]);
    ordering.sent(Form::write, &links[1]);
    ordering.fence();
    ordering.delivered(Form::write);
    ck_assert(ordering.admit(Form::batch, true) == Order::wait);
    ordering.delivered(Form::write);
    ck_assert(ordering.admit(Form::batch, true) == Order::anywhere);
}

START_TEST(a_write_does_not_follow_a_batch_and_nothing_waits_for_a_read) {
    Ordering ordering;
    ordering.sent(Form::read, &links[1]);
    ordering.fence();
    ck_assert(ordering.admit(Form::write, false) == Order::anywhere);
    ordering.sent(Form::batch, &links[0], 1);
    ordering.fence();
    ordering.delivered(Form::read);
    ck_assert(ordering.admit(Form::write, true) == Order::wait);
}

START_TEST(batches_on_one_link_name_their_predecessors) {
    Ordering ordering;
    ordering.sent(Form::batch, &links[0], 7);
    ordering.sent(Form::write, &links[0]);
    ck_assert_uint_eq(ordering.predecessor(&links[0]), 7);
    ck_assert_uint_eq(ordering.predecessor(&links[1]), 0);
}

// PE 0 is alone, and PEs 1 to 4 are one island.
struct Books {
    static Islands two_hosts() {
        Islands islands(5);
        islands.add(std::array{1, 2, 3, 4});
        return islands;
    }

    Operation& start(Hop hop, Form form) {
        return streams.start(channel, hop, channel.epoch, form, form == Form::batch, 0);
    }
    Operation& relay(int pe) {
        Operation& batch = start({1, true}, Form::batch);
        batch.seats = 1U << islands.seat_of(pe).index;
        return batch;
    }

    // Sends all that may go, on links that keep no order, and returns it.
    std::vector<Operation*> send() {
        std::vector<Operation*> sent;
        while (Stream* stream = streams.take_ready())
            while (Operation* operation = streams.next(*stream)) {
                if (stream->ordering.admit(operation->form, false) == Order::wait) break;
                stream->ordering.sent(operation->form, links.data(), 1);
                streams.sent_in_full(*sent.emplace_back(operation));
            }
        return sent;
    }
    bool sends(const std::vector<Operation*>& wanted) { return send() == wanted; }

    Islands islands = two_hosts();
    Pool<MessageBuffer> buffers{64};
    Streams streams{islands, 64, buffers};
    Channel channel{islands, 0, false};
};

START_TEST(a_fence_waits_for_its_own_target_alone) {
    Books books;
    Operation& first = books.start(Hop::to(1), Form::write);
    ++books.channel.epoch;
    Operation& second = books.start(Hop::to(1), Form::write);
    Operation& other = books.start(Hop::to(2), Form::write);
    ck_assert(books.sends({&first, &other}));
    books.streams.delivered(first);
    ck_assert(books.sends({&second}));
}

START_TEST(a_signal_stands_aside_for_other_work_but_not_for_a_fence) {
    Books books;
    Operation& earlier = books.start(Hop::to(1), Form::write);
    Operation& data = books.start(Hop::to(1), Form::write);
    Operation& signal = books.start(Hop::to(1), Form::batch);
    books.streams.follow(data, signal);
    Operation& later = books.start(Hop::to(1), Form::write);
    ++books.channel.epoch;
    Operation& fenced = books.start(Hop::to(1), Form::write);
    ck_assert(books.sends({&earlier, &data, &later}));
    for (Operation* operation : {&earlier, &later}) books.streams.delivered(*operation);
    ck_assert(books.sends({}));
    books.streams.delivered(data);
    ck_assert(books.sends({&signal}));
    books.streams.delivered(signal);
    ck_assert(books.sends({&fenced}));
}

START_TEST(a_third_target_goes_through_the_gateway_unless_a_fence_is_between) {
    Books books;
    books.start(Hop::to(1), Form::write);
    ck_assert(!books.streams.relays(books.channel, 2, 0));
    books.start(Hop::to(2), Form::write);
    ck_assert(books.streams.relays(books.channel, 3, 0) && !books.streams.relays(books.channel, 0, 0));
    books.relay(3);
    ck_assert(books.streams.relays(books.channel, 1, 0) && !books.streams.relays(books.channel, 1, 1));
}

START_TEST(a_fence_and_a_quiet_wait_for_what_was_relayed_to_their_target) {
    Books books;
    Operation& relayed = books.relay(3);
    ck_assert(books.streams.oldest(books.channel, 3, 0, UINT64_MAX) == &relayed);
    ck_assert(!books.streams.oldest(books.channel, 4, 0, UINT64_MAX));
    ++books.channel.epoch;
    Operation& same = books.start(Hop::to(3), Form::write);
    Operation& other = books.start(Hop::to(4), Form::write);
    ck_assert(books.sends({&other, &relayed}));
    books.streams.delivered(relayed);
    ck_assert(books.sends({&same}));
}

START_TEST(one_hop_leaves_room_for_the_others_however_many_channels_it_has) {
    Books books;
    std::list<Channel> channels;
    for (const int stopped : {1, 2, 3})
        while (books.streams.has_share(Hop::to(stopped), {1, 1}))
            books.streams.start(channels.emplace_back(books.islands, 0, false), Hop::to(stopped), 0, Form::batch, true,
                                0);
    ck_assert_uint_gt(channels.size(), 32);
    ck_assert(books.streams.has_share(Hop::to(4), {2, 2}));
}

START_TEST(only_a_few_signals_in_a_row_leave_at_once) {
    Aggregator aggregator(Books::two_hosts());
    Batch batch{};
    batch.calls = {100, 0};
    const auto hurried = [&](Seconds time) {
        int count = 0;
        for (int signal = 0; signal < 100; ++signal) {
            aggregator.open(batch, time);
            count += aggregator.may_hurry(batch);
            aggregator.close(batch);
            aggregator.note_sent(time += 1e-5);
        }
        return count;
    };
    ck_assert_int_eq(hurried(1), 4);
    ck_assert_int_eq(hurried(2), 4);
}

START_TEST(one_of_many_batches_lingers_only_while_it_grows) {
    Aggregator aggregator{Islands(100)};
    std::vector<Batch> batches(100);
    for (int pe = 0; pe < 100; ++pe) {
        batches[pe].hop = Hop::to(pe);
        batches[pe].calls = {1, 0};
        aggregator.open(batches[pe], 0);
        ck_assert(aggregator.direct(pe) == &batches[pe]);
        if (pe == 0) ck_assert(aggregator.has_lingered(batches[0], 1e-3));
    }
    ck_assert(!aggregator.has_lingered(batches[1], 1e-3) && aggregator.has_lingered(batches[1], 2e-3));
    ck_assert(aggregator.has_lingered(batches[2], 1e-2));
}

}  // namespace

int main() {
    return run_tests(
        "streams",
        {a_fence_is_free_behind_one_ordered_link, a_fence_waits_for_all_of_several_links,
         a_write_does_not_follow_a_batch_and_nothing_waits_for_a_read, batches_on_one_link_name_their_predecessors,
         a_fence_waits_for_its_own_target_alone, a_signal_stands_aside_for_other_work_but_not_for_a_fence,
         a_third_target_goes_through_the_gateway_unless_a_fence_is_between,
         a_fence_and_a_quiet_wait_for_what_was_relayed_to_their_target,
         one_hop_leaves_room_for_the_others_however_many_channels_it_has, only_a_few_signals_in_a_row_leave_at_once,
         one_of_many_batches_lingers_only_while_it_grows});
}
