// What the imitated driver tells the strict fabric of an allocation.
#pragma once

struct Imitated {
    int device;
    bool syncs;         // SYNC_MEMOPS is set
    bool refuses_sync;  // it is from cuMemCreate
    bool is_current;    // its context is the calling thread's
};
